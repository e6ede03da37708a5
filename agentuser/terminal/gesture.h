/* Finds a paste or a Ctrl-V in what a terminal sends, and tells them from its answers to the
 * command's queries. Pure. */
#pragma once

#include "base/mem.h"

#define PASTE_BEGIN "\033[200~"
#define PASTE_END "\033[201~"

/* Where the input stands. Zeroed, it is between two keys. */
struct gesture_reader {
    enum { KEYS_TEXT, KEYS_ESCAPE, KEYS_CONTROL, KEYS_STRING, KEYS_STRING_ESCAPE } state;
    bool bell_ends; /* the string */
    bool in_brackets;
    unsigned continuations; /* the bytes that a UTF-8 character still lacks */
};

struct gesture {
    enum {
        GESTURE_NONE,
        GESTURE_TEXT,       /* with no brackets, so it may go on */
        GESTURE_UNFINISHED, /* the closing bracket is yet to come */
        GESTURE_PASTE,
        GESTURE_IMAGE_KEY,
    } kind;
    size_t start, end; /* of the text or the key, without brackets */
};

/* Reads bytes that came together. They hold a gesture only if there is just one, and no part of an
 * answer that could repeat the command's own text, such as a window's title. */
struct gesture gesture_find(struct gesture_reader *reader, const char *bytes, size_t size);
