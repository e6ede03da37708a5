/* inih splits long lines, cuts long section names and joins indented lines. So it is handed one
 * trimmed line at a time, up to the '=', while sections and values stay here at full length. */
#include "base/ini.h"

#include "base/error.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>

#define BLANKS " \t\f\v"

struct reader {
    char *rest;  /* the lines that are still to come */
    char *value; /* of the line that inih has now, until it passes on the key */
    struct ini_line line;
    int (*take)(const struct ini_line *line, void *data);
    void *data;
    int error;
};

void ini_add_character(struct buf *out, uint32_t code)
{
    static const unsigned char lead[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buf_printf(out, "%c", lead[more] | code >> 6 * more);
    while (more-- > 0)
        buf_printf(out, "%c", 0x80 | (code >> 6 * more & 0x3f));
}

/* Not by iconv, which would load modules into a setuid program. */
int ini_decode(const struct buf *text, struct buf *out)
{
    const unsigned char *bytes = (const unsigned char *)text->data;
    bool big = text->size >= 2 && bytes[0] == 0xfe && bytes[1] == 0xff;
    bool wide = big || (text->size >= 2 && bytes[0] == 0xff && bytes[1] == 0xfe);
    buf_cut(out, 0);
    if (!wide && text->size)
        buf_add(out, bytes, text->size);
    uint32_t high = 0;
    for (size_t i = 0; wide && i + 1 < text->size; i += 2) {
        uint32_t unit = (uint32_t)bytes[i + !big] << 8 | bytes[i + big];
        if (((unit & 0xfc00) == 0xdc00) != (high != 0))
            return -EILSEQ;
        if ((unit & 0xfc00) != 0xd800)
            ini_add_character(out, high ? 0x10000 + ((high & 0x3ff) << 10 | (unit & 0x3ff)) : unit);
        high = (unit & 0xfc00) == 0xd800 ? unit : 0;
    }
    return high || (wide && text->size % 2) || strlen(out->data) != out->size ? -EILSEQ : 0;
}

/* The length of the blank at `text`, or 0. Pasted text brings no-break spaces, and joined files
 * bring a BOM. */
static size_t blank_at(const char *text)
{
    if (*text == '\xc2')
        return text[1] == '\xa0' ? 2 : 0;
    if (*text == '\xef')
        return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return *text == ' ' || *text == '\t' || *text == '\f' || *text == '\v';
}

static char *skip_blanks(char *text)
{
    for (size_t length; (length = blank_at(text));)
        text += length;
    return text;
}

/* The next byte that can begin a blank, or the end. */
static char *skip_word(char *text)
{
    return text + strcspn(text, BLANKS "\xc2\xef");
}

static char *trim(char *text)
{
    char *start = skip_blanks(text), *end = start;
    for (char *at = start; *at; at = skip_blanks(at))
        end = at = skip_word(at + 1);
    *end = '\0';
    return start;
}

/* Whether only blanks or a comment follow. */
static bool is_over(char *text)
{
    return strchr(";#", *skip_blanks(text)) != NULL;
}

/* Takes off the quotes or the comment, in place. */
static int read_value(char *text, const char **ret)
{
    char *start = skip_blanks(text);
    if (*start == '"' || *start == '\'') {
        char *end = strchr(start + 1, *start);
        if (!end || !is_over(end + 1))
            return fail(EINVAL, "a value that starts with a quote must end with one");
        *end = '\0';
        *ret = start + 1;
        return 0;
    }
    char *end = text;
    while (*end && !(blank_at(end) && is_over(end)))
        end = blank_at(end) ? skip_blanks(end) : skip_word(end + 1);
    *end = '\0';
    *ret = trim(text);
    return 0;
}

static char *fold(char *name)
{
    for (char *at = name; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return name;
}

static int read_section(struct reader *reader, char *text)
{
    char *end = strchr(text, ']');
    while (end && !is_over(end + 1))
        end = strchr(end + 1, ']');
    if (!end)
        return fail(EINVAL, "a section's line must end with ]");
    *end = '\0';
    char *name = trim(text + 1), *label = name + strcspn(name, BLANKS);
    if (*label)
        *label++ = '\0';
    reader->line.section = fold(name);
    reader->line.label = label = trim(label);
    if (*label == '"' || *label == '\'')
        TRY(read_value(label, &reader->line.label));
    reader->line.key = NULL;
    reader->line.value = "";
    return reader->take(&reader->line, reader->data);
}

/* Writes what inih gets of a line to `out`, which is empty so far. */
static int read_line(struct reader *reader, char *text, char *out, size_t size)
{
    if (is_over(text))
        return 0;
    if (*text == '[')
        return read_section(reader, text);
    char *separator = text + strcspn(text, "=:");
    if (!*separator || separator == text)
        return fail(EINVAL, "expected KEY = VALUE, [SECTION] or a comment");
    *separator = '\0';
    const size_t length = strlen(trim(text));
    if (length > INI_KEY_LIMIT || length + sizeof "=" > size)
        return fail(EINVAL, "the key is longer than %d bytes", INI_KEY_LIMIT);
    reader->value = separator + 1;
    memcpy(mempcpy(out, text, length), "=", sizeof "=");
    return 0;
}

static char *next_line(char *out, int size, void *data)
{
    struct reader *reader = data;
    if (reader->error || reader->value || !*reader->rest)
        return NULL;
    char *text = reader->rest, *end = text + strcspn(text, "\r\n");
    reader->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = *out = '\0';
    reader->line.number++;
    reader->error = read_line(reader, skip_blanks(text), out, (size_t)size);
    return out;
}

static int take_key(void *data, const char *section, const char *key, const char *value)
{
    (void)section;
    (void)value;
    struct reader *reader = data;
    AUTO_FREE char *name = xstrdup(key);
    reader->line.key = fold(name);
    reader->error = read_value(TAKE_PTR(reader->value), &reader->line.value);
    if (!reader->error)
        reader->error = reader->take(&reader->line, reader->data);
    reader->line.key = NULL;
    return 1;
}

int ini_read(const struct buf *text, const char *name,
             int (*take)(const struct ini_line *line, void *data), void *data)
{
    AUTO_BUF struct buf copy = {0};
    if (text->size > INI_FILE_LIMIT)
        return fail(EFBIG, "%s: the file is larger than %d bytes", name, INI_FILE_LIMIT);
    if (ini_decode(text, &copy) < 0)
        return fail(EILSEQ, "%s: this is not a text file (save it as UTF-8)", name);
    struct reader reader = {copy.data, NULL, {.section = "", .label = ""}, take, data, 0};
    if (ini_parse_stream(next_line, &reader, take_key, &reader) != 0 || reader.value)
        reader.error = fail(EINVAL, "expected KEY = VALUE, [SECTION] or a comment");
    if (reader.error)
        return fail(reader.error, "%s:%d: %s", name, reader.line.number, failure());
    return 0;
}
