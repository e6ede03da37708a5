#include "base/text.h"

#include "base/error.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

size_t text_character(const char *text, size_t size, uint32_t *ret_code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *ret_code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    *ret_code = code;
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

char *text_escape(const char *text)
{
    struct buf out = {0};
    buf_cut(&out, 0);
    for (const char *end = text + strlen(text); text < end;) {
        uint32_t code;
        size_t length = text_character(text, (size_t)(end - text), &code);
        if (length && code != '\\' && !is_control(code)) {
            buf_add(&out, text, length);
            text += length;
            continue;
        }
        if (*text == '\\' || *text == '\n' || *text == '\t')
            buf_text(&out, *text == '\\' ? "\\\\" : *text == '\n' ? "\\n" : "\\t");
        else
            buf_printf(&out, "\\x%02x", (unsigned char)*text);
        text++;
    }
    return out.data;
}

int parse_bool(const char *text, bool *ret)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *ret = i % 2;
            return 0;
        }
    }
    return fail(EINVAL, "\"%s\" is neither yes nor no", text);
}

/* Reads digits, and the spaces after them. */
static bool take_number(const char **text, int64_t *ret)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    errno = 0;
    *ret = strtoll(*text, &end, 10);
    *text = end + strspn(end, " ");
    return errno == 0;
}

int parse_count(const char *text, int64_t *ret)
{
    const char *rest = text;
    if (!take_number(&rest, ret) || *rest)
        return fail(EINVAL, "\"%s\" is not a whole number", text);
    return 0;
}

int parse_duration(const char *text, int64_t *seconds)
{
    static const char units[] = "smhdw";
    static const int64_t worth[] = {1, 60, 3600, 86400, 604800};
    const int64_t longest = INT64_C(100) * 366 * 86400;
    const char *rest = text;
    int64_t total = 0, number;
    while (total <= longest && take_number(&rest, &number) && number <= longest && *rest) {
        const char *unit = strchr(units, tolower((unsigned char)*rest++));
        if (!unit)
            break;
        total += number * worth[unit - units];
        rest += strspn(rest, " ");
        if (!*rest && total > 0 && total <= longest) {
            *seconds = total;
            return 0;
        }
    }
    return fail(EINVAL,
                "\"%s\" is not a duration between 1s and 100 years (write 45s, 90m, "
                "1h30m or 7d)",
                text);
}

int parse_size(const char *text, int64_t *bytes)
{
    static const char units[] = "kmgt";
    const char *rest = text;
    int64_t number;
    if (take_number(&rest, &number)) {
        const char *unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : NULL;
        int shift = unit ? 10 * (int)(unit - units + 1) : 0;
        rest += unit != NULL;
        bool ended = !*rest || !strcasecmp(rest, "b") || (unit && !strcasecmp(rest, "ib"));
        if (ended && number <= INT64_MAX >> shift) {
            *bytes = number << shift;
            return 0;
        }
    }
    return fail(EINVAL, "\"%s\" is not a size (write 4096, 512K, 10M or 2G)", text);
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NANOSECONDS + now.tv_nsec;
}

int64_t time_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t time_steady(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void split_words(const char *list, struct strings *out)
{
    AUTO_FREE char *copy = xstrdup(list);
    for (char *at = copy; (at = strstr(at, "\xc2\xa0"));)
        memset(at, ' ', 2);
    char *rest = NULL;
    for (char *word = strtok_r(copy, ", \t", &rest); word; word = strtok_r(NULL, ", \t", &rest))
        strings_add(out, word);
}

int64_t time_of_files(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * NANOSECONDS + now.tv_nsec;
}
