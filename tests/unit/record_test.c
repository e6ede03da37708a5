#include "unit.h"

#include "base/error.h"
#include "base/record.h"

#include <limits.h>
#include <string.h>

static int parse(const char *line, struct buf *storage, struct record *ret)
{
    buf_cut(storage, 0);
    buf_text(storage, line);
    return record_parse(storage->data, storage->size, false, ret);
}

TEST(the_stored_form_is_fixed)
{
    AUTO_BUF struct buf text = {0};
    record_add(&text, "key", "sssiu", "a b%\n\xff", "", NULL, -7, UINT_MAX);
    record_extend(&text, "l", INT64_MIN);
    assert_string_equal(text.data, "key a%20b%25%0a%ff % % -7 4294967295 -9223372036854775808\n");
    buf_cut(&text, 0);
    record_add(&text, "foobar", "");
    record_seal(&text);
    assert_string_equal(text.data, "foobar bf9cf968\n"); /* FNV-1a's published value */
}

TEST(every_byte_comes_back)
{
    char bytes[256];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)i;
    AUTO_BUF struct buf text = {0};
    record_add(&text, "key", "bl", bytes, sizeof bytes, INT64_MAX);
    struct record_reader reader = record_reader(&text, false);
    struct record record;
    const char *got;
    size_t size;
    int64_t number;
    assert_int_equal(record_next(&reader, &record), 1);
    assert_int_equal(record_get(&record, 0, "bl", &got, &size, &number), 0);
    assert_int_equal(size, sizeof bytes);
    assert_memory_equal(got, bytes, size);
    assert_true(number == INT64_MAX);
    assert_int_equal(record_next(&reader, &record), 0);
}

TEST(malformed_lines_are_refused)
{
    static const char *const lines[] = {"",     " k",    "k ",     "k  a",  "k %2",
                                        "k a%", "k %zz", "k a\tb", "k \xff"};
    AUTO_BUF struct buf storage = {0};
    struct record record;
    for (size_t i = 0; i < COUNT(lines); i++)
        assert_int_equal(parse(lines[i], &storage, &record), -EBADMSG);
}

TEST(a_field_must_fit_its_type)
{
    static const char *const cases[][2] = {
        {"k 2147483648", "i"}, {"k -1", "u"}, {"k 4294967296", "u"},          {"k 1x", "i"},
        {"k %", "i"},          {"k", "i"},    {"k 9223372036854775808", "l"}, {"k a%00b", "s"},
    };
    AUTO_BUF struct buf storage = {0};
    struct record record;
    int64_t room;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(parse(cases[i][0], &storage, &record), 0);
        assert_int_equal(record_get(&record, 0, cases[i][1], &room), -EBADMSG);
    }
}

TEST(fields_past_the_limit_are_ignored)
{
    AUTO_BUF struct buf text = {0};
    record_add(&text, "key", "");
    for (int i = 0; i < 2 * RECORD_FIELDS; i++)
        record_extend(&text, "i", i);
    struct record record;
    assert_int_equal(record_parse(text.data, text.size - 1, false, &record), 0);
    assert_int_equal(record.count, RECORD_FIELDS);
}

TEST(damage_to_any_byte_of_a_sealed_line_shows_and_spoils_no_other)
{
    for (size_t at = 0; at < strlen("first text 12345678"); at++) {
        AUTO_BUF struct buf text = {0};
        record_add(&text, "first", "s", "text");
        record_seal(&text);
        record_add(&text, "second", "");
        record_seal(&text);
        buf_text(&text, "\nunfinished");
        text.data[at] ^= 1;
        struct record_reader reader = record_reader(&text, true);
        struct record record;
        assert_int_equal(record_next(&reader, &record), -EBADMSG);
        assert_int_equal(record_next(&reader, &record), 1);
        assert_string_equal(record.key, "second");
        assert_int_equal(record_next(&reader, &record), -EBADMSG);
        assert_int_equal(reader.line, 4);
        assert_int_equal(record_next(&reader, &record), 0);
    }
}

static int read_header(const char *line)
{
    AUTO_BUF struct buf text = {0};
    buf_text(&text, line);
    struct record_reader reader = record_reader(&text, false);
    return record_header(&reader, "format", 2);
}

TEST(a_header_names_the_format_and_a_known_version)
{
    assert_int_equal(read_header("format 1\n"), 1);
    assert_int_equal(read_header("format 2 more\n"), 2);
    assert_int_equal(read_header(""), -EBADMSG);
    assert_int_equal(read_header("other 1\n"), -EBADMSG);
    assert_int_equal(read_header("format 0\n"), -EBADMSG);
    assert_int_equal(read_header("format 3\n"), -EPROTONOSUPPORT);
    assert_non_null(strstr(failure(), "upgrade"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_form_is_fixed),
        cmocka_unit_test(every_byte_comes_back),
        cmocka_unit_test(malformed_lines_are_refused),
        cmocka_unit_test(a_field_must_fit_its_type),
        cmocka_unit_test(fields_past_the_limit_are_ignored),
        cmocka_unit_test(damage_to_any_byte_of_a_sealed_line_shows_and_spoils_no_other),
        cmocka_unit_test(a_header_names_the_format_and_a_known_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
