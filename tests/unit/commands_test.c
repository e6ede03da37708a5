#include "unit.h"

#include "policy/commands.h"

#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})

TEST(patterns_match_word_by_word)
{
    assert_true(commands_match("git push origin *", WORDS("git", "push", "origin", "a/b")));
    assert_true(commands_match("x  a*c*\t...", WORDS("x", "abcbc", "1", "2")));
    assert_true(commands_match("x ...", WORDS("x")));
    assert_false(commands_match("x *", WORDS("x")));
    assert_false(commands_match("x *", WORDS("x", "a", "b")));
    assert_false(commands_match("x a*c", WORDS("x", "acb")));
    assert_false(commands_match("x a b", WORDS("x", "a b")));
}

TEST(wildcards_match_no_option_and_no_control_character)
{
    assert_true(commands_match("x -f *", WORDS("x", "-f", "a-b")));
    assert_false(commands_match("x *", WORDS("x", "-f")));
    assert_false(commands_match("x *f", WORDS("x", "-f")));
    assert_false(commands_match("x ...", WORDS("x", "a", "--b")));
    assert_false(commands_match("x *", WORDS("x", "a\nb")));
    assert_false(commands_match("x ...", WORDS("x", "\xc2\x9b")));
}

TEST(options_of_a_set_come_in_any_order_from_its_place_on)
{
    const char *pattern = "x y [-q|--base=*|-b=...|--body=...] {-f|--force} *";
    assert_int_equal(commands_check_pattern(pattern), 0);
    assert_true(commands_match(pattern, WORDS("x", "y", "-f", "a")));
    assert_true(commands_match(pattern, WORDS("x", "y", "--base=m", "a", "--force", "-q")));
    assert_true(commands_match(pattern, WORDS("x", "y", "-b", "- 1\n- 2", "-f", "a")));
    assert_false(commands_match(pattern, WORDS("x", "y", "a")));
    assert_false(commands_match(pattern, WORDS("x", "y", "--body", "-f", "a")));
    assert_false(commands_match(pattern, WORDS("x", "-q", "y", "-f", "a")));
    assert_false(commands_match(pattern, WORDS("x", "y", "-f", "a", "--body")));
    assert_false(commands_match(pattern, WORDS("x", "y", "-f", "a", "--body-file=z")));
    assert_false(commands_match(pattern, WORDS("x", "y", "-f", "a", "--base", "-z")));
    assert_false(commands_match(pattern, WORDS("x", "y", "-qf", "a")));
    AUTO_FREE char *quoted = commands_quote(WORDS("x", "[-q]"));
    assert_false(commands_match(quoted, WORDS("x", "-q")));
    assert_true(commands_check_pattern("x [-q|a]") < 0);
    assert_true(commands_check_pattern("x [--|-q]") < 0);
    assert_true(commands_check_pattern("git push [-q|--exec=*]") < 0);
}

TEST(an_allowed_option_is_no_way_around_a_stricter_line)
{
    AUTO_TERMS struct terms terms = {0};
    terms_add(&terms, "commands", "deny", "x main", "");
    terms_add(&terms, "commands", "deny", "x -f old", "");
    terms_add(&terms, "commands", "allow", "x [-u] {-f} *", "");
    assert_ptr_equal(commands_find(&terms, WORDS("x", "-u", "-f", "main")), &terms.item[0]);
    assert_ptr_equal(commands_find(&terms, WORDS("x", "-u", "-f", "old")), &terms.item[1]);
    assert_ptr_equal(commands_find(&terms, WORDS("x", "-u", "-f", "new")), &terms.item[2]);
}

TEST(a_quoted_command_matches_only_itself)
{
    AUTO_FREE char *text = commands_quote(WORDS("x", "*", "it's a", "", "..."));
    assert_string_equal(text, "x '*' 'it''s a' '' '...'");
    assert_true(commands_match(text, WORDS("x", "*", "it's a", "", "...")));
    assert_false(commands_match(text, WORDS("x", "a", "it's a", "", "...")));
    assert_false(commands_match(text, WORDS("x", "*", "it's a", "", "a")));
}

TEST(unsound_patterns_are_refused)
{
    assert_true(commands_check_pattern("x 'a\tb'") < 0); /* it could never match */
    static const char *const bad[] = {"",
                                      "/bin/x",
                                      "* a",
                                      "x ... a",
                                      "x --a=*",
                                      "x 'a",
                                      "x \"a\"",
                                      "git",
                                      "git *",
                                      "git status",
                                      "git -c a=b push",
                                      "git fetch --upload-pack=x",
                                      "git push '-f --force'",
                                      "git fetch origin a:b"};
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_true(commands_check_pattern(bad[i]) < 0);
    assert_int_equal(commands_check_pattern("git push --force-with-lease=a origin ..."), 0);
}

TEST(the_strictest_line_wins)
{
    AUTO_TERMS struct terms terms = {0};
    terms_add(&terms, "commands", "deny", "x ab", "");
    terms_add(&terms, "commands", "ask", "x a*", "");
    terms_add(&terms, "commands", "allow", "x *", "");
    assert_ptr_equal(commands_find(&terms, WORDS("x", "ab")), &terms.item[0]);
    assert_ptr_equal(commands_find(&terms, WORDS("x", "ac")), &terms.item[1]);
    assert_ptr_equal(commands_find(&terms, WORDS("x", "b")), &terms.item[2]);
    assert_null(commands_find(&terms, WORDS("y")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_match_word_by_word),
        cmocka_unit_test(wildcards_match_no_option_and_no_control_character),
        cmocka_unit_test(options_of_a_set_come_in_any_order_from_its_place_on),
        cmocka_unit_test(an_allowed_option_is_no_way_around_a_stricter_line),
        cmocka_unit_test(a_quoted_command_matches_only_itself),
        cmocka_unit_test(unsound_patterns_are_refused),
        cmocka_unit_test(the_strictest_line_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
