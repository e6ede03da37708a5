#include "warden/record/names.h"

#include "base/map.h"
#include "base/reach.h"
#include "base/text.h"

#include <unistd.h>

enum { MOST_HELD = 256 };

static struct map holders = {.value_size = sizeof(uint64_t)}; /* of each path, a key of `counts` */
static struct map counts = {.value_size = sizeof(unsigned)};

static int held[MOST_HELD];
static size_t held_count;
static int64_t held_at;

uint64_t node_identity(const struct node *node)
{
    const int64_t parts[] = {node->device, node->inode, node->birth};
    return node->mode ? hash_bytes(0, parts, sizeof parts) | 1 : 0;
}

uint64_t node_fingerprint(const struct node *node)
{
    const int64_t parts[] = {node->mode, node->size, node->mtime};
    return hash_bytes(node_identity(node), parts,
                      S_ISDIR(node->mode) ? sizeof *parts : sizeof parts);
}

void names_let_go(void)
{
    while (held_count > 0 && time_of_files() != held_at)
        close_at(&held[--held_count]);
}

void names_keep_apart(int dirfd, const char *name, const struct node *node)
{
    for (names_let_go(); held_count == MOST_HELD; names_let_go())
        usleep(100);
    const int64_t now = time_of_files();
    if (node->birth < now)
        return;
    held[held_count++] = reach_step(dirfd, name);
    held_at = now;
}

void names_note(const char *path, const struct node *node)
{
    const bool shared = node->links > 1 && !S_ISDIR(node->mode);
    const uint64_t key = hash_text(path);
    uint64_t *holds = shared ? map_put(&holders, key) : map_get(&holders, key);
    if (!holds)
        return;
    if (*holds)
        --*(unsigned *)map_put(&counts, *holds);
    *holds = shared ? node_identity(node) : 0;
    if (*holds)
        ++*(unsigned *)map_put(&counts, *holds);
}

unsigned names_known(const struct node *node)
{
    const unsigned *count = map_get(&counts, node_identity(node));
    return count ? *count : 0;
}

void names_forget(void)
{
    map_clear(&holders);
    map_clear(&counts);
}
