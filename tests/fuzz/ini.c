/* An INI file reads the same with a BOM, CRLF and indentation, and no value spans lines. */
#include "base/ini.h"
#include "fuzz.h"

static int take(const struct ini_line *line, void *out)
{
    CHECK(line->number > 0 && (!line->key || !strchr(line->value, '\n')));
    record_add(out, "line", "ssssi", line->section, line->label, line->key,
               line->key ? line->value : "", line->number);
    return 0;
}

static bool is_plain(const struct buf *text)
{
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] != '\n' && (text->data[i] < ' ' || text->data[i] > '~'))
            return false;
    return true;
}

static void fuzz(struct buf *input)
{
    AUTO_BUF struct buf read = {0}, saved = {0}, read_again = {0};
    const int result = ini_read(input, "file", take, &read);
    CHECK(result == 0 || strstr(failure(), "file"));
    if (!is_plain(input))
        return;
    AUTO_LINES struct strings lines = lines_of(input);
    buf_text(&saved, "\xef\xbb\xbf");
    for (size_t i = 0; i < lines.count; i++)
        buf_printf(&saved, " \t%s\r\n", lines.item[i]);
    CHECK(ini_read(&saved, "file", take, &read_again) == result);
    CHECK(same_bytes(&read, &read_again));
}
