/* The lines of a .gitignore. Pure. */
#pragma once

#include "policy/wildcard.h"

/* Zeroed, it is empty. */
struct gitignore {
    struct gitignore_rule *rule;
    size_t count;
};

enum gitignore_verdict { GITIGNORE_SILENT, GITIGNORE_IGNORES, GITIGNORE_KEEPS };

/* Adds the lines of a file in the clean path `top`. They outrank those that were added before. */
void gitignore_add(struct gitignore *rules, const char *top, const char *text);
/* For the first `size` bytes of a clean path alone, whatever they say of its directories. */
enum gitignore_verdict gitignore_judge(const struct gitignore *rules, const char *path, size_t size,
                                       bool is_directory);
void gitignore_free(struct gitignore *rules);
