/* Git's config and index, which an agent can write. Any text is written as one value, and reads
 * back as that. */
#include "fuzz.h"
#include "policy/gitindex.h"
#include "survey/gitconfig.h"
#include "survey/gitsecret.h"

static void fuzz(struct buf *input)
{
    AUTO_LINES struct strings settings = {0}, again = {0};
    gitconfig_parse(input->data, &settings);
    for (size_t i = 0; i < settings.count; i++)
        CHECK(strchr(settings.item[i], '='));
    AUTO_BUF struct buf text = {0};
    buf_text(&text, "[user]\n");
    gitconfig_write(&text, "name", input->data);
    gitconfig_parse(text.data, &again);
    CHECK(again.count == 1 && strcmp(gitconfig_get(&again, "user.name"), input->data) == 0);
    for (size_t hash_size = 20; hash_size <= 32; hash_size += 12) {
        free(gitindex_shared_name(input, hash_size));
        if (gitindex_has(input, input, hash_size, ".env"))
            CHECK(input->size > 42 + hash_size && memchr(input->data, 'v', input->size));
    }
    AUTO_FREE char *clean = gitsecret_clean_value(&(struct secrecy){0}, "http.proxy", input->data);
    CHECK(!clean || strlen(clean) <= strlen(input->data));
}
