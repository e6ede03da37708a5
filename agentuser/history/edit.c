#include "history/edit.h"

#include "history/sums.h"

#include <xxhash.h>

struct file_state file_state_of(const struct node *node)
{
    const int64_t parts[] = {node->inode, node->birth, node->size, node->mtime};
    struct file_state state = {node->mode & S_IFMT, node->size, .place = NOT_KEPT};
    if (node->inode) {
        state.stamp = XXH3_64bits(parts, sizeof parts);
        /* An inode's number alone is soon used again. */
        state.id = node->birth ? XXH3_64bits(parts, 2 * sizeof *parts) : state.stamp;
    }
    return state;
}

bool file_states_match(const struct file_state *a, const struct file_state *b)
{
    if (a->type != S_IFREG || b->type != S_IFREG)
        return false;
    if (digest_is_known(a->digest) && digest_is_known(b->digest))
        return digest_equals(a->digest, b->digest);
    return a->stamp && a->stamp == b->stamp;
}
