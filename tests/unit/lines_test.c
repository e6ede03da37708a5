#include "unit.h"

#include "base/buf.h"
#include "history/lines.h"

#include <string.h>

static unsigned seed = 1;

static void add_random(struct buf *text, int count, int kinds)
{
    for (int i = 0; i < count; i++)
        buf_printf(text, "%d\n", rand_r(&seed) % kinds);
}

/* Holds that the hunks turn one text into the other, and counts their lines. */
static size_t check(const struct lines *old, const struct lines *new, const struct hunks *hunks)
{
    size_t x = 0, y = 0, changed = 0;
    for (size_t i = 0; i <= hunks->count; i++) {
        const struct hunk hunk =
            i < hunks->count ? hunks->item[i] : (struct hunk){old->count, 0, new->count, 0};
        assert_true(hunk.old_start > x || i == 0 || i == hunks->count);
        for (; x < hunk.old_start; x++, y++)
            assert_true(y < new->count &&lines_equal(old->item[x], new->item[y]));
        assert_int_equal(x, hunk.old_start);
        assert_int_equal(y, hunk.new_start);
        x += hunk.old_count;
        y += hunk.new_count;
        changed += hunk.old_count + hunk.new_count;
    }
    return changed;
}

enum { LONGEST = 40 };

static size_t fewest_changes(const struct lines *old, const struct lines *new)
{
    size_t cost[LONGEST + 1][LONGEST + 1] = {0};
    for (size_t x = 0; x <= old->count; x++)
        for (size_t y = 0; y <= new->count; y++)
            if (!x || !y)
                cost[x][y] = x + y;
            else if (lines_equal(old->item[x - 1], new->item[y - 1]))
                cost[x][y] = cost[x - 1][y - 1];
            else
                cost[x][y] =
                    1 + (cost[x - 1][y] < cost[x][y - 1] ? cost[x - 1][y] : cost[x][y - 1]);
    return cost[old->count][new->count];
}

static void expect(const char *old_text, const char *new_text, struct hunk hunk)
{
    AUTO_LINES struct lines old = lines_split(old_text, strlen(old_text));
    AUTO_LINES struct lines new = lines_split(new_text, strlen(new_text));
    AUTO_HUNKS struct hunks hunks = lines_compare(&old, &new);
    assert_int_equal(hunks.count, 1);
    assert_memory_equal(hunks.item, &hunk, sizeof hunk);
}

TEST(line_ends_are_part_of_a_line)
{
    expect("a\r\nb\r\n", "a\r\nb\n", (struct hunk){1, 1, 1, 1});
    expect("a\nb", "a\nb\n", (struct hunk){1, 1, 1, 1});
    expect("", "a", (struct hunk){0, 0, 0, 1});
    expect("a\n}\n", "a\n}\nb\n}\n", (struct hunk){2, 0, 2, 2});
}

TEST(random_texts_get_the_fewest_changes)
{
    for (int round = 0; round < 5000; round++) {
        AUTO_BUF struct buf a = {0}, b = {0};
        add_random(&a, rand_r(&seed) % LONGEST, 1 + round % 12);
        add_random(&b, rand_r(&seed) % LONGEST, 1 + round % 11);
        AUTO_LINES struct lines old = lines_split(a.data, a.size);
        AUTO_LINES struct lines new = lines_split(b.data, b.size);
        AUTO_HUNKS struct hunks hunks = lines_compare(&old, &new);
        assert_false(hunks.coarse);
        assert_int_equal(check(&old, &new, &hunks), fewest_changes(&old, &new));
    }
}

TEST(past_the_bound_the_hunks_are_still_right)
{
    AUTO_BUF struct buf a = {0}, b = {0};
    add_random(&a, 6000, 50);
    add_random(&b, 5000, 50);
    AUTO_LINES struct lines old = lines_split(a.data, a.size), new = lines_split(b.data, b.size);
    AUTO_HUNKS struct hunks hunks = lines_compare(&old, &new);
    assert_true(hunks.coarse);
    assert_true(check(&old, &new, &hunks) < 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_ends_are_part_of_a_line),
        cmocka_unit_test(random_texts_get_the_fewest_changes),
        cmocka_unit_test(past_the_bound_the_hunks_are_still_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
