/* Splits a git config into lines. One whose syntax is not plain is opaque. No system calls. */
#pragma once

#include "base/buf.h"
#include "base/map.h"

enum line_kind { LINE_IDLE, LINE_SETTING, LINE_OPAQUE };

struct config_line {
    enum line_kind kind; /* a blank line, a comment and a section's head are idle */
    char *text, *key;
    const char *value; /* in `text`, as it is written */
    const char *head;  /* the line that opens its section, or NULL if we cannot tell */
    uint64_t identity;
};

struct config_lines {
    struct config_line *item;
    size_t count;
    struct map present; /* by identity */
};

void config_lines_free(struct config_lines *lines);
#define AUTO_CONFIG_LINES CLEANUP(config_lines_free)

/* Returns false for what is no text. */
bool config_lines_split(const struct buf *text, struct config_lines *ret);
/* Whether they have that setting or opaque line. */
bool config_lines_have(const struct config_lines *lines, const struct config_line *line);
