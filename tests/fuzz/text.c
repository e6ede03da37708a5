/* Escaped text and JSON are valid UTF-8 with no control character, and escaping loses nothing. A
 * duration or a size that is accepted reads the same when it is written out plainly. */
#include "base/text.h"
#include "fuzz.h"
#include "terminal/output.h"

#include <locale.h>
#include <wchar.h>

/* By libc's decoder, not ours. */
static void check_is_text(const char *text)
{
    mbstate_t state = {0};
    wchar_t code;
    for (size_t length; (length = mbrtowc(&code, text, strlen(text) + 1, &state)); text += length)
        CHECK(length <= 4 && code >= ' ' && (code < 0x7f || code >= 0xa0) && code != 0x202e);
}

static void check_escape(const char *text)
{
    AUTO_FREE char *escaped = text_escape(text);
    check_is_text(escaped);
    for (const char *at = escaped; *at; at++) {
        char byte = *at;
        if (byte == '\\' && *++at == 'x') {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else if (byte == '\\') {
            byte = *at == 'n' ? '\n' : *at == 't' ? '\t' : *at;
        }
        CHECK(byte == *text++);
    }
    CHECK(!*text);
}

static void check_json(const char *text)
{
    AUTO_FREE char *json = NULL;
    size_t size;
    FILE *real = TAKE(stdout, open_memstream(&json, &size));
    json_open(NULL, '[');
    json_text(NULL, text);
    json_close(']');
    fclose(TAKE(stdout, real));
    json[size - 1] = '\0';
    check_is_text(json);
    const char *at = json + 2;
    while (*at && *at != '"')
        at += *at == '\\' ? 2 : 1;
    CHECK(strcmp(at, "\"]") == 0);
}

static void check_number(int (*parse)(const char *, int64_t *), const char *text, const char *unit)
{
    int64_t number, again;
    if (parse(text, &number) < 0)
        return;
    AUTO_FREE char *plain = xprintf("%jd%s", (intmax_t)number, unit);
    CHECK(number >= 0 && parse(plain, &again) == 0 && again == number);
}

static void fuzz(struct buf *input)
{
    CHECK(MB_CUR_MAX > 1 || setlocale(LC_CTYPE, "C.UTF-8"));
    check_escape(input->data);
    check_json(input->data);
    check_number(parse_count, input->data, "");
    check_number(parse_size, input->data, "");
    check_number(parse_duration, input->data, "s");
}
