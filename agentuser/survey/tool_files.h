/* The files that describe tools: finding and reading them. docs/man/agentuser-tool.5 has the keys.
 */
#pragma once

#include "survey/user_dirs.h"

/* In the order in which they are applied. */
enum tool_key {
    TOOL_DESCRIPTION,
    TOOL_VARIABLE,
    TOOL_IF,
    TOOL_STORE,
    TOOL_SHOW,
    TOOL_PREFIX,
    TOOL_VENV,
    TOOL_OFFLINE,
    TOOL_CERTIFICATES,
    TOOL_SECRET,
    TOOL_LEFT_OUT,
    TOOL_CARRY,
    TOOL_SEED,
    TOOL_CACHE,
    TOOL_ALLOW,
    TOOL_WITHHOLD,
    TOOL_OWN,
    TOOL_SET,
    TOOL_KEYS
};
const char *tool_key_name(enum tool_key key);

struct tool_line {
    enum tool_key key;
    char *value;
    int number;
};

struct tool_file {
    char *path;
    struct tool_line *lines;
    size_t count;
};

struct tool_files {
    struct tool_file *item;
    size_t count;
};

/* Reads and checks the user's, the administrator's and the shipped ones. Of those with one name,
 * only the first counts. Fails with a message. */
int tool_files_read(const struct user_dirs *user, struct tool_files *ret);
void tool_files_free(struct tool_files *files);
