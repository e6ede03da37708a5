#include "policy/signable.h"

#include "base/error.h"

#include <string.h>

#define DIGITS "0123456789"
#define TRIMMED " \t.,:;<>\"\\'" /* what git may cut from both ends of a name */
enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64, ZONE_DIGITS = 4 };

/* If the next line is that header: passes it, and gives its value. */
static char *take(char **rest, const char *key)
{
    const size_t length = strlen(key);
    if (!*rest || strncmp(*rest, key, length) != 0 || (*rest)[length] != ' ')
        return NULL;
    return strsep(rest, "\n") + length + 1;
}

static bool is_object(const char *value)
{
    const size_t length = value ? strspn(value, DIGITS "abcdef") : 0;
    return (length == SHA1_DIGITS || length == SHA256_DIGITS) && !value[length];
}

/* NAME <EMAIL> SECONDS ZONE */
static bool read_person(const char *value, struct signable *ret)
{
    const char *open = value ? strpbrk(value, "<>") : NULL;
    const char *close = open && *open == '<' ? strpbrk(open + 1, "<>") : NULL;
    if (!close || open == value || open[-1] != ' ' || strncmp(close, "> ", 2) != 0)
        return false;
    const char *seconds = close + 2, *zone = seconds + strspn(seconds, DIGITS);
    if (zone == seconds || *zone != ' ' || (zone[1] != '+' && zone[1] != '-') ||
        strspn(zone + 2, DIGITS) != ZONE_DIGITS || zone[2 + ZONE_DIGITS])
        return false;
    ret->name = xmemdup(value, (size_t)(open - 1 - value));
    ret->email = xmemdup(open + 1, (size_t)(close - open - 1));
    return true;
}

/* Such as `encoding` and `mergetag`. None may give a reader a second idea of what is signed. */
static bool are_extra_headers(char *rest)
{
    static const char *const barred[] = {"tree", "parent", "author", "committer", "gpgsig"};
    if (rest && *rest == ' ')
        return false;
    for (const char *line; (line = strsep(&rest, "\n"));)
        for (size_t i = 0; i < COUNT(barred); i++)
            if (strncmp(line, barred[i], strlen(barred[i])) == 0)
                return false;
    return true;
}

static bool read_commit(char *rest, struct signable *ret)
{
    const char *tree = take(&rest, "tree");
    if (!is_object(tree))
        return false;
    ret->object = xstrdup(tree);
    for (const char *parent; (parent = take(&rest, "parent"));)
        if (!is_object(parent))
            return false;
    return take(&rest, "author") && read_person(take(&rest, "committer"), ret) &&
           are_extra_headers(rest);
}

/* Gives its name. */
static const char *read_tag(char *rest, struct signable *ret)
{
    const char *object = take(&rest, "object");
    if (!is_object(object))
        return NULL;
    ret->object = xstrdup(object);
    const char *type = take(&rest, "type"), *name = take(&rest, "tag");
    const bool is_known = type && (!strcmp(type, "commit") || !strcmp(type, "tag") ||
                                   !strcmp(type, "tree") || !strcmp(type, "blob"));
    return is_known && name && *name && read_person(take(&rest, "tagger"), ret) && !rest ? name
                                                                                         : NULL;
}

int signable_read(const struct buf *text, struct signable *ret)
{
    const char *gap =
        text->size && strlen(text->data) == text->size ? strstr(text->data, "\n\n") : NULL;
    AUTO_FREE char *head = gap ? xmemdup(text->data, (size_t)(gap - text->data)) : xstrdup("");
    ret->is_tag = strncmp(head, "object ", strlen("object ")) == 0;
    const char *tag = ret->is_tag ? read_tag(head, ret) : NULL;
    if (!gap || (ret->is_tag ? !tag : !read_commit(head, ret)))
        return fail(EINVAL, "the user's key signs only a well-formed git commit or tag");
    const char *message = gap + 2;
    ret->title =
        xprintf("%s%s%.*s", tag ? tag : "", tag ? ": " : "", (int)strcspn(message, "\n"), message);
    return 0;
}

static char *trim(const char *text)
{
    text += strspn(text, TRIMMED);
    size_t length = strlen(text);
    while (length && strchr(TRIMMED, text[length - 1]))
        length--;
    return xmemdup(text, length);
}

bool signable_says(const char *written, const char *configured)
{
    AUTO_FREE char *one = trim(written);
    AUTO_FREE char *other = trim(configured ? configured : "");
    return *other && strcmp(one, other) == 0;
}

void signable_free(struct signable *signable)
{
    free_at(&signable->object);
    free_at(&signable->name);
    free_at(&signable->email);
    free_at(&signable->title);
}
