#include "settings/sieve.h"

#include <fnmatch.h>
#include <string.h>

enum { HARMLESS_WORD = 12, HARMLESS_NUMBER = 7 };

/* One table or list on the way down. */
struct level {
    const struct sieve *sieve;
    const struct strings *patterns;
    struct strings *out;
    const char *path;
    bool secret, doubted;
    bool after_flag; /* the item before was an option such as --token */
};

static char *path_of(const char *above, const struct value *item)
{
    return xprintf("%s%s%s", above, *above && item->key ? "." : "", item->key ? item->key : "");
}

static bool matches(const struct strings *patterns, const char *path)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(patterns->item[i], path, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool is_made_of(const char *text, const char *letters, size_t most)
{
    return strlen(text) <= most && !text[strspn(text, letters)];
}

static bool holds_nothing(const struct sieve *sieve, const char *text)
{
    static const char *const words[] = {"", "true", "false", "yes", "no", "null", "none"};
    for (size_t i = 0; i < COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    AUTO_FREE char *variable = scrub_variable(text);
    return variable && (!sieve->variables || strings_has(sieve->variables, variable));
}

static bool is_harmless(const char *text)
{
    return is_made_of(text, "abcdefghijklmnopqrstuvwxyz", HARMLESS_WORD) ||
           is_made_of(text, "0123456789.", HARMLESS_NUMBER) || strstr(text, "://") ||
           strncmp(text, "~/", 2) == 0 || strncmp(text, "./", 2) == 0 ||
           (strncmp(text, "${", 2) == 0 && strstr(text, "}/")) ||
           (*text == '/' && strchr(text + 1, '/') && !strpbrk(text, "+="));
}

static bool note(struct level *level, const char *path)
{
    if (!strings_has(level->out, path))
        strings_add(level->out, path);
    return true;
}

static bool text_goes(struct level *level, const struct level *own, struct value *item)
{
    const struct secrecy *secrecy = level->sieve->secrecy;
    const char *text = item->text;
    const bool argument = level->after_flag && *text != '-';
    level->after_flag = !item->key && *text == '-' && !strpbrk(text, "= ") &&
                        scrub_is_secret_name(secrecy, text, strlen(text));
    if (holds_nothing(level->sieve, text))
        return false;
    if (own->secret || (own->doubted && !is_harmless(text)) ||
        scrub_has_private_key(text, strlen(text)))
        return note(level, own->path);
    AUTO_BUF struct buf clean = {0};
    if (argument)
        buf_text(&clean, SCRUBBED);
    if (argument || scrub_value(secrecy, text, &clean)) {
        value_set(item, VALUE_STRING, clean.data, clean.size);
        note(level, own->path);
    }
    return false;
}

static bool is_secret(struct value *item, void *data)
{
    struct level *level = data;
    const struct sieve *sieve = level->sieve;
    AUTO_BUF struct buf key = {0};
    AUTO_FREE char *path = path_of(level->path, item);
    if (matches(sieve->public, path))
        return false;
    if (item->key && scrub_value(sieve->secrecy, item->key, &key)) {
        AUTO_FREE char *shown = path_of(level->path, &(struct value){.key = key.data});
        return note(level, shown);
    }
    if (matches(sieve->drop, path))
        return note(level, path);
    struct level own = {.sieve = sieve, .out = level->out, .path = path};
    own.secret =
        level->secret || (item->key && !matches(sieve->named, level->path) &&
                          scrub_is_secret_name(sieve->secrecy, item->key, strlen(item->key)));
    own.doubted = level->doubted || matches(sieve->doubt, path);
    if (item->text)
        return text_goes(level, &own, item);
    const size_t before = item->count;
    value_sift(item, is_secret, &own);
    return own.secret && before && !item->count;
}

void sieve_secrets(const struct sieve *sieve, struct value *table, struct strings *removed)
{
    value_sift(table, is_secret, &(struct level){.sieve = sieve, .out = removed, .path = ""});
}

static bool is_uncovered(struct value *item, void *data)
{
    const struct level *level = data;
    AUTO_FREE char *path = path_of(level->path, item);
    if (matches(level->patterns, path))
        return !item->text && !item->count;
    value_sift(item, is_uncovered, &(struct level){.patterns = level->patterns, .path = path});
    return !item->count;
}

void sieve_only(struct value *table, const struct strings *patterns)
{
    value_sift(table, is_uncovered, &(struct level){.patterns = patterns, .path = ""});
}

static void add_texts(const struct value *parent, const char *above, const struct strings *patterns,
                      struct strings *out)
{
    for (size_t i = 0; i < parent->count; i++) {
        const struct value *item = &parent->item[i];
        AUTO_FREE char *path = path_of(above, item);
        const bool covered = !patterns || matches(patterns, path);
        if (covered && item->text)
            strings_add(out, item->text);
        add_texts(item, path, covered ? NULL : patterns, out);
    }
}

void sieve_texts(const struct value *table, const struct strings *patterns, struct strings *out)
{
    add_texts(table, "", patterns, out);
}

void sieve_clashes(const struct value *table, const struct value *more, const char *above,
                   struct strings *out)
{
    for (size_t i = 0; more->kind == VALUE_TABLE && i < more->count; i++) {
        const struct value *item = &more->item[i], *old = value_find(table, item->key);
        AUTO_FREE char *path = path_of(above, item);
        if (old && old->text && item->text && strcmp(old->text, item->text) != 0)
            strings_add(out, path);
        sieve_clashes(old, item, path, out);
    }
}
