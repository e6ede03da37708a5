#include "base/record.h"

#include "base/error.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

static const char digits[] = "0123456789abcdef";
enum { SEAL_SIZE = 9 }; /* a space and eight digits */

static void add_bytes(struct buf *out, const unsigned char *bytes, size_t size)
{
    char *end = buf_reserve(out, 3 * size + 2);
    *end++ = ' ';
    if (size == 0)
        *end++ = '%';
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] > ' ' && bytes[i] <= '~' && bytes[i] != '%') {
            *end++ = (char)bytes[i];
        } else {
            *end++ = '%';
            *end++ = digits[bytes[i] >> 4];
            *end++ = digits[bytes[i] & 15];
        }
    }
    out->size = (size_t)(end - out->data);
}

/* By hand, since the agent waits while the warden writes a dozen of these. */
static void add_number(struct buf *out, int64_t number)
{
    char text[24];
    char *start = text + sizeof text;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--start = digits[rest % 10];
    while (rest /= 10);
    if (number < 0)
        *--start = '-';
    *--start = ' ';
    buf_add(out, start, (size_t)(text + sizeof text - start));
}

static void add_fields(struct buf *out, const char *types, va_list *values)
{
    for (; *types; types++) {
        if (*types == 's') {
            const char *text = va_arg(*values, const char *);
            add_bytes(out, (const unsigned char *)text, text ? strlen(text) : 0);
        } else if (*types == 'b') {
            const void *bytes = va_arg(*values, const void *);
            add_bytes(out, bytes, va_arg(*values, size_t));
        } else if (*types == 'l') {
            add_number(out, va_arg(*values, int64_t));
        } else {
            int number = va_arg(*values, int);
            add_number(out, *types == 'u' ? (int64_t)(unsigned)number : number);
        }
    }
    buf_add(out, "\n", 1);
}

void record_add(struct buf *out, const char *key, const char *types, ...)
{
    buf_text(out, key);
    va_list values;
    va_start(values, types);
    add_fields(out, types, &values);
    va_end(values);
}

void record_extend(struct buf *out, const char *types, ...)
{
    out->size--;
    va_list values;
    va_start(values, types);
    add_fields(out, types, &values);
    va_end(values);
}

/* FNV-1a, as a space and eight digits. It finds damage, not forgery. */
static void make_seal(const char *line, size_t size, char ret[SEAL_SIZE])
{
    uint32_t sum = 2166136261U;
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ (unsigned char)line[i]) * 16777619U;
    ret[0] = ' ';
    for (int i = SEAL_SIZE - 1; i > 0; i--, sum >>= 4)
        ret[i] = digits[sum & 15];
}

void record_seal(struct buf *out)
{
    out->size--;
    const char *previous = memrchr(out->data, '\n', out->size);
    const char *line = previous ? previous + 1 : out->data;
    char seal[SEAL_SIZE + 1] = {[SEAL_SIZE] = '\n'};
    make_seal(line, (size_t)(out->data + out->size - line), seal);
    buf_add(out, seal, sizeof seal);
}

static int hex_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

static int decode(char *word, size_t size, size_t *ret_size)
{
    size_t length = 0;
    bool empty = size == 1 && word[0] == '%';
    while (length < size && word[length] > '%' && word[length] <= '~')
        length++;
    for (size_t i = length; i < size && !empty; i++) {
        if (word[i] <= ' ' || word[i] > '~')
            return -EBADMSG;
        if (word[i] != '%') {
            word[length++] = word[i];
            continue;
        }
        if (size - i < 3 || hex_value(word[i + 1]) < 0 || hex_value(word[i + 2]) < 0)
            return -EBADMSG;
        word[length++] = (char)(hex_value(word[i + 1]) * 16 + hex_value(word[i + 2]));
        i += 2;
    }
    word[length] = '\0';
    *ret_size = length;
    return size ? 0 : -EBADMSG;
}

