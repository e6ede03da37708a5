#include "terminal/lines.h"

#include <string.h>

enum { LONGEST_WORD = 24 };

/* Small letters, with perhaps a capital first and a sign last; or a short path or number. */
static bool is_plain_word(const char *word, size_t size)
{
    bool letters = false, digits = false;
    for (size_t i = 0; i < size; i++) {
        const unsigned char byte = (unsigned char)word[i];
        const bool small = (byte >= 'a' && byte <= 'z') || byte > 0x7f;
        const bool capital = byte >= 'A' && byte <= 'Z', digit = byte >= '0' && byte <= '9';
        if (!small && !digit && !(capital && i == 0) && !strchr("./_-,'", byte) &&
            !(i + 1 == size && strchr("?!:;", byte)))
            return false;
        letters |= small || capital;
        digits |= digit;
    }
    return size <= LONGEST_WORD && !(digits && (letters || size > 3));
}

/* Some programs ask for a key with echo on, and some commands have one among their words. So a
 * single word is never kept, and neither is a word that looks made up, nor what follows that. */
static const char *harmless_start(char *text)
{
    text += strspn(text, " ");
    size_t end = 0, words = 0;
    for (size_t at = 0, size; (size = strcspn(text + at, " ")) && is_plain_word(text + at, size);
         words++) {
        end = at + size;
        at = end + strspn(text + end, " ");
    }
    text[words > 1 ? end : 0] = '\0';
    return text;
}

static void erase(struct lines *lines)
{
    lines->unknown |= lines->size >= sizeof lines->text;
    while (!lines->unknown && lines->size && (lines->text[--lines->size] & 0xc0) == 0x80)
        continue;
}

static const char *end_line(struct lines *lines, const struct termios *modes)
{
    const bool is_cut = lines->size >= sizeof lines->text;
    lines->text[lines->unknown ? 0 : is_cut ? sizeof lines->text - 1 : lines->size] = '\0';
    char *last = is_cut ? strrchr(lines->text, ' ') : NULL;
    if (last)
        *last = '\0';
    lines->ended = true;
    return (modes->c_lflag & (ICANON | ECHO)) == ICANON ? NULL : harmless_start(lines->text);
}

const char *lines_take(struct lines *lines, unsigned char key, const struct termios *modes)
{
    if (lines->ended || (key && (key == modes->c_cc[VKILL] || key == modes->c_cc[VINTR])))
        *lines = (struct lines){0};
    lines->unknown |= (modes->c_lflag & (ICANON | ECHO)) != (ICANON | ECHO);
    if (key == '\r' || key == '\n')
        return end_line(lines, modes);
    if (key == modes->c_cc[VERASE])
        erase(lines);
    else if (key < ' ' || key == '\x7f')
        lines->unknown |= key != modes->c_cc[VKILL] && key != modes->c_cc[VINTR];
    else if (!lines->unknown && lines->size++ < sizeof lines->text)
        lines->text[lines->size - 1] = (char)key;
    return NULL;
}
