#include "unit.h"

#include "base/buf.h"
#include "policy/wildcard.h"

#include <fnmatch.h>
#include <string.h>

static bool matches(const char *top, const char *pattern, bool any_depth, const char *path)
{
    CLEANUP(wildcard_free) struct wildcard wildcard = wildcard_make(top, pattern, any_depth);
    return wildcard_matches(&wildcard, path, strlen(path));
}

TEST(a_pattern_holds_below_its_top_alone)
{
    assert_true(matches("/p", "*.pem", true, "/p/a/b/.pem"));
    assert_true(matches("/", "c/k", true, "/p/c/k"));
    assert_true(matches("/p[1]", "./a//*/", false, "/p[1]/a/b"));
    assert_true(matches("/p", "[id]/k", true, "/p/[id]/k"));
    assert_false(matches("/p", "*.pem", true, "/pp/a.pem"));
    assert_false(matches("/p", "*.pem", false, "/p/a/b.pem"));
    assert_false(matches("/p/c", "c/k", true, "/p/c/k"));
    assert_false(matches("/p", "a/**", false, "/p/a"));
    assert_false(matches("/p", "a*a", false, "/p/a"));
}

/* NOLINTNEXTLINE(misc-no-recursion): the plainest way to say it */
static bool slowly(const char *const *parts, size_t count, const char *const *names, size_t depth)
{
    if (!count || !depth)
        return !count && !depth;
    if (strcmp(*parts, "**") != 0)
        return fnmatch(*parts, *names, 0) == 0 &&
               slowly(parts + 1, count - 1, names + 1, depth - 1);
    return slowly(parts + 1, count - 1, names, depth) ||
           slowly(parts, count, names + 1, depth - 1) || (count == 1 && depth == 1);
}

static size_t draw(const char *const *from, size_t choices, const char **ret, struct buf *text)
{
    const size_t count = 1 + (size_t)random() % 5;
    for (size_t i = 0; i < count; i++)
        buf_printf(text, "/%s", ret[i] = from[(size_t)random() % choices]);
    return count;
}

TEST(random_patterns_match_as_their_definition_says)
{
    static const char *const all_parts[] = {"**", "**", "*", "a", "b", "a*", "*b", "?b", "[ab]"};
    static const char *const all_names[] = {"a", "b", "ab", "t"};
    srandom(1);
    for (int round = 0; round < 20000; round++) {
        const char *parts[5], *names[5];
        AUTO_BUF struct buf pattern = {0}, path = {0};
        buf_text(&path, "/a");
        const size_t count = draw(all_parts, COUNT(all_parts), parts, &pattern);
        const size_t depth = draw(all_names, COUNT(all_names), names, &path);
        const bool differs =
            matches("/a", pattern.data, false, path.data) != slowly(parts, count, names, depth);
        if (differs)
            print_error("%s against %s\n", pattern.data, path.data);
        assert_false(differs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pattern_holds_below_its_top_alone),
        cmocka_unit_test(random_patterns_match_as_their_definition_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
