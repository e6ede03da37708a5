#include "terminal/gesture.h"

#include <string.h>

enum { CTRL_V = 0x16, ESC = 0x1b, C1 = 0x80, C1_END = 0xa0, C1_TO_FINAL = 0x40, C1_LEAD = 0xc2 };

struct finding {
    struct gesture_reader *reader;
    const char *bytes;
    struct gesture gesture;
    size_t sequence; /* where the latest one began, or SIZE_MAX if in an earlier read */
    bool is_void;
};

static void found(struct finding *it, struct gesture gesture)
{
    it->is_void |= it->gesture.kind != GESTURE_NONE;
    it->gesture = gesture;
}

/* As kitty's protocol and xterm's modifyOtherKeys send it. Caps Lock and Num Lock do not count. */
static bool is_image_key(const char *sequence)
{
    enum { LOCKS = 64 | 128, CONTROL = 4 };
    if (strcmp(sequence, "\033[27;5;118~") == 0)
        return true;
    const char *field = strchr(sequence, ';');
    if (!field || strncmp(sequence, "\033[118", 5) != 0 || !strchr(":;", sequence[5]))
        return false;
    char *rest;
    const unsigned long modifiers = strtoul(field + 1, &rest, 10) - 1;
    return (modifiers & ~(unsigned long)LOCKS) == CONTROL &&
           (strcmp(rest, "u") == 0 || strcmp(rest, ":1u") == 0);
}

static void end_sequence(struct finding *it, size_t end)
{
    struct gesture_reader *reader = it->reader;
    reader->state = KEYS_TEXT;
    if (it->sequence == SIZE_MAX)
        return;
    AUTO_FREE char *sequence = xmemdup(it->bytes + it->sequence, end - it->sequence);
    if (strcmp(sequence, PASTE_END) == 0) {
        it->is_void |= it->gesture.kind != GESTURE_UNFINISHED;
        it->gesture = (struct gesture){GESTURE_PASTE, it->gesture.start, it->sequence};
        reader->in_brackets = false;
    } else if (strcmp(sequence, PASTE_BEGIN) == 0) {
        found(it, (struct gesture){GESTURE_UNFINISHED, end, end});
        reader->in_brackets = true;
    } else if (is_image_key(sequence)) {
        found(it, (struct gesture){GESTURE_IMAGE_KEY, it->sequence, end});
    }
}

static void take_text(struct finding *it, size_t at)
{
    if (it->reader->in_brackets)
        return;
    if (it->bytes[at] == CTRL_V)
        found(it, (struct gesture){GESTURE_IMAGE_KEY, at, at + 1});
    else if (it->gesture.kind == GESTURE_TEXT && it->gesture.end == at)
        it->gesture.end++;
    else if (it->gesture.kind != GESTURE_PASTE)
        found(it, (struct gesture){GESTURE_TEXT, at, at + 1});
}

/* The byte after an escape. */
static void take_final(struct finding *it, size_t at, int final)
{
    struct gesture_reader *reader = it->reader;
    const bool opens_string = final && strchr("]PX^_", final);
    reader->state = final == '[' ? KEYS_CONTROL : opens_string ? KEYS_STRING : KEYS_TEXT;
    reader->bell_ends = final == ']';
    it->is_void |= opens_string || final == '\\';
    if (reader->state == KEYS_TEXT && at == 0)
        take_text(it, at); /* That was the Escape key. */
}

/* A command can have the terminal answer with 8-bit controls, bare or in UTF-8. */
static bool is_c1(struct finding *it, size_t at)
{
    const unsigned char byte = (unsigned char)it->bytes[at];
    unsigned *left = &it->reader->continuations;
    const bool continues = *left && byte >= C1 && byte < 0xc0;
    *left = continues ? *left - 1 : byte >= 0xf0 ? 3 : byte >= 0xe0 ? 2 : byte > C1_LEAD;
    return !continues && byte >= C1 && byte < C1_END;
}

static void take(struct finding *it, size_t at)
{
    struct gesture_reader *reader = it->reader;
    const unsigned char byte = (unsigned char)it->bytes[at];
    const int c1_final = is_c1(it, at) ? byte - C1_TO_FINAL : 0;
    if (reader->state >= KEYS_STRING) {
        const bool ends = (reader->state == KEYS_STRING_ESCAPE ? byte : c1_final) == '\\' ||
                          (byte == '\a' && reader->bell_ends);
        reader->state = ends ? KEYS_TEXT : byte == ESC ? KEYS_STRING_ESCAPE : KEYS_STRING;
        it->is_void = true;
    } else if (byte == ESC) {
        reader->state = KEYS_ESCAPE;
        it->sequence = at;
    } else if (c1_final) {
        it->is_void = true;
        take_final(it, at, c1_final);
    } else if (reader->state == KEYS_ESCAPE) {
        take_final(it, at, byte);
    } else if (reader->state == KEYS_TEXT) {
        take_text(it, at);
    } else if (byte >= '@') {
        end_sequence(it, at + 1);
    }
}

struct gesture gesture_find(struct gesture_reader *reader, const char *bytes, size_t size)
{
    struct finding it = {reader, bytes, .sequence = SIZE_MAX, .is_void = reader->in_brackets};
    for (size_t at = 0; at < size; at++)
        take(&it, at);
    return it.is_void ? (struct gesture){GESTURE_NONE, 0, 0} : it.gesture;
}
