/* Long output on stdout: paged, coloured and escaped on a terminal, and exact anywhere else. */
#pragma once

#include "base/buf.h"

enum style { STYLE_PLAIN, STYLE_HEAD, STYLE_NOTE, STYLE_HUNKS };

/* Until pager_stop, a terminal's stdout leads to $PAGER, else to less. */
void pager_start(void);
/* The same, but `command` goes before $PAGER, and it is run with `path` as its PATH. Either may be
 * NULL. */
void pager_start_with(const char *command, const char *path);
/* Appends one line's bytes as a terminal gets them. Tabs and backslashes stay, unlike in a name. */
void pager_escape(struct buf *out, const char *bytes, size_t size);
/* Prints whole lines, with no NUL in them. STYLE_HUNKS colours each by its first character. */
void pager_print(const struct buf *lines, enum style style);
/* Waits for the user to leave the pager. */
void pager_stop(void);
