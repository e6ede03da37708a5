#include "history/version.h"

#include "xattr-tools/tag.h"

#include <string.h>

const struct version no_file = {.content = &no_file};
const struct version unknown_file = {.node = {.mode = S_IFREG, .size = -1},
                                     .content = &unknown_file};

bool same_inode(const struct node *a, const struct node *b)
{
    return (a->mode & S_IFMT) == (b->mode & S_IFMT) && a->inode == b->inode && a->birth == b->birth;
}

bool same_stamp(const struct node *a, const struct node *b)
{
    return a->size == b->size && a->mtime == b->mtime;
}

static bool same_bytes(const char *a, size_t a_size, const char *b, size_t b_size)
{
    return a_size == b_size && (a_size == 0 || memcmp(a, b, a_size) == 0);
}

static bool next_but_tag(const struct node *node, size_t *offset, struct xattr *ret)
{
    while (node_next_xattr(node, offset, ret))
        if (strcmp(ret->name, TAG_XATTR) != 0)
            return true;
    return false;
}

static bool same_xattrs(const struct node *a, const struct node *b)
{
    struct xattr one, other;
    size_t in_a = 0, in_b = 0;
    while (next_but_tag(a, &in_a, &one))
        if (!next_but_tag(b, &in_b, &other) || strcmp(one.name, other.name) != 0 ||
            !same_bytes(one.value, one.size, other.value, other.size))
            return false;
    return !next_but_tag(b, &in_b, &other);
}

bool same_state(const struct node *a, const struct node *b)
{
    if (a->mode != b->mode || (!S_ISDIR(a->mode) && !same_stamp(a, b)))
        return false;
    return same_bytes(a->extra, a->extra_size, b->extra, b->extra_size) ||
           (!S_ISLNK(a->mode) && same_xattrs(a, b));
}

bool same_version(const struct version *a, const struct version *b)
{
    return same_state(&a->node, &b->node) && (!S_ISREG(a->node.mode) || a->content == b->content);
}

bool find_xattr(const struct node *node, const char *name, struct xattr *ret)
{
    for (size_t offset = 0; !S_ISLNK(node->mode) && node_next_xattr(node, &offset, ret);)
        if (strcmp(ret->name, name) == 0)
            return true;
    return false;
}

bool has_tag(const struct node *node, const char *context)
{
    struct xattr tag;
    return find_xattr(node, TAG_XATTR, &tag) &&
           same_bytes(tag.value, tag.size, context, strlen(context));
}
