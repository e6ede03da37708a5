/* Long output on stdout: paged, coloured and escaped on a terminal, and exact anywhere else. */
#pragma once

#include "base/buf.h"

enum style { STYLE_PLAIN, STYLE_HEAD, STYLE_NOTE, STYLE_HUNKS };

/* Until pager_stop, a terminal's stdout leads to $PAGER, else to less. */
void pager_start(void);
/* Prints whole lines, with no NUL in them. STYLE_HUNKS colours each by its first character. */
void pager_print(const struct buf *lines, enum style style);
/* Waits for the user to leave the pager. */
void pager_stop(void);
