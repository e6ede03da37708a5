/* Lines of KEY=VALUE, KEY: VALUE or KEY VALUE under optional [sections], as npm, pip, Yarn, Go and
 * Java have them. A value is kept as it was typed. base/ini.h is for our own files: it changes the
 * keys, ends them at a colon, and joins no lines. */
#include "base/error.h"
#include "settings/syntax.h"

#include <string.h>

#define BLANKS " \t"

enum { LINE_LIMIT = 8192 };

/* Cuts off a comment, and blanks at the end. False if a quote is left open. */
static bool trim(char *line)
{
    char quote = '\0', *end = line;
    for (char *at = line; *at; at++) {
        const bool starts = at == line || strchr(BLANKS "=", at[-1]);
        if (!quote && (*at == '#' || *at == ';') && starts && (at == line || at[-1] != '='))
            break;
        if (quote ? *at == quote : starts && (*at == '"' || *at == '\''))
            quote = quote ? '\0' : *at;
        else if (*at == '\\' && at[1])
            at++;
        if (!strchr(BLANKS, *at))
            end = at + 1;
    }
    *end = '\0';
    return !quote;
}

static size_t key_length(const char *line)
{
    const char *quote = *line == '"' ? strchr(line + 1, '"') : NULL;
    const size_t length = quote ? (size_t)(quote + 1 - line) : strcspn(line, BLANKS "=");
    /* The colon belongs to the key only in npm's //host/:name and @scope:name, and in a URL. */
    const size_t colon = strcspn(line, ":");
    return colon < length && !strchr("/@\"", *line) && line[colon + 1] != '/' ? colon : length;
}

/* Whether an indented line is a setting of its own, and not more of the value above. */
static bool stands_alone(const char *line)
{
    const size_t length = key_length(line);
    const char *rest = line + length + strspn(line + length, BLANKS);
    return *line == '[' || (rest[0] == '=' && rest[1] && rest[1] != '=' &&
                            !memmem(line, length, "://", strlen("://")));
}

static struct value *add_pair(struct value *table, const char *line)
{
    AUTO_FREE char *key = xmemdup(line, key_length(line));
    const char *rest = line + strlen(key) + strspn(line + strlen(key), BLANKS);
    struct value *pair = value_add(table, key);
    pair->glue = *rest == '=' || *rest == ':' ? *rest++ : ' ';
    rest += strspn(rest, BLANKS);
    value_set(pair, VALUE_BARE, rest, strlen(rest));
    return pair;
}

static int read_pairs(const char *text, struct value *ret)
{
    struct value *table = ret, *last = NULL;
    size_t last_indent = 0;
    for (size_t number = 1; *text; number++) {
        const size_t indent = strspn(text, BLANKS);
        AUTO_FREE char *line = xmemdup(text + indent, strcspn(text + indent, "\r\n"));
        text += indent + strlen(line);
        text += strncmp(text, "\r\n", 2) == 0 ? 2 : *text != '\0';
        if (number > LINE_LIMIT)
            return fail(E2BIG, "it has more than %d lines", LINE_LIMIT);
        if (!trim(line))
            return fail(EINVAL, "line %zu leaves a quote open", number);
        if (!*line)
            continue;
        const bool joined = last && *last->text && last->text[strlen(last->text) - 1] == '\\';
        if (joined || (last && indent > last_indent && !stands_alone(line))) {
            AUTO_FREE char *before = last->text;
            last->text = xprintf("%s\n    %s", before, line);
        } else if (*line == '[' && line[strlen(line) - 1] == ']') {
            line[strlen(line) - 1] = '\0';
            table = value_add(ret, line + 1);
            last = NULL;
        } else if (*line == '[' || *line == '<' || *line == '{' || !key_length(line)) {
            return fail(EINVAL, "line %zu is neither KEY=VALUE nor [SECTION]", number);
        } else {
            last = add_pair(table, line);
            last_indent = indent;
        }
    }
    return 0;
}

static void write_pairs(const struct value *table, struct buf *out)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct value *item = &table->item[i];
        if (item->text)
            buf_printf(out, "%s%s%s\n", item->key,
                       item->glue == '='   ? "="
                       : item->glue == ':' ? ": "
                       : *item->text       ? " "
                                           : "",
                       item->text);
    }
    for (size_t i = 0; i < table->count; i++) {
        if (!table->item[i].text) {
            buf_printf(out, "[%s]\n", table->item[i].key);
            write_pairs(&table->item[i], out);
        }
    }
}

const struct syntax syntax_ini = {"ini", read_pairs, write_pairs, true};
