/* Patterns for paths, as in .gitignore: the shell's wildcards within a name, and two stars for any
 * number of directories. Made to be tried on every name of a large tree. Pure. */
#pragma once

#include "base/mem.h"

struct wildcard_part {
    char *text;
    size_t size;
    size_t head, tail; /* how many bytes at each end stand for themselves */
    bool any_depth;
};

struct wildcard {
    char *top; /* taken as it is; empty for "/" */
    struct wildcard_part *parts;
    size_t count;
};

/* Whether it holds a star or a question mark. Brackets alone are common in real names. */
bool wildcard_is_in(const char *text);
/* For `pattern` directly in the clean path `top`, or with `any_depth` anywhere below it. */
struct wildcard wildcard_make(const char *top, const char *pattern, bool any_depth);
/* `size` is the length of the clean path. A name also matches a part that is spelt just like it. */
bool wildcard_matches(const struct wildcard *wildcard, const char *path, size_t size);
void wildcard_free(struct wildcard *wildcard);
