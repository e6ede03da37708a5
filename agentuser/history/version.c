#include "history/version.h"

#include "xattr-tools/tag.h"

#include <string.h>

const struct version no_file = {.content = &no_file};
const struct version unknown_file = {.node = {.mode = S_IFREG, .size = -1},
                                     .content = &unknown_file};

bool same_volume(const struct node *a, const struct node *b)
{
    return !a->volume || !b->volume || a->volume == b->volume;
}

bool same_inode(const struct node *a, const struct node *b)
{
    return (a->mode & S_IFMT) == (b->mode & S_IFMT) && a->inode == b->inode &&
           a->birth == b->birth && same_volume(a, b);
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

bool same_attributes(const struct node *a, const struct node *b)
{
    return a->mode == b->mode && (same_bytes(a->extra, a->extra_size, b->extra, b->extra_size) ||
                                  (!S_ISLNK(a->mode) && same_xattrs(a, b)));
}

bool same_state(const struct node *a, const struct node *b)
{
    return (S_ISDIR(a->mode) || same_stamp(a, b)) && same_attributes(a, b);
}

bool has_digest(const struct version *version, struct digest digest)
{
    return digest_equals(version->content->digest, digest);
}

bool same_content(const struct version *a, const struct version *b)
{
    return a->content == b->content || has_digest(a, b->content->digest);
}

bool versions_are_alike(const struct version *a, const struct version *b)
{
    return same_attributes(&a->node, &b->node) && (!S_ISREG(a->node.mode) || same_content(a, b));
}

/* Git writes a file anew, with none of its xattrs, and of its mode only whether it can be run. */
bool still_holds(const struct version *later, const struct version *version)
{
    const struct node *node = &later->node;
    const unsigned plain = S_IFREG | (version->node.mode & S_IXUSR ? 0775 : 0664);
    return versions_are_alike(later, version) ||
           (S_ISREG(version->node.mode) && (node->mode | S_IWGRP) == plain && !node->extra_size &&
            !same_inode(node, &version->node) && same_content(later, version));
}

bool same_version(const struct version *a, const struct version *b)
{
    return versions_are_alike(a, b) &&
           (S_ISDIR(a->node.mode) || a->fresh || b->fresh || same_stamp(&a->node, &b->node));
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
