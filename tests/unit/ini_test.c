#include "unit.h"

#include "base/error.h"
#include "base/ini.h"

#include <string.h>

static int collect(const struct ini_line *line, void *data)
{
    if (line->key && strcmp(line->key, "bad") == 0)
        return fail(EINVAL, "refused");
    if (line->key)
        buf_printf(data, "%d[%s|%s]%s=%s;", line->number, line->section, line->label, line->key,
                   line->value);
    return 0;
}

static void check(const char *bytes, size_t size, const char *expected)
{
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf got = {0};
    buf_add(&text, bytes, size);
    buf_cut(&got, 0);
    assert_string_equal(ini_read(&text, "f", collect, &got) < 0 ? failure() : got.data, expected);
}

TEST(a_file_reads_the_same_however_it_was_saved)
{
    static const char *const forms[] = {
        "[a]\nmy-key=x y\nb=2\n",
        "\xef\xbb\xbf[a]\r\nmy-key = x y\r\nb = 2",
        "[a]\rmy-key=x y\rb=2\r",
        "[ A ] ; why\nMy_Key : x y # why\n\t  b = 2\xc2\xa0\n",
        "[a]\n  my-key = \"x y\" ; why\n    b = '2'\n# the end",
    };
    for (size_t i = 0; i < COUNT(forms); i++)
        check(forms[i], strlen(forms[i]), "2[a|]my-key=x y;3[a|]b=2;");
}

TEST(utf16_is_decoded_in_both_byte_orders)
{
    static const char little[] = "\xff\xfek\0=\0\xe9\0\x3d\xd8\x42\xde";
    static const char big[] = "\xfe\xff\0k\0=\0\xe9\xd8\x3d\xde\x42";
    check(little, sizeof little - 1, "1[|]k=é🙂;");
    check(big, sizeof big - 1, "1[|]k=é🙂;");
    check(big, sizeof big - 3, "f: this is not a text file (save it as UTF-8)");
}

TEST(long_values_and_section_names_stay_whole)
{
    AUTO_FREE char *text = xprintf("[d /%05000d]\nk = %05000d x = 1\n", 1, 2);
    AUTO_FREE char *expected = xprintf("2[d|/%05000d]k=%05000d x = 1;", 1, 2);
    check(text, strlen(text), expected);
}

TEST(comments_and_mistakes_are_told_from_values)
{
    static const char *const cases[][2] = {
        {"k = a#b;c", "1[|]k=a#b;c;"},
        {"k = \"a #b\"", "1[|]k=a #b;"},
        {"k = ; nothing", "1[|]k=;"},
        {"[d \"/a #]b\"]\nk=1", "2[d|/a #]b]k=1;"},
        {"\n\nbad = 1\nk", "f:3: refused"},
        {"k=1\n  more", "f:2: expected KEY = VALUE, [SECTION] or a comment"},
        {"k ;c = 1\nb=2", "f:1: expected KEY = VALUE, [SECTION] or a comment"},
        {"[a] k=1", "f:1: a section's line must end with ]"},
        {"k = \"a\" b", "f:1: a value that starts with a quote must end with one"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check(cases[i][0], strlen(cases[i][0]), cases[i][1]);
    check("a=1\0\nb=2", 8, "f: this is not a text file (save it as UTF-8)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(utf16_is_decoded_in_both_byte_orders),
        cmocka_unit_test(long_values_and_section_names_stay_whole),
        cmocka_unit_test(comments_and_mistakes_are_told_from_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