int record_parse(char *line, size_t size, bool sealed, struct record *ret)
{
    ret->key = "";
    ret->count = 0;
    if (sealed) {
        char seal[SEAL_SIZE];
        if (size <= SEAL_SIZE)
            return -EBADMSG;
        size -= SEAL_SIZE;
        make_seal(line, size, seal);
        if (memcmp(line + size, seal, SEAL_SIZE) != 0)
            return -EBADMSG;
    }
    for (char *word = line, *end = line + size; word <= end;) {
        char *space = memchr(word, ' ', (size_t)(end - word));
        char *stop = space ? space : end;
        size_t length;
        TRY(decode(word, (size_t)(stop - word), &length));
        if (word == line) {
            ret->key = word;
        } else if (ret->count < RECORD_FIELDS) {
            ret->field[ret->count] = word;
            ret->size[ret->count++] = length;
        }
        word = stop + 1;
    }
    return 0;
}

bool record_is(const struct record *record, const char *key)
{
    return strcmp(record->key, key) == 0;
}

/* By hand, since the user waits while a long journal is read. */
static int parse_number(const char *field, size_t size, int64_t *ret)
{
    enum { MOST_DIGITS = 19 }; /* So many cannot overflow the sum. */
    const bool negative = *field == '-';
    uint64_t sum = 0;
    if (size == negative || size - negative > MOST_DIGITS)
        return -EBADMSG;
    for (size_t i = negative; i < size; i++) {
        const unsigned digit = (unsigned)field[i] - '0';
        if (digit > 9)
            return -EBADMSG;
        sum = sum * 10 + digit;
    }
    *ret = (int64_t)(negative ? -sum : sum);
    return sum > (uint64_t)INT64_MAX + negative ? -EBADMSG : 0;
}

static int get_field(const char *field, size_t size, char type, va_list *values)
{
    if (type == 'b') {
        *va_arg(*values, const char **) = field;
        *va_arg(*values, size_t *) = size;
        return 0;
    }
    if (type == 's') {
        *va_arg(*values, const char **) = field;
        return strlen(field) == size ? 0 : -EBADMSG;
    }
    int64_t number;
    TRY(parse_number(field, size, &number));
    if (type == 'l')
        *va_arg(*values, int64_t *) = number;
    else if (type == 'u' && number >= 0 && number <= UINT_MAX)
        *va_arg(*values, unsigned *) = (unsigned)number;
    else if (type == 'i' && number >= INT_MIN && number <= INT_MAX)
        *va_arg(*values, int *) = (int)number;
    else
        return -EBADMSG;
    return 0;
}

int record_get(const struct record *record, size_t first, const char *types, ...)
{
    int result = first + strlen(types) <= record->count ? 0 : -EBADMSG;
    va_list values;
    va_start(values, types);
    for (size_t i = first; result == 0 && *types; i++, types++)
        result = get_field(record->field[i], record->size[i], *types, &values);
    va_end(values);
    return result;
}

struct record_reader record_reader(struct buf *text, bool sealed)
{
    char *end = buf_reserve(text, 0);
    return (struct record_reader){.next = text->data, .end = end, .sealed = sealed};
}

int record_next(struct record_reader *reader, struct record *ret)
{
    while (reader->next < reader->end) {
        char *line = reader->next;
        char *newline = memchr(line, '\n', (size_t)(reader->end - line));
        reader->line++;
        reader->next = newline ? newline + 1 : reader->end;
        if (!newline)
            return -EBADMSG;
        if (newline == line)
            continue;
        TRY(record_parse(line, (size_t)(newline - line), reader->sealed, ret));
        return 1;
    }
    return 0;
}

int record_header(struct record_reader *reader, const char *format, int newest)
{
    struct record header;
    int version = 0;
    if (record_next(reader, &header) <= 0 || !record_is(&header, format) ||
        record_get(&header, 0, "i", &version) < 0 || version < 1)
        return fail(EBADMSG, "it does not begin with \"%s\" and a version", format);
    if (version > newest)
        return fail(EPROTONOSUPPORT,
                    "it is %s version %d, and this release reads up to %d "
                    "(upgrade agentuser)",
                    format, version, newest);
    return version;
}
