#include "terminal/pasted_path.h"

#include "base/buf.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define SCHEME "file://"

static bool has_control(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)text[i] < ' ' || text[i] == '\177')
            return true;
    return false;
}

static void add_path(const char *text, size_t size, struct strings *out)
{
    if (!has_control(text, size) && (*text == '/' || strncmp(text, "~/", 2) == 0) &&
        !strings_has(out, text))
        strings_add(out, text);
}

static void add_reading(const char *text, struct strings *out)
{
    if (strncmp(text, SCHEME, strlen(SCHEME)) != 0) {
        add_path(text, strlen(text), out);
        return;
    }
    const char *at = text + strlen(SCHEME);
    at += strncmp(at, "localhost/", strlen("localhost/")) == 0 ? strlen("localhost") : 0;
    if (*at != '/')
        return;
    AUTO_BUF struct buf path = {0};
    for (; *at; at++) {
        char byte = *at;
        if (byte == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            byte = (char)strtoul((char[]){at[1], at[2], 0}, NULL, 16);
            at += 2;
        }
        buf_add(&path, &byte, 1);
    }
    add_path(path.data, path.size, out);
}

/* False unless a shell would take it for one word. Nothing is expanded. */
static bool unquote(const char *text, struct buf *out)
{
    char quote = 0;
    buf_text(out, "");
    for (const char *at = text; *at; at++) {
        if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote ^= *at;
            continue;
        }
        if (!quote && *at == ' ')
            return false;
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            at++;
        buf_add(out, at, 1);
    }
    return !quote;
}

static size_t count_blanks(const char *text, size_t size)
{
    size_t count = 0;
    while (count < size && text[count] && strchr(BLANKS, text[count]))
        count++;
    return count;
}

void pasted_path_readings(const char *text, size_t size, struct strings *out)
{
    const size_t start = count_blanks(text, size);
    while (size > start && count_blanks(text + size - 1, 1))
        size--;
    if (has_control(text + start, size - start))
        return;
    AUTO_FREE char *trimmed = xmemdup(text + start, size - start);
    AUTO_BUF struct buf word = {0};
    add_reading(trimmed, out);
    if (unquote(trimmed, &word))
        add_reading(word.data, out);
}

bool pasted_path_may_start(const char *text, size_t size)
{
    size_t at = count_blanks(text, size);
    at += at < size && (text[at] == '\'' || text[at] == '"');
    at += at < size && text[at] == '\\';
    /* One byte is a key. */
    return size > 1 && at < size &&
           (text[at] == '/' || text[at] == '~' ||
            (size - at >= strlen("file:") && memcmp(text + at, "file:", strlen("file:")) == 0));
}

char *pasted_path_quote(const char *path)
{
    struct buf quoted = {0};
    buf_text(&quoted, "");
    for (const char *at = path; *at; at++) {
        if (!(*at & 0x80) && !isalnum((unsigned char)*at) && !strchr("/._-+,:@%=", *at))
            buf_text(&quoted, "\\");
        buf_add(&quoted, at, 1);
    }
    return quoted.data;
}
