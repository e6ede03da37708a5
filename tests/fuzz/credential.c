/* Lines: a credential, then a request's target. Nothing in the one can break a request's head, and
 * the other cannot climb out of the prefix. */
#include "fuzz.h"
#include "policy/credentials.h"

static void fuzz(struct buf *input)
{
    AUTO_LINES struct strings lines = lines_of(input);
    AUTO_CREDENTIAL struct credential it = {0};
    if (credential_parse(RULING_ALLOW, lines.item[0], &it) < 0)
        return;
    CHECK(strncmp(it.site, "https://", 8) == 0 && !strpbrk(it.site + 8, "/@?# "));
    CHECK(is_printable(it.site) && is_printable(it.prefix) && it.port > 0 && it.port < 65536);
    CHECK(!*it.prefix || (*it.prefix == '/' && it.prefix[strlen(it.prefix) - 1] != '/'));
    CHECK(!it.header || (is_printable(it.header) && !strpbrk(it.header, ": ")));
    CHECK(*it.variable && !strchr(it.variable, '=') &&
          (it.base ? !strchr(it.base, '=') : it.preset));
    if (lines.count < 2 || !url_path_is_below(it.prefix, lines.item[1]))
        return;
    char *path = lines.item[1];
    path[strcspn(path, "?")] = '\0';
    CHECK(*path == '/' && strncmp(path, it.prefix, strlen(it.prefix)) == 0);
    CHECK(!*it.prefix || (!strstr(path, "/../") && !strcasestr(path, "/%2e%2e/")));
}
