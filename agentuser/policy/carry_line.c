#include "policy/carry_line.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"

#include <string.h>

#define BLANKS " \t"

static bool is_in_home(const char *name)
{
    AUTO_FREE char *rooted = path_join("/", name);
    return *name && *name != '~' && path_is_clean(rooted);
}

/* The next word, to be freed. A backslash keeps the blank behind it in the word. */
static char *next_word(const char **at)
{
    struct buf word = {0};
    buf_cut(&word, 0);
    while (**at && !strchr(BLANKS, **at)) {
        *at += (*at)[0] == '\\' && (*at)[1] == ' ';
        const size_t length = 1 + strcspn(*at + 1, BLANKS "\\");
        buf_add(&word, *at, length);
        *at += length;
    }
    *at += strspn(*at, BLANKS);
    return word.data;
}

/* Cuts off a last part such as {a,b} or *.toml. */
static void read_names(char *word, struct strings *names)
{
    char *slash = strrchr(word, '/');
    if (!slash || (slash[1] != '{' && !strchr(slash, '*')))
        return;
    *slash++ = '\0';
    slash += *slash == '{';
    slash[strcspn(slash, "}")] = '\0';
    split_words(slash, names);
}

static int read_source(char *word, struct carry_line *ret)
{
    for (size_t end = strlen(word); end > 1 && word[end - 1] == '/'; end--)
        word[end - 1] = '\0';
    read_names(word, &ret->names);
    const char *usual = word, *end = word + strlen(word), *sign = strstr(word, ":-");
    if (strncmp(word, "${", 2) == 0 && sign && strchr(sign, '}')) {
        ret->variable = xmemdup(word + 2, (size_t)(sign - word - 2));
        usual = sign + 2;
        end = strchrnul(sign, '}');
    }
    const size_t home = strncmp(usual, "$HOME", 5) == 0 ? 5 : 0;
    ret->usual = xprintf("%s%.*s", home ? "~" : "", (int)(end - usual - home), usual + home);
    ret->tail = xstrdup(end + (*end != '\0'));
    AUTO_FREE char *whole = xprintf("%s%s", ret->usual, ret->tail);
    if (*whole == '~' && (!whole[1] || whole[1] == '/'))
        ret->target = xstrdup(whole + 1 + (whole[1] == '/'));
    else if (*whole != '/')
        return fail(EINVAL, "cannot carry \"%s\" (start with ~/, / or ${VARIABLE:-~/...})", word);
    return 0;
}

static bool is_format(const char *name)
{
    static const char *const formats[] = {"ini", "json", "toml", "yaml", "plain"};
    for (size_t i = 0; i < COUNT(formats); i++)
        if (strcasecmp(name, formats[i]) == 0)
            return true;
    return false;
}

static int read_option(char *word, struct carry_line *ret)
{
    static const char *const lists[CARRY_LISTS] = {"only", "drop",   "doubt", "public", "named",
                                                   "own",  "follow", "skip",  "parse",  "inline"};
    char *value = strchr(word, '=');
    if (value)
        *value++ = '\0';
    size_t list = 0;
    while (list < CARRY_LISTS && strcasecmp(word, lists[list]) != 0)
        list++;
    if (value && *value && list < CARRY_LISTS) {
        split_words(value, &ret->list[list]);
    } else if (value && strcasecmp(word, "to") == 0) {
        free(ret->target);
        ret->target = xstrdup(value + (strncmp(value, "~/", 2) == 0 ? 2 : 0));
    } else if (value && strcasecmp(word, "format") == 0) {
        if (!is_format(value))
            return fail(EINVAL, "\"%s\" is not ini, json, toml, yaml or plain", value);
        free(ret->format);
        ret->format = xstrdup(value);
    } else if (!value && strcasecmp(word, "imports") == 0) {
        ret->imports = true;
    } else if (!value && strcasecmp(word, "off") == 0) {
        ret->off = true;
    } else {
        return fail(EINVAL,
                    "\"%s\" is no option of carry (it has to=, format=, only=, drop=, doubt=, "
                    "public=, named=, own=, follow=, skip=, parse=, imports and off)",
                    word);
    }
    return 0;
}

int carry_line_parse(const char *value, struct carry_line *ret)
{
    AUTO_FREE char *source = next_word(&value);
    TRY(read_source(source, ret));
    while (*value) {
        AUTO_FREE char *option = next_word(&value);
        TRY(read_option(option, ret));
    }
    if (!ret->target || !(is_in_home(ret->target) || (!*ret->target && ret->names.count)))
        return fail(EINVAL, "%s needs to=FILE, with a path from the top of the agent's home",
                    source);
    return 0;
}

int carry_line_split(const char *value, char **ret_file, const char **ret_text)
{
    const char *colon = strchrnul(value, ':');
    AUTO_FREE char *file = xmemdup(value, (size_t)(colon - value));
    if (!*colon || !is_in_home(file))
        return fail(EINVAL, "expected FILE:LINE, with a path from the top of the agent's home");
    *ret_file = TAKE_PTR(file);
    *ret_text = colon + 1 + strspn(colon + 1, BLANKS);
    return 0;
}

void carry_line_free(struct carry_line *line)
{
    free(line->variable);
    free(line->usual);
    free(line->tail);
    free(line->target);
    free(line->format);
    strings_free(&line->names);
    for (size_t i = 0; i < CARRY_LISTS; i++)
        strings_free(&line->list[i]);
    *line = (struct carry_line){0};
}
