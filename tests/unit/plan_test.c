#include "unit.h"

#include "base/error.h"
#include "format/plan.h"

#include <string.h>

#define UUID "01234567-89ab-cdef-0123-456789abcdef"
#define START "agentuser-plan 1\ncontext " UUID " /store %\n"

static int read_text(const char *text)
{
    AUTO_BUF struct buf copy = {0};
    AUTO_PLAN struct plan plan = {0};
    buf_text(&copy, text);
    return plan_read(&copy, &plan);
}

TEST(the_longest_path_wins_and_a_later_rule_replaces_an_earlier)
{
    AUTO_PLAN struct plan plan = {0};
    plan_set_zone(&plan, ZONE_HIDE, "/a/b", 0, "first");
    plan_set_zone(&plan, ZONE_PROTECT, "/a.b", 0, "second");
    plan_set_zone(&plan, ZONE_WRITE, "/a", 0, "third");
    plan_set_zone(&plan, ZONE_READ, "/a/b", 0, "fourth");
    assert_int_equal(plan.zone_count, 3);
    assert_string_equal(plan_zone_at(&plan, "/a/b/c")->rule, "fourth");
    assert_string_equal(plan_zone_at(&plan, "/a/bc")->rule, "third");
    assert_string_equal(plan_zone_at(&plan, "/a.b")->rule, "second");
    assert_null(plan_zone_at(&plan, "/"));
}

TEST(a_plan_comes_back_as_it_was_written)
{
    static const char text[] =
        "agentuser-plan 1\ncontext " UUID " /store /home%20x\n"
        "options 90 1 0 1 0 4096\ncaps 1 2 3 4 5 6\nprogram sh\nzone protect /a%0a 3 --protect\n"
        "zone scratch /tmp 0 %\nlend /a%0a/own\nno-undo *.o\n";
    AUTO_BUF struct buf in = {0};
    AUTO_BUF struct buf out = {0};
    AUTO_PLAN struct plan plan = {0};
    buf_text(&in, text);
    assert_int_equal(plan_read(&in, &plan), 0);
    assert_string_equal(plan.home, "/home x");
    assert_true(plan.ttl == 90 && plan.acl_only && !plan.undo && plan.detached);
    assert_int_equal(plan.zones[0].kind, ZONE_PROTECT);
    assert_int_equal(plan.zones[0].flags, ZONE_OPTIONAL | ZONE_GUARDED);
    plan_write(&plan, &out);
    assert_string_equal(out.data, text);
}

TEST(anything_unknown_or_unclean_in_a_plan_is_refused)
{
    static const char *const texts[] = {
        "",
        "agentuser-plan 1\n",
        "agentuser-plan 1\ncontext ../../etc /store %\n",
        ("agentuser-plan 1\ncontext " UUID " store %\n"),
        START "context " UUID " /other %\n",
        START "options -1 0 0 0 0 0\n",
        START "zone own /a 0 %\n",
        START "zone read /a/../b 0 %\n",
        START "zone read /a%00b 0 %\n",
        START "zone read /a 1024 %\n",
        START "zone read /a 0 %",
        START "lend relative\n",
        START "unknown /a\n",
    };
    assert_int_equal(read_text(START), 0);
    for (size_t i = 0; i < COUNT(texts); i++)
        assert_int_equal(read_text(texts[i]), -EBADMSG);
}

TEST(the_number_of_zones_is_limited)
{
    AUTO_BUF struct buf text = {0};
    buf_text(&text, START);
    for (int i = 0; i < PLAN_ZONES; i++)
        buf_printf(&text, "zone read /%d 0 %%\n", i);
    assert_int_equal(read_text(text.data), 0);
    buf_text(&text, "zone read /more 0 %\n");
    assert_int_equal(read_text(text.data), -E2BIG);
}

TEST(a_uuid_is_whole_and_in_lower_case)
{
    assert_true(is_uuid(UUID));
    assert_false(is_uuid(UUID "0"));
    assert_false(is_uuid("01234567"));
    assert_false(is_uuid("01234567-89AB-CDEF-0123-456789ABCDEF"));
    assert_false(is_uuid("0123456789ab-cdef-0123-456789abcdef-"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_path_wins_and_a_later_rule_replaces_an_earlier),
        cmocka_unit_test(a_plan_comes_back_as_it_was_written),
        cmocka_unit_test(anything_unknown_or_unclean_in_a_plan_is_refused),
        cmocka_unit_test(the_number_of_zones_is_limited),
        cmocka_unit_test(a_uuid_is_whole_and_in_lower_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
