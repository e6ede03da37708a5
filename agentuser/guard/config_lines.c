#include "guard/config_lines.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t"
#define KEY_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

void config_lines_free(struct config_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        free(lines->item[i].text);
        free(lines->item[i].key);
    }
    free(lines->item);
    map_clear(&lines->present);
}

static void add_lower(struct buf *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buf_printf(out, "%c", tolower((unsigned char)text[i]));
}

/* Takes [name] or [name "subsection"], alone on its line. */
static bool read_head(const char *at, struct buf *section)
{
    const size_t size = strspn(++at, KEY_LETTERS ".");
    buf_cut(section, 0);
    add_lower(section, at, size);
    at += size;
    if (strncmp(at, " \"", 2) == 0) {
        const size_t inner = strcspn(at + 2, "\"\\");
        if (at[2 + inner] != '"')
            return false;
        buf_printf(section, ".%.*s", (int)inner, at + 2);
        at += inner + 3;
    }
    return size && *at == ']' && strchr("#;", at[1 + strspn(at + 1, BLANKS)]);
}

static enum line_kind read_line(struct config_line *line, struct buf *section)
{
    const char *at = line->text + strspn(line->text, BLANKS);
    if (strchr("#;", *at))
        return LINE_IDLE;
    if (*at == '[') {
        line->head = read_head(at, section) ? line->text : NULL;
        return line->head ? LINE_IDLE : LINE_OPAQUE;
    }
    const size_t size = strspn(at, KEY_LETTERS);
    const char *rest = at + size + strspn(at + size, BLANKS);
    if (!line->head || !size || (*rest && *rest != '='))
        return LINE_OPAQUE;
    struct buf key = {0};
    buf_printf(&key, "%s.", section->data);
    add_lower(&key, at, size);
    line->key = key.data;
    line->value = *rest ? rest + 1 + strspn(rest + 1, BLANKS) : "true";
    return LINE_SETTING;
}

/* Whether a backslash joins two lines depends on quotes and comments, so both are opaque. */
bool config_lines_split(const struct buf *text, struct config_lines *ret)
{
    AUTO_BUF struct buf section = {0};
    const char *at = text->size ? text->data : "", *head = NULL;
    ret->present = MAP_OF(bool);
    if (strlen(at) != text->size)
        return false;
    at += strncmp(at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (bool joined = false; *at;) {
        const size_t whole = strcspn(at, "\n");
        const size_t size = whole - (whole && at[whole - 1] == '\r' && at[whole]);
        struct config_line line = {LINE_OPAQUE, xmemdup(at, size), .head = head};
        const bool joins = size && at[size - 1] == '\\';
        if (!joined && !joins)
            line.kind = read_line(&line, &section);
        if (line.kind == LINE_OPAQUE && strchr(line.text, '['))
            line.head = NULL;
        const char *name = line.key ? line.key : head ? head : "";
        const char *value = line.key ? line.value : line.text;
        line.identity = hash_bytes(hash_text(name), value, strlen(value));
        if (line.kind != LINE_IDLE)
            map_put(&ret->present, line.identity);
        *PUSH(ret->item, ret->count) = line;
        head = line.head;
        joined = joins;
        at += whole + (at[whole] == '\n');
    }
    return true;
}

bool config_lines_have(const struct config_lines *lines, const struct config_line *line)
{
    return map_get(&lines->present, line->identity) != NULL;
}
