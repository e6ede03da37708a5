/* TOML 1.0 and 1.1, for which Debian has no C library. It takes all that is valid, and lets a few
 * mistakes pass, such as a table that is named twice. */
#include "base/error.h"
#include "base/ini.h"
#include "settings/syntax.h"

#include <string.h>

#define DIGITS "0123456789"
#define BARE_KEY "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS "_-"

enum { KEY_LIMIT = 8192 }; /* in one table, where each is compared with all before it */

static bool take(const char **at, const char *word)
{
    const bool found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

static void skip_blanks(const char **at)
{
    *at += strspn(*at, " \t");
}

static void skip_lines(const char **at)
{
    while (*(*at += strspn(*at, " \t\r\n")) == '#')
        *at += strcspn(*at, "\n");
}

/* From behind the backslash. */
static bool read_escape(const char **at, struct buf *out)
{
    static const char letters[] = "btnfre\"\\", meanings[] = "\b\t\n\f\r\x1b\"\\";
    const char *letter = **at ? strchr(letters, **at) : NULL;
    if (letter) {
        buf_add(out, &meanings[letter - letters], 1);
        ++*at;
        return true;
    }
    const size_t count = take(at, "x") ? 2 : take(at, "u") ? 4 : take(at, "U") ? 8 : 0;
    char digits[9] = {0};
    memcpy(digits, *at, strnlen(*at, count));
    const unsigned long code = strtoul(digits, NULL, 16);
    if (!count || strspn(digits, DIGITS "abcdefABCDEF") != count || code > 0x10ffff)
        return false;
    *at += count;
    if (code)
        ini_add_character(out, (uint32_t)code);
    else
        buf_text(out, VALUE_NUL);
    return true;
}

static bool read_string(const char **at, struct buf *out)
{
    const char quote[] = {**at, '\0'};
    const bool tall = take(at, *quote == '"' ? "\"\"\"" : "'''");
    if (!tall)
        ++*at;
    else if (!take(at, "\n"))
        take(at, "\r\n");
    for (buf_cut(out, 0); **at && (tall || **at != '\n');) {
        const size_t quotes = strspn(*at, quote);
        if (quotes >= (tall ? 3 : 1)) {
            buf_add(out, *at, tall ? quotes - 3 : 0);
            *at += tall ? quotes : 1;
            return true;
        }
        if (*quote == '\'' || !take(at, "\\")) {
            *at += strncmp(*at, "\r\n", 2) == 0 && tall;
            buf_add(out, (*at)++, 1);
        } else if (tall && (*at)[strspn(*at, " \t\r")] == '\n') {
            *at += strspn(*at, " \t\r\n");
        } else if (!read_escape(at, out)) {
            return false;
        }
    }
    return false;
}

/* Follows a dotted key, and makes what is missing as empty tables. NULL for a mistake. */
static struct value *read_key(const char **at, struct value *value, int *depth)
{
    do {
        AUTO_BUF struct buf key = {0};
        skip_blanks(at);
        const size_t length = strspn(*at, BARE_KEY);
        buf_add(&key, *at, length);
        *at += length;
        if (!length && ((**at != '"' && **at != '\'') || !read_string(at, &key)))
            return NULL;
        if (value->kind == VALUE_LIST && value->count) {
            value = &value->item[value->count - 1];
            ++*depth;
        }
        if (value->kind != VALUE_TABLE || value->count >= KEY_LIMIT || ++*depth >= VALUE_DEPTH)
            return NULL;
        struct value *known = value_find(value, key.data);
        value = known ? known : value_add(value, key.data);
        skip_blanks(at);
    } while (take(at, "."));
    return value;
}

static bool read_bare(const char **at, struct value *ret)
{
    size_t length = strspn(*at, BARE_KEY "+.:");
    const char *after = *at + length;
    if (length == strlen("1979-05-27") && *after == ' ' && strspn(after + 1, DIGITS))
        length += 1 + strspn(after + 1, BARE_KEY "+.:");
    value_set(ret, VALUE_BARE, *at, length);
    *at += length;
    const char *word = ret->text + strspn(ret->text, "+-");
    return strspn(word, DIGITS) || !strcmp(word, "true") || !strcmp(word, "false") ||
           !strcmp(word, "inf") || !strcmp(word, "nan");
}

static bool read_pair(const char **at, struct value *table, int depth);

static bool read_value(const char **at, struct value *ret, int depth)
{
    if (**at == '"' || **at == '\'') {
        AUTO_BUF struct buf text = {0};
        const bool closed = read_string(at, &text);
        value_set(ret, VALUE_STRING, text.data, text.size);
        return closed;
    }
    const bool list = take(at, "[");
    if (!list && !take(at, "{"))
        return read_bare(at, ret);
    ret->kind = list ? VALUE_LIST : VALUE_TABLE;
    for (bool more = true;; more = take(at, ",")) {
        skip_lines(at);
        if (take(at, list ? "]" : "}"))
            return true;
        if (!more || depth + 1 >= VALUE_DEPTH ||
            !(list ? read_value(at, value_add(ret, NULL), depth + 1) : read_pair(at, ret, depth)))
            return false;
        skip_lines(at);
    }
}

static bool is_fresh(const struct value *value)
{
    return value->kind == VALUE_TABLE && !value->count;
}

static bool read_pair(const char **at, struct value *table, int depth)
{
    struct value *value = read_key(at, table, &depth);
    if (!value || !is_fresh(value) || !take(at, "="))
        return false;
    skip_blanks(at);
    return read_value(at, value, depth);
}

/* From behind the first bracket. */
static struct value *read_header(const char **at, struct value *top, int *depth)
{
    const bool list = take(at, "[");
    *depth = list;
    struct value *value = read_key(at, top, depth);
    if (!value || !take(at, list ? "]]" : "]"))
        return NULL;
    if (list && is_fresh(value))
        value->kind = VALUE_LIST;
    if (value->kind != (list ? VALUE_LIST : VALUE_TABLE))
        return NULL;
    return list ? value_add(value, NULL) : value;
}

static int read_toml(const char *text, struct value *ret)
{
    struct value *table = ret;
    const char *at = text;
    int depth = 0;
    for (bool good = true; good; good = good && strchr("#\r\n", *at)) {
        skip_lines(&at);
        if (!*at)
            return 0;
        good = take(&at, "[") ? (table = read_header(&at, ret, &depth)) != NULL
                              : read_pair(&at, table, depth);
        skip_blanks(&at);
    }
    size_t line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return fail(EINVAL, "line %zu is not TOML", line);
}

static void write_key(const char *key, struct buf *out)
{
    if (*key && !key[strspn(key, BARE_KEY)])
        buf_text(out, key);
    else
        value_quote(out, key);
}

static void write_inline(const struct value *value, struct buf *out)
{
    if (value->key) {
        write_key(value->key, out);
        buf_text(out, " = ");
    }
    if (value->kind == VALUE_STRING)
        value_quote(out, value->text);
    else
        buf_text(out, value->text ? value->text : value->kind == VALUE_LIST ? "[" : "{");
    for (size_t i = 0; i < value->count; i++) {
        buf_text(out, i ? ", " : "");
        write_inline(&value->item[i], out);
    }
    if (!value->text)
        buf_text(out, value->kind == VALUE_LIST ? "]" : "}");
}

static void write_table(const struct value *table, const char *path, struct buf *out)
{
    for (size_t i = 0; i < table->count; i++) {
        if (table->item[i].kind != VALUE_TABLE) {
            write_inline(&table->item[i], out);
            buf_text(out, "\n");
        }
    }
    for (size_t i = 0; i < table->count; i++) {
        if (table->item[i].kind != VALUE_TABLE)
            continue;
        AUTO_BUF struct buf inner = {0};
        buf_printf(&inner, "%s%s", path, *path ? "." : "");
        write_key(table->item[i].key, &inner);
        buf_printf(out, "\n[%s]\n", inner.data);
        write_table(&table->item[i], inner.data, out);
    }
}

static void write_toml(const struct value *table, struct buf *out)
{
    write_table(table, "", out);
}

const struct syntax syntax_toml = {"toml", read_toml, write_toml, false};
