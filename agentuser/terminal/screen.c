#include "terminal/screen.h"

enum { ESC = 0x1b, LARGEST_MODE = 9999 };

/* DEC private modes. The first three are alternate screens, which stay as they are. The last
 * is bracketed paste. */
static const struct {
    unsigned number;
    bool usually_on;
} modes[] = {
    {47, false},   {1047, false}, {1049, false}, {7, true},     {25, true},    {9, false},
    {1000, false}, {1002, false}, {1003, false}, {1004, false}, {2004, false},
};
enum { SCREENS = 3 };

static void follow_private(struct screen *screen, char byte)
{
    if (byte >= '0' && byte <= '9') {
        if (screen->number <= LARGEST_MODE)
            screen->number = screen->number * 10 + (unsigned)(byte - '0');
        return;
    }
    for (unsigned i = 0; i < COUNT(modes); i++) {
        if (modes[i].number == screen->number)
            screen->named |= 1U << i;
        if ((byte == 'h' || byte == 'l') && screen->named & 1U << i)
            screen->unusual = (screen->unusual & ~(1U << i)) |
                              (unsigned)((byte == 'h') != modes[i].usually_on) << i;
    }
    screen->number = 0;
    if (byte != ';')
        screen->state = SCREEN_TEXT;
}

void screen_follow(struct screen *screen, const char *bytes, size_t size)
{
    for (const char *at = bytes; at < bytes + size; at++) {
        if (*at == ESC)
            *screen = (struct screen){.state = SCREEN_ESCAPE, .unusual = screen->unusual};
        else if (screen->state == SCREEN_ESCAPE)
            screen->state = *at == '[' ? SCREEN_CONTROL : SCREEN_TEXT;
        else if (screen->state == SCREEN_CONTROL)
            screen->state = *at == '?' ? SCREEN_PRIVATE : SCREEN_TEXT;
        else if (screen->state == SCREEN_PRIVATE)
            follow_private(screen, *at);
    }
}

/* Whether the command shows the alternate screen. */
static bool screen_is_full(const struct screen *screen)
{
    return screen->unusual & ((1U << SCREENS) - 1);
}

bool screen_wants_brackets(const struct screen *screen)
{
    return screen->unusual & 1U << (COUNT(modes) - 1);
}

void screen_take(const struct screen *screen, struct buf *out)
{
    buf_text(out, "\030\033\\"                /* ends an unfinished sequence or string */
                  "\033<\033[4i"              /* leaves VT52 and printer modes */
                  "\033[?2026l"               /* ends synchronized output */
                  "\0337\033[?69l\033[r\0338" /* drops the margins, and keeps the cursor's place */
                  "\033[4l\033(B\017\033[0m"  /* no insertion, ASCII, no attributes */
                  "\033[>0u"); /* plain keys, on top of the command's keyboard protocol */
    /* All of them, since a terminal may read a sequence that we did not. */
    for (size_t i = SCREENS; i < COUNT(modes); i++)
        buf_printf(out, "\033[?%u%c", modes[i].number, modes[i].usually_on ? 'h' : 'l');
    buf_text(out, screen_is_full(screen) ? "\033[H\033[2J" : "\r\n\033[J");
}

void screen_give_back(const struct screen *screen, struct buf *out)
{
    buf_text(out, "\033[<u");
    for (unsigned i = SCREENS; i < COUNT(modes); i++)
        if (screen->unusual & 1U << i)
            buf_printf(out, "\033[?%u%c", modes[i].number, modes[i].usually_on ? 'l' : 'h');
    if (screen_is_full(screen))
        buf_text(out, "\033[H\033[2J");
}
