/* Finds the lines that the user enters among the keys that are relayed, and those first words of
 * each that may be written down. Pure. Zeroed, nothing is typed yet. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <termios.h>

struct lines {
    char text[128]; /* never has what was typed with echo off */
    size_t size;    /* counts what did not fit too */
    bool unknown;   /* the line was not echoed, or was edited in ways that we do not follow */
    bool ended;
};

/* Takes a key, with the modes of the terminal that gets it. At the end of a line it gives the
 * words, perhaps none, which hold until the next call. NULL otherwise, and for a password. */
const char *lines_take(struct lines *lines, unsigned char key, const struct termios *modes);
