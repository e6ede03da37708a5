#include "policy/commands.h"

#include "base/error.h"
#include "policy/gitcall.h"

#include <string.h>

#define BLANKS " \t"
/* In parsed words, the wildcards are characters that no pattern may hold. */
#define STAR '\x01'
#define REST "\x02"
#define WILDCARDS "\x01\x02"
/* A set of options starts with one of these, and the rest is as it was typed, less the brackets. */
#define MAY_HAVE '\x03'
#define MUST_HAVE '\x04'
#define OPTION_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
#define AUTO_WORDS CLEANUP(strings_free)

static bool has_control(const char *text, const char *but)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (((*at < ' ' || *at == 0x7f) && !strchr(but, *at)) ||
            (*at == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0))
            return true;
    return false;
}

static bool is_bracketed(const char *word, size_t length)
{
    return length > 2 && word[1] == '-' &&
           ((*word == '[' && word[length - 1] == ']') || (*word == '{' && word[length - 1] == '}'));
}

static bool is_set(const char *word)
{
    return *word == MAY_HAVE || *word == MUST_HAVE;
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
    else if (is_bracketed(at, length))
        buf_printf(word, "%c%.*s", *at == '[' ? MAY_HAVE : MUST_HAVE, (int)length - 2, at + 1);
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

/* Adds each of its options, with "=" after one that takes a value. */
static bool list_set(const char *set, struct strings *out)
{
    AUTO_FREE char *copy = xstrdup(set + 1);
    for (char *rest = copy, *option; (option = strsep(&rest, "|"));) {
        char *value = option + strspn(option, OPTION_LETTERS);
        if (*option != '-' || option + strspn(option, "-") == value ||
            (*value && strcmp(value, "=*") != 0 && strcmp(value, "=...") != 0))
            return false;
        value[*value != '\0'] = '\0';
        strings_add(out, option);
    }
    return true;
}

int commands_check_pattern(const char *pattern)
{
    AUTO_WORDS struct strings words = {0};
    if (!split(pattern, &words))
        return fail(EINVAL,
                    "\"%s\" is no command (write words, with 'single quotes' around whole ones)",
                    pattern);
    const char *program = words.item[0];
    if (!*program || *program == '.' || is_set(program) || strpbrk(program, "/" WILDCARDS))
        return fail(EINVAL, "\"%s\" must start with a program's name, with no slash or wildcard",
                    pattern);
    AUTO_WORDS struct strings spelled = {0};
    for (size_t i = 0; i < words.count; i++) {
        if (strcmp(words.item[i], REST) == 0 && i + 1 < words.count)
            return fail(EINVAL, "in \"%s\", ... can only be the last word", pattern);
        if (*words.item[i] == '-' && strchr(words.item[i], STAR))
            return fail(EINVAL, "in \"%s\", a wildcard cannot match an option (spell it out)",
                        pattern);
        if (!is_set(words.item[i]))
            strings_add(&spelled, words.item[i]);
        else if (!list_set(words.item[i], &spelled))
            return fail(EINVAL, "in \"%s\", write a set of options like [-q|--base=*|--body=...]",
                        pattern);
    }
    size_t remote;
    return strcmp(program, "git") == 0 ? gitcall_check(spelled.item, &remote) : 0;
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

/* How many words at the start of `argv` are an option of this set, and its value: 0 to 2. */
static size_t set_takes(const char *set, char *const *argv)
{
    AUTO_FREE char *copy = xstrdup(set + 1);
    for (char *rest = copy, *option; (option = strsep(&rest, "|"));) {
        const size_t length = strcspn(option, "=");
        if (!length || strncmp(*argv, option, length) != 0)
            continue;
        const char *after = *argv + length;
        if (!option[length] && !*after)
            return 1;
        const char *value = !*after                             ? argv[1]
                            : *after == '=' && option[1] == '-' ? after + 1
                                                                : NULL;
        if (option[length] && value &&
            (strcmp(option + length, "=...") == 0 || (*value != '-' && !has_control(value, ""))))
            return *after ? 1 : 2;
    }
    return 0;
}

/* What a word of a command was matched by. */
enum role { BY_LITERAL, BY_WILDCARD, BY_MUST_HAVE, BY_MAY_HAVE };

static char **skip_sets(char **word)
{
    while (*word && is_set(*word))
        word++;
    return word;
}

/* The same for any set before `end`. One that must be had is then content. */
static size_t sets_take(char **word, char **end, char *const *argv, bool *had, enum role *ret)
{
    for (; word < end; word++, had++) {
        const size_t count = is_set(*word) ? set_takes(*word, argv) : 0;
        if (!count)
            continue;
        *had = true;
        ret[0] = ret[count - 1] = **word == MUST_HAVE ? BY_MUST_HAVE : BY_MAY_HAVE;
        return count;
    }
    return 0;
}

/* Gives a role for each word of `argv`, to be freed; or NULL if it does not match. */
static enum role *match(const char *pattern, char *const *argv)
{
    AUTO_WORDS struct strings words = {0};
    if (!split(pattern, &words))
        return NULL;
    size_t count = 0;
    while (argv[count])
        count++;
    AUTO_FREE enum role *roles = xcalloc(count + 1, sizeof *roles);
    AUTO_FREE bool *had = xcalloc(words.count, sizeof *had);
    char **word = words.item;
    for (size_t i = 0, taken; i < count; i += taken) {
        word = skip_sets(word);
        if ((taken = sets_take(words.item, word, argv + i, had, roles + i)))
            continue;
        if (!*word)
            return NULL;
        const bool rest = strcmp(*word, REST) == 0;
        roles[i] = strpbrk(*word, WILDCARDS) ? BY_WILDCARD : BY_LITERAL;
        if (has_control(argv[i], "") || (*argv[i] == '-' && roles[i] == BY_WILDCARD) ||
            (!rest && !glob_matches(*word, argv[i])))
            return NULL;
        word += !rest;
        taken = 1;
    }
    for (size_t i = 0; i < words.count; i++)
        if (*words.item[i] == MUST_HAVE && !had[i])
            return NULL;
    word = skip_sets(word);
    return !*word || strcmp(*word, REST) == 0 ? TAKE_PTR(roles) : NULL;
}

bool commands_match(const char *pattern, char *const *argv)
{
    AUTO_FREE enum role *roles = match(pattern, argv);
    return roles != NULL;
}

static bool is_command(const struct term *term)
{
    return strcmp(term->section, COMMANDS_SECTION) == 0;
}

#define EACH_COMMAND(it, terms)                                                                    \
    for (const struct term *(it) = (terms)->item; (it) < (terms)->item + (terms)->count; (it)++)   \
        if (is_command(it))

/* Gives `found`, or a stricter line that matches the words whose role is at most `last`. */
static const struct term *find_stricter(const struct terms *terms, char *const *argv,
                                        const enum role *roles, enum role last,
                                        const struct term *found)
{
    AUTO_WORDS struct strings words = {0};
    for (size_t i = 0; argv[i]; i++)
        if (roles[i] <= last)
            strings_add(&words, argv[i]);
    EACH_COMMAND(it, terms)
    if (words.count && ruling_parse(it->key) > ruling_parse(found->key) &&
        commands_match(it->value, words.item))
        found = it;
    return found;
}

const struct term *commands_find(const struct terms *terms, char *const *argv)
{
    const struct term *found = NULL;
    EACH_COMMAND(it, terms)
    {
        AUTO_FREE enum role *roles = match(it->value, argv);
        if (!roles)
            continue;
        found = !found || ruling_parse(it->key) > ruling_parse(found->key) ? it : found;
        /* An option that one line lets pass is no way around another. */
        found = find_stricter(terms, argv, roles, BY_MUST_HAVE, found);
        found = find_stricter(terms, argv, roles, BY_WILDCARD, found);
    }
    return found;
}

bool commands_spells(const char *pattern, char *const *argv, size_t index)
{
    AUTO_FREE enum role *roles = match(pattern, argv);
    return roles && roles[index] == BY_LITERAL;
}

size_t commands_nearness(const char *pattern, char *const *argv)
{
    AUTO_WORDS struct strings words = {0};
    size_t count = 0;
    if (split(pattern, &words))
        while (count < words.count && argv[count] && strcmp(words.item[count], argv[count]) == 0 &&
               *argv[count] != '-')
            count++;
    return count < 2 ? 0 : count;
}

void commands_list_near(const struct terms *terms, char *const *argv, struct strings *out)
{
    size_t best = 1;
    EACH_COMMAND(it, terms)
    {
        const size_t nearness = commands_nearness(it->value, argv);
        if (nearness < best || ruling_parse(it->key) == RULING_DENY)
            continue;
        if (nearness > best)
            strings_free(out);
        best = nearness;
        AUTO_FREE char *line = xprintf("%s = %s", it->key, it->value);
        strings_add(out, line);
    }
}

char *commands_quote(char *const *argv)
{
    struct buf text = {0};
    for (; *argv; argv++) {
        const bool plain = **argv && !strpbrk(*argv, BLANKS "*'\";#") &&
                           strcmp(*argv, "...") != 0 && !is_bracketed(*argv, strlen(*argv));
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
