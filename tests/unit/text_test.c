#include "unit.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

enum { BAD = -1 };
struct example {
    const char *text;
    int64_t value;
};

static void check(int (*parse)(const char *, int64_t *), const struct example *examples)
{
    for (const struct example *example = examples; example->text; example++) {
        int64_t value = BAD;
        if (parse(example->text, &value) < 0) {
            value = BAD;
            assert_non_null(strstr(failure(), example->text));
        }
        assert_int_equal(value, example->value);
    }
}

TEST(escaping_leaves_text_and_disarms_the_rest)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"plain é 語 🙂", "plain é 語 🙂"},
        {"a\nb\tc\\", "a\\nb\\tc\\\\"},
        {"\x1b[2J\r\x7f", "\\x1b[2J\\x0d\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},                   /* a C1 control */
        {"\xe2\x80\x8f", "\\xe2\\x80\\x8f"},          /* right-to-left mark */
        {"\xc0\xaf", "\\xc0\\xaf"},                   /* overlong */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* a surrogate */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past the last character */
        {"\xe8\xaa", "\\xe8\\xaa"},                   /* cut short */
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_FREE char *escaped = text_escape(cases[i][0]);
        assert_string_equal(escaped, cases[i][1]);
    }
}

static int parse_bool_as_number(const char *text, int64_t *ret)
{
    bool value;
    TRY(parse_bool(text, &value));
    *ret = value;
    return 0;
}

TEST(yes_and_no_have_several_spellings)
{
    static const struct example examples[] = {{"yes", 1}, {"TRUE", 1},  {"On", 1},  {"1", 1},
                                              {"no", 0},  {"False", 0}, {"off", 0}, {"0", 0},
                                              {"", BAD},  {"y", BAD},   {0}};
    check(parse_bool_as_number, examples);
}

TEST(a_count_is_a_whole_number_that_fits)
{
    static const struct example examples[] = {
        {"0", 0}, {"010", 10}, {"-2", BAD}, {"1.5", BAD}, {"", BAD}, {"9223372036854775808", BAD},
        {0}};
    check(parse_count, examples);
}

TEST(a_duration_has_units_and_is_above_zero)
{
    static const struct example examples[] = {
        {"45s", 45},        {"90M", 5400},  {"1h30m", 5400},
        {"1 h 30 m", 5400}, {"7d", 604800}, {"2w", 1209600},
        {"90", BAD},        {"0s", BAD},    {"1h30", BAD},
        {"-1h", BAD},       {"1y", BAD},    {"9223372036854775807w", BAD},
        {"9999w", BAD},     {"", BAD},      {0}};
    check(parse_duration, examples);
}

TEST(a_size_counts_in_powers_of_two)
{
    static const struct example examples[] = {{"4096", 4096},
                                              {"512k", 512 << 10},
                                              {"10 MB", 10 << 20},
                                              {"1GiB", 1 << 30},
                                              {"1T", INT64_C(1) << 40},
                                              {"8388608T", BAD},
                                              {"1iB", BAD},
                                              {"1.5G", BAD},
                                              {"G", BAD},
                                              {0}};
    check(parse_size, examples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escaping_leaves_text_and_disarms_the_rest),
        cmocka_unit_test(yes_and_no_have_several_spellings),
        cmocka_unit_test(a_count_is_a_whole_number_that_fits),
        cmocka_unit_test(a_duration_has_units_and_is_above_zero),
        cmocka_unit_test(a_size_counts_in_powers_of_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
