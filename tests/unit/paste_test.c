#include "unit.h"

#include "terminal/copying.h"
#include "terminal/gesture.h"
#include "terminal/pasted_path.h"

#include <string.h>

static int kind_of(const char *keys)
{
    return gesture_find(&(struct gesture_reader){0}, keys, strlen(keys)).kind;
}

TEST(keys_and_pastes_are_found)
{
    assert_int_equal(kind_of("/a/\xe2\x80\x9d.png"), GESTURE_TEXT);
    assert_int_equal(kind_of("\033[<35;1;1M\033[200~/a\033[201~\r"), GESTURE_PASTE);
    assert_int_equal(kind_of("\033[200~/a"), GESTURE_UNFINISHED);
    assert_int_equal(kind_of("\026"), GESTURE_IMAGE_KEY);
    assert_int_equal(kind_of("\033[118;133:1u"), GESTURE_IMAGE_KEY);
    assert_int_equal(kind_of("\033[27;5;118~"), GESTURE_IMAGE_KEY);
    assert_int_equal(kind_of("\033[118;5:3u"), GESTURE_NONE);
    assert_int_equal(kind_of("\033[118;6u"), GESTURE_NONE);
    assert_int_equal(kind_of("a\026"), GESTURE_NONE);
    assert_int_equal(kind_of("\033[200~\026\033[201~"), GESTURE_PASTE);
}

TEST(no_piece_of_an_answer_counts)
{
    static const char *const answers[] = {"\033]l/a/b\033\\", "\033]L\026\a",
                                          "\033P0$r\a/a/b\033\\", "\x9dl/a/b\x9c",
                                          "\033_G\033[200~/a\033[201~\033\\"};
    for (size_t i = 0; i < COUNT(answers); i++) {
        const size_t size = strlen(answers[i]);
        for (size_t first = 0; first < size; first++)
            for (size_t second = first; second < size; second++) {
                struct gesture_reader reader = {0};
                const size_t cuts[] = {0, first, second, size};
                for (size_t j = 0; j < 3; j++)
                    assert_int_equal(
                        gesture_find(&reader, answers[i] + cuts[j], cuts[j + 1] - cuts[j]).kind,
                        GESTURE_NONE);
                assert_int_equal(gesture_find(&reader, "/a", 2).kind, GESTURE_TEXT);
            }
    }
    assert_int_equal(kind_of("\xc2\x9dl/a/b\xc2\x9c"), GESTURE_NONE);
}

static bool stands_for(const char *text, const char *path)
{
    CLEANUP(strings_free) struct strings readings = {0};
    pasted_path_readings(text, strlen(text), &readings);
    return path ? strings_has(&readings, path) : !readings.count;
}

TEST(text_is_read_as_one_path)
{
    AUTO_FREE char *quoted = pasted_path_quote("/it's a \"$x\\");
    assert_true(stands_for(quoted, "/it's a \"$x\\"));
    assert_true(stands_for("\"/a \\$b\\c\"", "/a $b\\c"));
    assert_true(stands_for("'file://localhost/%C3%a9%'\r\n", "/\xc3\xa9%"));
    static const char *const others[] = {"",
                                         " ",
                                         "a/b",
                                         "'/a' '/b'",
                                         "/a\n/b",
                                         "'/a",
                                         "~root/a",
                                         "file://elsewhere/a",
                                         "file:///a%00b",
                                         "file:///a%0a"};
    for (size_t i = 0; i < COUNT(others); i++)
        assert_true(stands_for(others[i], NULL));
}

static bool copies(const char *output)
{
    struct copying copying = {0};
    for (; *output; output++)
        copying_follow(&copying, output, 1);
    return copying.seen;
}

TEST(setting_the_clipboard_is_noticed)
{
    static const char *const yes[] = {"\033]52;c;YQ==\a",
                                      "\033]05\n2;;YQ==\a",
                                      "\23552;p;?YQ==\234",
                                      "\033]5522;type=write",
                                      "\033]1337;Copy=:YQ==\a",
                                      "\033Ptmux;\033\033]52;c;YQ==\a\033\\",
                                      "\033]52;c;?\a\033]52;c;YQ==\a"};
    for (size_t i = 0; i < COUNT(yes); i++)
        assert_true(copies(yes[i]));
    assert_false(copies("a[1]; \033]52;c;?\a\033]0;52;x\a\033]1337;Capabilities\033\\"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_and_pastes_are_found),
        cmocka_unit_test(no_piece_of_an_answer_counts),
        cmocka_unit_test(text_is_read_as_one_path),
        cmocka_unit_test(setting_the_clipboard_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
