#include "scratch.h"

#include "base/buf.h"
#include "base/error.h"
#include "base/path.h"

#include <limits.h>

static void assert_made(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

TEST(only_absolute_paths_without_detours_are_clean)
{
    static const char *const clean[] = {"/", "/a", "/a/b", "/...", "/.a/..b", "/a b/\n"};
    static const char *const unclean[] = {"", "a", "//", "/a/", "/a//b", "/.", "/a/..", "/../a"};
    for (size_t i = 0; i < COUNT(clean); i++)
        assert_true(path_is_clean(clean[i]));
    for (size_t i = 0; i < COUNT(unclean); i++)
        assert_false(path_is_clean(unclean[i]));
}

TEST(below_goes_by_whole_parts)
{
    assert_string_equal(path_below("/a", "/a/b/c"), "b/c");
    assert_string_equal(path_below("/a", "/a"), "");
    assert_string_equal(path_below("/", "/a"), "a");
    assert_string_equal(path_below("/", "/"), "");
    assert_null(path_below("/a", "/ab"));
    assert_null(path_below("/a/b", "/a"));
}

TEST(paths_join_and_split_at_the_root_too)
{
    assert_made(path_join("/a", "b"), "/a/b");
    assert_made(path_join("/", "b"), "/b");
    assert_made(path_join("/a", ""), "/a");
    assert_made(path_parent("/a/b"), "/a");
    assert_made(path_parent("/a"), "/");
    assert_made(path_parent("/"), "/");
    assert_string_equal(path_name("/a/b"), "b");
}

TEST(a_directory_sorts_directly_before_its_content)
{
    static const char *const order[] = {"/", "/a", "/a/z", "/a\x01", "/a b", "/a.c", "/a\xff"};
    for (size_t i = 0; i < COUNT(order); i++) {
        for (size_t j = 0; j < COUNT(order); j++) {
            int result = path_compare(order[i], order[j]);
            assert_int_equal(result < 0, i < j);
            assert_int_equal(result > 0, i > j);
        }
    }
}

static int try_open(int dirfd, const char *prefix, const char *name, int flags)
{
    AUTO_FREE char *path = path_join(prefix, name);
    AUTO_CLOSE int fd = path_open(dirfd, path, flags);
    return fd < 0 ? fd : 0;
}

static void check_opening_at(int depth)
{
    AUTO_SCRATCH struct scratch scratch = scratch_make();
    AUTO_CLOSE int bottom = make_chain(scratch.fd, "directory", depth);
    AUTO_BUF struct buf prefix = {0};
    for (int i = 0; i < depth; i++)
        buf_text(&prefix, "directory/");
    make_file(bottom, "file");
    assert_int_equal(symlinkat("file", bottom, "link"), 0);
    assert_int_equal(symlinkat(".", bottom, "here"), 0);
    assert_int_equal(try_open(scratch.fd, prefix.data, "file", O_RDONLY), 0);
    assert_int_equal(try_open(scratch.fd, prefix.data, "none", O_RDONLY), -ENOENT);
    assert_int_equal(try_open(scratch.fd, prefix.data, "link", O_RDONLY), -ELOOP);
    assert_int_equal(try_open(scratch.fd, prefix.data, "link", O_PATH), 0);
    assert_true(try_open(scratch.fd, prefix.data, "here/file", O_PATH) < 0);
}

TEST(opening_follows_no_symlink)
{
    check_opening_at(1);
}

TEST(opening_follows_no_symlink_past_path_max)
{
    check_opening_at(PATH_MAX / 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_absolute_paths_without_detours_are_clean),
        cmocka_unit_test(below_goes_by_whole_parts),
        cmocka_unit_test(paths_join_and_split_at_the_root_too),
        cmocka_unit_test(a_directory_sorts_directly_before_its_content),
        cmocka_unit_test(opening_follows_no_symlink),
        cmocka_unit_test(opening_follows_no_symlink_past_path_max),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
