#include "terminal/typing.h"

#include <string.h>

enum { CTRL_C = 3, CTRL_D = 4, CTRL_U = 0x15, ESC = 0x1b, DELETE = 0x7f };
/* The one-byte forms of ESC P, ESC [, ESC \ and ESC ]. */
enum { DCS = 0x90, CSI = 0x9b, ST = 0x9c, OSC = 0x9d };

void typing_clear(struct typing *typing)
{
    typing->line[typing->size = 0] = '\0';
}

static enum typed take_key(struct typing *typing, unsigned char byte)
{
    if (byte == '\r' || byte == '\n')
        return TYPED_ENTER;
    if (byte == CTRL_U)
        typing->size = 0;
    else if (byte == DELETE || byte == '\b')
        typing->size -= typing->size > 0;
    else if (typing->size + 1 < sizeof typing->line)
        typing->line[typing->size++] = (char)(byte >= ' ' && byte < DELETE ? byte : '?');
    typing->line[typing->size] = '\0';
    return TYPED_EDIT;
}

enum typed typing_take(struct typing *typing, unsigned char byte)
{
    if (byte == CTRL_C || byte == CTRL_D)
        return TYPED_INTERRUPT;
    if (byte == ESC) {
        typing->state = TYPING_ESCAPE;
    } else if (typing->state == TYPING_ESCAPE) {
        typing->state = strchr("[O", byte)      ? TYPING_CONTROL
                        : strchr("P]X^_", byte) ? TYPING_STRING
                                                : TYPING_TEXT;
    } else if (typing->state == TYPING_CONTROL) {
        typing->state = byte >= '@' && byte < DELETE ? TYPING_TEXT : TYPING_CONTROL;
    } else if (typing->state == TYPING_STRING) {
        typing->state = byte == '\a' || byte == ST ? TYPING_TEXT : TYPING_STRING;
    } else if (byte == CSI || byte == DCS || byte == OSC) {
        typing->state = byte == CSI ? TYPING_CONTROL : TYPING_STRING;
    } else {
        return take_key(typing, byte);
    }
    return TYPED_NOTHING;
}
