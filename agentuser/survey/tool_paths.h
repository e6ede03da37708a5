/* Paths as a tool's file writes them: ~/NAME, /NAME, $VARIABLE/NAME or .../NAME, with wildcards
 * in NAME; and FILE:KEY for the path that a setting in such a file holds. */
#pragma once

#include "survey/showing.h"

/* What one tool's file can name. */
struct tool_scope {
    const struct showing *showing;
    struct strings places; /* NAME=PATH, as the user has it */
    struct strings inside; /* NAME=PATH, where the tool looks for that in a context */
};
void tool_scope_free(struct tool_scope *scope);

/* Fails with a message. */
int tool_paths_check(const char *typed);
/* Makes $NAME the variable's own value, or else the first of `sources` that has one: a path in
 * the middle counts if it exists. Inside, it is the last of them, unless the variable `moves` with
 * the user's into the agent's home. */
void tool_paths_define(struct tool_scope *scope, const char *name, const struct strings *sources,
                       bool moves);
/* The absolute path, to be freed, or NULL if it has none. Wildcards stay as they are. */
char *tool_paths_expand(const struct tool_scope *scope, const char *typed);
char *tool_paths_expand_inside(const struct tool_scope *scope, const char *typed);
/* Adds the paths that it stands for. They need not exist. */
void tool_paths_list(const struct tool_scope *scope, const char *typed, struct strings *out);
/* The same for a relative pattern. */
void tool_paths_match(const char *directory, const char *pattern, struct strings *out);

/* The value on the last line "KEY = VALUE" or "KEY: VALUE" of a file, to be freed, or NULL. */
char *tool_paths_setting(const char *file, const char *key);
