#include "unit.h"

#include "base/text.h"
#include "terminal/options.h"

static void check(const char *line, const char *expected)
{
    static const struct option options[] = {
        {"all", no_argument, NULL, 'a'},
        {"yes", no_argument, NULL, 'y'},
        {"name", required_argument, NULL, OPTION_OWN},
        {0},
    };
    CLEANUP(strings_free) struct strings words = {0};
    AUTO_BUF struct buf got = {0};
    split_words(line, &words);
    struct option_reader reader = {.next = words.item, .options = options, .letters = "ay"};
    for (int code; (code = option_next(&reader)) != OPTION_END;) {
        if (reader.name)
            buf_printf(&got, "%s(%s)", reader.name, reader.value ? reader.value : "NULL");
        else
            buf_printf(&got, "%c[%s]", code == OPTION_UNKNOWN ? '?' : ' ', reader.word);
    }
    assert_string_equal(got.data, expected);
}

TEST(options_and_operands_come_in_the_order_typed)
{
    check("x -a -- --yes", " [x]all(NULL) [--]yes(NULL)");
    check("--name x y", "name(x) [y]");
    check("--name=a=b y", "name(a=b) [y]");
    check("--name= y", "name() [y]");
    check("--name --all", "name(--all)");
    check("--name=x --name", "name(x)name(NULL)");
}

TEST(an_option_that_is_not_spelled_in_full_is_unknown)
{
    check("--al --nam x --nam=x --nam", "?[--al]?[--nam] [x]?[--nam=x]?[--nam]");
    check("-ay -all - -: --all=1 --=x --alls", "?[-ay]?[-all]?[-]?[-:]?[--all=1]?[--=x]?[--alls]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_and_operands_come_in_the_order_typed),
        cmocka_unit_test(an_option_that_is_not_spelled_in_full_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
