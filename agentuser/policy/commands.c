#include "policy/commands.h"

#include "base/error.h"
#include "policy/gitcall.h"

#include <string.h>

#define BLANKS " \t"
/* In parsed words, the wildcards are characters that no pattern may hold. */
#define STAR '\x01'
#define REST "\x02"
#define WILDCARDS "\x01\x02"
#define AUTO_WORDS CLEANUP(strings_free)

static bool has_control(const char *text, const char *but)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (((*at < ' ' || *at == 0x7f) && !strchr(but, *at)) ||
            (*at == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0))
            return true;
    return false;
}

/* Each returns where the word ends; NULL if it is malformed. */

static const char *read_quoted(const char *at, struct buf *word)
{
    for (at++; *at; at++) {
        if (*at == '\'' && *++at != '\'')
            return !*at || strchr(BLANKS, *at) ? at : NULL;
        buf_add(word, at, 1);
    }
    return NULL;
}

static const char *read_bare(const char *at, struct buf *word)
{
    const size_t length = strcspn(at, BLANKS);
    if (length == 3 && strncmp(at, "...", 3) == 0)
        buf_text(word, REST);
    else
        for (size_t i = 0; i < length; i++)
            buf_printf(word, "%c", at[i] == '*' ? STAR : at[i]);
    return strcspn(at, "'\"") < length ? NULL : at + length;
}

static bool split(const char *at, struct strings *words)
{
    if (has_control(at, "\t"))
        return false;
    while (*(at += strspn(at, BLANKS))) {
        AUTO_BUF struct buf word = {0};
        at = *at == '\'' ? read_quoted(at, &word) : read_bare(at, &word);
        if (!at || (word.data && strchr(word.data, '\t')))
            return false;
        strings_add(words, word.data ? word.data : "");
    }
    return words->count > 0;
}

int commands_check_pattern(const char *pattern)
{
    AUTO_WORDS struct strings words = {0};
    if (!split(pattern, &words))
        return fail(EINVAL,
                    "\"%s\" is no command (write words, with 'single quotes' around whole ones)",
                    pattern);
    const char *program = words.item[0];
    if (!*program || *program == '.' || strpbrk(program, "/" WILDCARDS))
        return fail(EINVAL, "\"%s\" must start with a program's name, with no slash or wildcard",
                    pattern);
    for (size_t i = 1; i < words.count; i++) {
        if (strcmp(words.item[i], REST) == 0 && i + 1 < words.count)
            return fail(EINVAL, "in \"%s\", ... can only be the last word", pattern);
        if (*words.item[i] == '-' && strchr(words.item[i], STAR))
            return fail(EINVAL, "in \"%s\", a wildcard cannot match an option (spell it out)",
                        pattern);
    }
    size_t remote;
    return strcmp(program, "git") == 0 ? gitcall_check(words.item, &remote) : 0;
}

static bool glob_matches(const char *glob, const char *text)
{
    const char *after_star = NULL, *resume = NULL;
    while (*text) {
        if (*glob == STAR) {
            after_star = ++glob;
            resume = text;
        } else if (*glob == *text) {
            glob++;
            text++;
        } else if (after_star) {
            glob = after_star;
            text = ++resume;
        } else {
            return false;
        }
    }
    while (*glob == STAR)
        glob++;
    return !*glob;
}

bool commands_match(const char *pattern, char *const *argv)
{
    AUTO_WORDS struct strings words = {0};
    if (!split(pattern, &words))
        return false;
    char **word = words.item;
    for (; *word && *argv; argv++) {
        const bool rest = strcmp(*word, REST) == 0;
        if (has_control(*argv, "") || (**argv == '-' && strpbrk(*word, WILDCARDS)) ||
            (!rest && !glob_matches(*word, *argv)))
            return false;
        word += !rest;
    }
    return !*argv && (!*word || strcmp(*word, REST) == 0);
}

static bool is_command(const struct term *term)
{
    return strcmp(term->section, COMMANDS_SECTION) == 0;
}

const struct term *commands_find(const struct terms *terms, char *const *argv)
{
    const struct term *found = NULL;
    for (const struct term *it = terms->item; it < terms->item + terms->count; it++)
        if (is_command(it) && commands_match(it->value, argv) &&
            (!found || ruling_parse(it->key) > ruling_parse(found->key)))
            found = it;
    return found;
}

bool commands_spells(const char *pattern, size_t index)
{
    AUTO_WORDS struct strings words = {0};
    return split(pattern, &words) && index < words.count && !strpbrk(words.item[index], WILDCARDS);
}

char *commands_quote(char *const *argv)
{
    struct buf text = {0};
    for (; *argv; argv++) {
        const bool plain = **argv && !strpbrk(*argv, BLANKS "*'\";#") && strcmp(*argv, "...") != 0;
        buf_printf(&text, "%s%s", text.size ? " " : "", plain ? "" : "'");
        for (const char *at = *argv; *at; at++)
            buf_printf(&text, "%s%c", *at == '\'' ? "'" : "", *at);
        buf_text(&text, plain ? "" : "'");
    }
    return text.data ? text.data : xstrdup("");
}

void commands_programs(const struct terms *terms, struct strings *out)
{
    for (const struct term *it = terms->item; it < terms->item + terms->count; it++) {
        AUTO_WORDS struct strings words = {0};
        if (is_command(it) && split(it->value, &words) && !strings_has(out, words.item[0]))
            strings_add(out, words.item[0]);
    }
}
