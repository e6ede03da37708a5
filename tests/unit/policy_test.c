#include "scratch.h"

#include "base/path.h"
#include "policy/environment.h"
#include "survey/disk.h"
#include "survey/gitconfig.h"

#include <errno.h>
#include <string.h>

#define AUTO_LIST CLEANUP(strings_free) struct strings

static void assert_list(const struct strings *list, const char *expected)
{
    AUTO_BUF struct buf got = {0};
    buf_cut(&got, 0);
    for (size_t i = 0; i < list->count; i++)
        buf_printf(&got, "%s|", list->item[i]);
    assert_string_equal(got.data, expected);
}

TEST(only_listed_variables_pass_and_no_pattern_brings_the_users_home)
{
    char *const users[] = {"HOME=/h", "LC_A=1", "KEY=2", "KEYS=3", "LC_B=\x01", NULL};
    static const char *const cases[][2] = {{"LC_* KEY UNSET", "LC_A=1|KEY=2|"},
                                           {"KEY KEY=x", "KEY=x|"},
                                           {"KEY=x KEY", "KEY=2|"},
                                           {"KEY=x *", "KEY=x|LC_A=1|KEYS=3|"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_LIST rules = {0};
        AUTO_LIST got = {0};
        split_words(cases[i][0], &rules);
        environment_select(&rules, users, &got);
        assert_list(&got, cases[i][1]);
    }
}

TEST(git_config_is_read_as_git_reads_it)
{
    AUTO_LIST got = {0};
    gitconfig_parse("# x = 1\r\n[User]\r\n  Name = A \"B #\" \\\nC ; why\r\nflag\n"
                    "[includeIf \"gitdir:~/W/\"] path = w\n",
                    &got);
    assert_list(&got, "user.name=A B # C|user.flag=true|includeif.gitdir:~/W/.path=w|");
}

TEST(a_value_written_for_git_cannot_start_another_setting)
{
    const char *value = "a\"\\\n[core]\npager = x";
    AUTO_BUF struct buf text = {0};
    AUTO_LIST got = {0};
    buf_text(&text, "[user]\n");
    gitconfig_write(&text, "name", value);
    gitconfig_parse(text.data, &got);
    assert_int_equal(got.count, 1);
    assert_string_equal(gitconfig_get(&got, "user.name"), value);
}

TEST(finding_a_path_resolves_and_reports_its_symlinks)
{
    AUTO_SCRATCH struct scratch scratch = scratch_make();
    close(make_chain(scratch.fd, "d", 2));
    assert_int_equal(symlinkat("d/d", scratch.fd, "link"), 0);
    assert_int_equal(symlinkat("loop", scratch.fd, "loop"), 0);
    static const struct {
        const char *typed, *path;
        int error;
        size_t links;
    } cases[] = {{"d//./d/", "d/d", 0, 0},
                 {"link/..", "d", 0, 1},
                 {"link/x/y", "d/d/x/y", -ENOENT, 1},
                 {"loop", "loop", -ELOOP, 40}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_FOUND struct found found = disk_find(scratch.path, cases[i].typed);
        assert_string_equal(path_below(scratch.path, found.path), cases[i].path);
        assert_int_equal(found.error, cases[i].error);
        assert_int_equal(found.links.count, cases[i].links);
    }
}

TEST(a_path_past_path_max_is_found_and_a_fifo_is_not_read)
{
    AUTO_SCRATCH struct scratch scratch = scratch_make();
    AUTO_FREE char *name = xprintf("%0200d", 0);
    AUTO_CLOSE int deep = make_chain(scratch.fd, name, 30);
    assert_int_equal(mkfifoat(deep, "fifo", 0600), 0);
    AUTO_BUF struct buf path = {0};
    for (int i = 0; i < 30; i++)
        buf_printf(&path, "%s/", name);
    buf_text(&path, "fifo");
    AUTO_BUF struct buf text = {0};
    assert_true(disk_has(scratch.path, path.data));
    assert_int_equal(disk_read(scratch.path, path.data, 100, &text), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_listed_variables_pass_and_no_pattern_brings_the_users_home),
        cmocka_unit_test(git_config_is_read_as_git_reads_it),
        cmocka_unit_test(a_value_written_for_git_cannot_start_another_setting),
        cmocka_unit_test(finding_a_path_resolves_and_reports_its_symlinks),
        cmocka_unit_test(a_path_past_path_max_is_found_and_a_fifo_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
