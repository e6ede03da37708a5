#include "terminal/copying.h"

enum { ESC = 0x1b, C1_OSC = 0x9d, XTERM = 52, ITERM = 1337, KITTY = 5522 };
#define ITERM_VERB "Copy"

static void take_number(struct copying *it, unsigned char byte)
{
    if (byte >= '0' && byte <= '9') {
        it->number = it->number > KITTY ? it->number : it->number * 10 + (byte - '0');
        return;
    }
    const unsigned number = byte == ';' ? it->number : 0;
    it->seen |= number == KITTY;
    it->state = number == XTERM ? COPYING_TARGET : number == ITERM ? COPYING_VERB : COPYING_TEXT;
    it->number = 0;
}

static void take(struct copying *it, unsigned char byte)
{
    if (it->state == COPYING_QUERY) {
        it->seen |= byte != '\a' && byte != ESC;
        it->state = COPYING_TEXT;
    } else if (byte < ' ' || byte == '\177') {
        return; /* Terminals pass over these. */
    } else if (it->state == COPYING_NUMBER) {
        take_number(it, byte);
    } else if (it->state == COPYING_TARGET) {
        it->state = byte == ';' ? COPYING_DATA : COPYING_TARGET;
        it->seen |= byte < '0' || byte > 'z' || (byte > ';' && byte < 'a');
    } else if (it->state == COPYING_DATA) {
        it->seen |= byte != '?';
        it->state = COPYING_QUERY;
    } else if (byte != (unsigned char)ITERM_VERB[it->number++]) {
        it->state = COPYING_TEXT;
    } else {
        it->seen |= !ITERM_VERB[it->number];
    }
}

void copying_follow(struct copying *it, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size && !it->seen; i++) {
        const unsigned char byte = (unsigned char)bytes[i];
        if (it->state != COPYING_TEXT)
            take(it, byte);
        /* With or without its escape, which can be wrapped to pass through tmux. */
        if (byte == ']' || byte == C1_OSC)
            *it = (struct copying){.state = COPYING_NUMBER, .seen = it->seen};
    }
}
