#include "terminal/pasting.h"

#include "base/text.h"
#include "terminal/pasted_path.h"

#include <string.h>
#include <unistd.h>

enum { LONGEST_PASTE = 16384, TEXT_MILLISECONDS = 15, BRACKET_MILLISECONDS = 200 };

static bool read_more(struct pump *keys, int milliseconds)
{
    struct pollfd watch = {keys->from, POLLIN, 0};
    if (poll(&watch, 1, milliseconds) <= 0)
        return false;
    const ssize_t size = read(keys->from, keys->data + keys->end, LONGEST_PASTE);
    keys->end += size > 0 ? (size_t)size : 0;
    return size > 0;
}

/* Only what starts like a path is waited for. Bare text must be followed by silence, so that a
 * piece of a longer answer or paste never counts. */
static struct gesture read_gesture(struct pasting *pasting, struct pump *keys)
{
    const struct gesture_reader before = pasting->reader;
    for (;; pasting->reader = before) {
        const struct gesture it = gesture_find(&pasting->reader, keys->data, keys->end);
        if (keys->end > LONGEST_PASTE)
            return (struct gesture){GESTURE_NONE, 0, 0};
        const size_t size = keys->end - it.start;
        const bool may_be_path = pasted_path_may_start(keys->data + it.start, size);
        const bool goes_on =
            it.kind == GESTURE_UNFINISHED
                ? (may_be_path || size < 2) && read_more(keys, BRACKET_MILLISECONDS)
                : it.kind == GESTURE_TEXT && may_be_path && read_more(keys, TEXT_MILLISECONDS);
        if (!goes_on)
            return it;
    }
}

static void replace(struct pump *keys, struct gesture gesture, const char *path)
{
    while (gesture.end > gesture.start && strchr(" \t\r\n", keys->data[gesture.end - 1]))
        gesture.end--;
    AUTO_FREE char *quoted = pasted_path_quote(path);
    AUTO_FREE char *text = gesture.kind == GESTURE_IMAGE_KEY
                               ? xprintf(PASTE_BEGIN "%s" PASTE_END, quoted)
                               : xstrdup(quoted);
    const size_t size = strlen(text), rest = keys->end - gesture.end;
    if (gesture.start + size + rest > sizeof keys->data)
        return;
    memmove(keys->data + gesture.start + size, keys->data + gesture.end, rest);
    memcpy(keys->data + gesture.start, text, size);
    keys->end = gesture.start + size + rest;
}

void pasting_filter(struct pasting *pasting, struct pump *keys, bool brackets)
{
    const struct paste_handler *handler = pasting->handler;
    if (!handler || !keys->end)
        return;
    /* Alt-] begins a string that never ends. */
    if (time_steady() - pasting->last_input > NANOSECONDS)
        pasting->reader = (struct gesture_reader){0};
    const struct gesture gesture = read_gesture(pasting, keys);
    const char *text = keys->data + gesture.start;
    const size_t size = gesture.end - gesture.start;
    CLEANUP(strings_free) struct strings readings = {0};
    if ((gesture.kind == GESTURE_TEXT || gesture.kind == GESTURE_PASTE) &&
        pasted_path_may_start(text, size))
        pasted_path_readings(text, size, &readings);
    AUTO_FREE char *path = NULL;
    if (readings.count)
        path = handler->path(handler->data, &readings);
    else if (gesture.kind == GESTURE_IMAGE_KEY && brackets)
        path = handler->image(handler->data);
    if (path)
        replace(keys, gesture, path);
    pasting->last_input = time_steady();
}
