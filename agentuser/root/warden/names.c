#include "root/warden/names.h"

static struct map holders = {.value_size = sizeof(uint64_t)}; /* of each path, a key of `counts` */
static struct map counts = {.value_size = sizeof(unsigned)};

void names_note(const char *path, const struct node *node)
{
    const bool shared = node->links > 1 && !S_ISDIR(node->mode);
    const uint64_t key = hash_text(path);
    uint64_t *holds = shared ? map_put(&holders, key) : map_get(&holders, key);
    if (!holds)
        return;
    if (*holds)
        --*(unsigned *)map_put(&counts, *holds);
    *holds = shared ? identity_of(node) : 0;
    if (*holds)
        ++*(unsigned *)map_put(&counts, *holds);
}

unsigned names_known(const struct node *node)
{
    const unsigned *count = map_get(&counts, identity_of(node));
    return count ? *count : 0;
}

void names_forget(void)
{
    map_clear(&holders);
    map_clear(&counts);
}
