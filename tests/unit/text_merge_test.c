#include "unit.h"

#include "history/text_merge.h"

#include <string.h>

static struct buf text_of(const char *text)
{
    struct buf buf = {0};
    buf_text(&buf, text);
    return buf;
}

TEST(edits_merge_unless_they_touch_the_same_line)
{
    static const struct {
        const char *base, *ours, *theirs, *earlier, *merged; /* NULL for an overlap */
    } cases[] = {
        {"a\nb\n", "A\nb\n", "a\nB\n", "", "A\nB\n"},
        {"a\nb\n", "A\nb\n", "X\nb\n", "", NULL},
        {"a\nb\n", "A\nB\n", "A\nb\n", "", "A\nB\n"},
        {"a\nb\n", "A\nb\n", "b\n", "", NULL},
        {"a\nb\nc\nd\n", "d\n", "a\nc\nd\n", "", "d\n"},
        {"a\nb\nc\n", "c\n", "a\nx\nb\nc\n", "", NULL},
        {"a\nc\n", "a\nb\nc\n", "A\nC\n", "", "A\nb\nC\n"},
        {"a\nc\nd\n", "a\nb\nc\nd\n", "d\n", "", "b\nd\n"},
        {"a\nc\nd\n", "a\nb\nc\nd\n", "", "", NULL},
        {"a\nc\nd\n", "a\nb\nc\nd\n", "x\nd\n", "", NULL},
        {"a\n", "a\nb\n", "a\nc\n", "", "a\nb\nc\n"},
        {"a\n", "a\nb\n", "a\nc\n", "a\nc\nb", "a\nc\nb\n"},
        {"a\n", "a\nb\nc\n", "a\nb\nx\n", "", NULL},
        {"a\n}\n\nf\n}\n", "a\n}\n", "a\n}\n\ng\n}\n\nf\n}\n", "", "a\n}\n\ng\n}\n"},
        {"a\nb", "a", "a\nb\nc", "", "a\nc"},
        {"a\r\nb\r\n", "a\r\nb", "A\r\nb\r\n", "", "A\r\nb"},
        {"a\nb\n", "A\nb\n", "\357\273\277a\nb\n", "", "\357\273\277A\nb\n"},
        {"a\n", "", "a\n", "", ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_BUF struct buf base = text_of(cases[i].base), ours = text_of(cases[i].ours),
                            theirs = text_of(cases[i].theirs), earlier = text_of(cases[i].earlier),
                            out = {0};
        CLEANUP(overlaps_free) struct overlaps overlaps = {0};
        const bool merges = text_merge(&base, &ours, &theirs, &earlier, &out, &overlaps);
        assert_string_equal(merges ? out.data : "(overlap)",
                            cases[i].merged ? cases[i].merged : "(overlap)");
        assert_int_equal(overlaps.count, !merges);
    }
}

static void add_edited(const char *const *lines, int count, char who, unsigned *seed,
                       struct buf *out)
{
    buf_text(out, "");
    for (int i = 0; i < count; i++) {
        const int roll = rand_r(seed) % 12;
        if (roll < 2)
            buf_printf(out, "%c%d\n%s", who, i, rand_r(seed) % 2 ? "}\n" : "");
        if (roll != 1 && roll != 2)
            buf_text(out, lines[i]);
    }
}

/* Among lines that repeat, a diff can tell an edit in several ways. None may cost a new line. */
TEST(a_merge_has_each_added_line_once)
{
    static const char *const kinds[] = {"\n", "}\n", "x\n", "y\n", "z\n"};
    unsigned seed = 1, merged = 0;
    for (int round = 0; round < 5000; round++) {
        AUTO_BUF struct buf base = {0}, ours = {0}, theirs = {0}, out = {0};
        CLEANUP(overlaps_free) struct overlaps overlaps = {0};
        const char *lines[10];
        for (size_t i = 0; i < COUNT(lines); i++)
            buf_text(&base, lines[i] = kinds[(size_t)rand_r(&seed) % COUNT(kinds)]);
        add_edited(lines, COUNT(lines), 'o', &seed, &ours);
        add_edited(lines, COUNT(lines), 't', &seed, &theirs);
        if (!text_merge(&base, &ours, &theirs, &base, &out, &overlaps))
            continue;
        merged++;
        for (size_t i = 0; i < 2 * COUNT(lines); i++) {
            const char line[] = {"ot"[i % 2], (char)('0' + i / 2), '\n', '\0'};
            const char *found = strstr(out.data, line);
            assert_int_equal(!found, !strstr(i % 2 ? theirs.data : ours.data, line));
            assert_true(!found || !strstr(found + 1, line));
        }
    }
    assert_in_range(merged, 1000, 4900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_merge_unless_they_touch_the_same_line),
        cmocka_unit_test(a_merge_has_each_added_line_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
