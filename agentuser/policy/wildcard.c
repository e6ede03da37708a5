#include "policy/wildcard.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define SPECIAL "*?[]\\"

bool wildcard_is_in(const char *text)
{
    return strpbrk(text, "*?");
}

static void add_part(struct wildcard *wildcard, const char *text)
{
    struct wildcard_part part = {xstrdup(text), strlen(text), strcspn(text, SPECIAL), 0,
                                 strcmp(text, "**") == 0};
    while (part.head + part.tail < part.size && !strchr(SPECIAL, text[part.size - part.tail - 1]))
        part.tail++;
    if (part.any_depth && wildcard->count && wildcard->parts[wildcard->count - 1].any_depth)
        free(part.text);
    else
        *PUSH(wildcard->parts, wildcard->count) = part;
}

struct wildcard wildcard_make(const char *top, const char *pattern, bool any_depth)
{
    struct wildcard wildcard = {.top = xstrdup(top[1] ? top : "")};
    AUTO_FREE char *copy = xstrdup(pattern);
    if (any_depth)
        add_part(&wildcard, "**");
    for (char *rest = copy; rest;) {
        const char *part = strsep(&rest, "/");
        if (*part && strcmp(part, ".") != 0)
            add_part(&wildcard, part);
    }
    /* At the end they stand for what a directory holds, and not for the directory. */
    if (wildcard.count && wildcard.parts[wildcard.count - 1].any_depth)
        add_part(&wildcard, "*");
    return wildcard;
}

static bool part_matches(const struct wildcard_part *part, const char *name, size_t size)
{
    if (size < part->head + part->tail || size > NAME_MAX || (part->head && *name != *part->text) ||
        memcmp(name, part->text, part->head) != 0 ||
        memcmp(name + size - part->tail, part->text + part->size - part->tail, part->tail) != 0)
        return false;
    if (part->head == part->size)
        return size == part->size;
    if (part->head + 1 + part->tail == part->size && part->text[part->head] == '*')
        return true;
    char copy[NAME_MAX + 1];
    *(char *)mempcpy(copy, name, size) = '\0';
    return strcmp(copy, part->text) == 0 || fnmatch(part->text, copy, 0) == 0;
}

static bool is_within(const char *top, const char *path, size_t size, bool exactly)
{
    const size_t length = strlen(top);
    return length <= size && memcmp(path, top, length) == 0 &&
           (length == size || (!exactly && path[length] == '/'));
}

/* From the last name backwards. After a mismatch, the nearest two stars take one more name. */
bool wildcard_matches(const struct wildcard *wildcard, const char *path, size_t size)
{
    size_t left = wildcard->count, retry_left = 0, retry_size = 0;
    for (;;) {
        const struct wildcard_part *part = left ? &wildcard->parts[left - 1] : NULL;
        const char *slash = memrchr(path, '/', size);
        if (part && part->any_depth && left == 1)
            return is_within(wildcard->top, path, size, false);
        if (!part && is_within(wildcard->top, path, size, true))
            return true;
        if (part && part->any_depth) {
            retry_left = --left;
            retry_size = size;
        } else if (part && slash &&
                   part_matches(part, slash + 1, size - (size_t)(slash + 1 - path))) {
            size = (size_t)(slash - path);
            left--;
        } else if ((slash = memrchr(path, '/', retry_size))) {
            size = retry_size = (size_t)(slash - path);
            left = retry_left;
        } else {
            return false;
        }
    }
}

void wildcard_free(struct wildcard *wildcard)
{
    for (size_t i = 0; i < wildcard->count; i++)
        free(wildcard->parts[i].text);
    free(wildcard->parts);
    free(wildcard->top);
    *wildcard = (struct wildcard){0};
}
