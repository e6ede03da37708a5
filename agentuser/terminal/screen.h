/* The modes that a command's output has set in the user's terminal, so that they can be set aside
 * for a question and brought back. Pure. Zeroed, it is a terminal as a shell leaves it. */
#pragma once

#include "base/buf.h"

struct screen {
    enum { SCREEN_TEXT, SCREEN_ESCAPE, SCREEN_CONTROL, SCREEN_PRIVATE } state;
    unsigned number; /* the parameter being read */
    unsigned named;  /* a bit for each mode in the sequence being read */
    unsigned unusual;
};

void screen_follow(struct screen *screen, const char *bytes, size_t size);
/* Whether the command has asked for brackets around what is pasted. */
bool screen_wants_brackets(const struct screen *screen);
/* Adds what makes text plainly visible, whatever was written before. */
void screen_take(const struct screen *screen, struct buf *out);
void screen_give_back(const struct screen *screen, struct buf *out);
