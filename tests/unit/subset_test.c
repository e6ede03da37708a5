#include "unit.h"

#include "base/error.h"
#include "policy/marks.h"
#include "policy/subset.h"
#include "policy/zones.h"

#include <string.h>

static const char *const paths[] = {"/a",     "/a/a", "/a/b", "/a/a/a", "/a/a/b",
                                    "/a/b/a", "/b",   "/b/a", "/b/a/a", "/c"};
static unsigned short seed[3] = {1, 2, 3};

static size_t pick(size_t count)
{
    return (size_t)nrand48(seed) % count;
}

/* Stated apart from the order of kinds, as what an agent can do. */
static unsigned rights_at(const struct plan *plan, const char *path)
{
    enum { LIST = 1, READ = 2, CREATE = 4, ASK = 8, CHANGE = 16, AS_USER = 32 };
    static const unsigned rights[ZONE_KINDS] = {[ZONE_READ] = AS_USER | LIST | READ,
                                                [ZONE_PRIVATE] = AS_USER | LIST | CREATE,
                                                [ZONE_PROTECT] = AS_USER | LIST | READ | CREATE,
                                                [ZONE_ASK] = AS_USER | LIST | READ | CREATE | ASK,
                                                [ZONE_WRITE] =
                                                    AS_USER | LIST | READ | CREATE | ASK | CHANGE};
    const struct zone *zone = plan_zone_at(plan, path);
    return zone ? rights[zone->kind] : LIST | READ;
}

static void wish(struct wishes *wishes, const char *section, const char *key, const char *value)
{
    const struct source source = {"--option", NULL, true};
    assert_int_equal(profile_set(&wishes->options, section, key, value, &source), 0);
}

static void assert_within(const struct plan *child, const struct plan *parent)
{
    assert_in_range(child->ttl, 1, parent->ttl);
    for (size_t i = 0; i < COUNT(paths); i++) {
        const struct zone *held = plan_zone_at(parent, paths[i]);
        const struct zone *zone = plan_zone_at(child, paths[i]);
        assert_int_equal(rights_at(child, paths[i]) & ~rights_at(parent, paths[i]), 0);
        if (held && zone && zone_shows(zone))
            assert_int_equal(zone->flags, held->flags);
    }
}

/* Gives whether the wishes were granted. */
static bool descend(struct plan *plan)
{
    struct wishes wishes = {.no_files = pick(8) == 0};
    AUTO_PLAN struct plan child = {0};
    const char *path = NULL;
    enum zone_kind kind = ZONE_HIDE;
    for (size_t left = pick(3); left > 0; left--) {
        path = paths[pick(COUNT(paths))];
        kind = (enum zone_kind)pick(ZONE_SCRATCH);
        wish(&wishes, "paths", zone_kind_name(kind), path);
    }
    if (pick(4) == 0)
        wish(&wishes, "profile", "ttl", pick(2) ? "1m" : "30m");
    const bool granted = subset_plan(plan, plan->ttl, &wishes, &child) == 0;
    profile_free(&wishes.options);
    if (!granted)
        return false;
    assert_within(&child, plan);
    assert_null(subset_excess(&child, plan));
    const struct zone *zone = path ? plan_zone_at(&child, path) : NULL;
    assert_true(!zone || zone->kind == kind || (kind == ZONE_HIDE && !zone_shows(zone)));
    plan_free(plan);
    *plan = TAKE(child, (struct plan){0});
    return true;
}

TEST(no_child_of_a_chain_has_more_than_its_parent)
{
    unsigned granted = 0;
    for (int chain = 0; chain < 5000; chain++) {
        AUTO_PLAN struct plan plan = {.ttl = 3600};
        for (int i = 0; i < 6; i++)
            plan_set_zone(&plan, (enum zone_kind)pick(ZONE_KINDS), paths[pick(COUNT(paths))],
                          pick(3) ? 0 : ZONE_SENSITIVE, "a rule");
        for (int depth = 0; depth < 4; depth++)
            granted += descend(&plan);
    }
    assert_in_range(granted, 5000, 18000);
}

TEST(marks_combine_to_the_hosts_that_both_allow)
{
    AUTO_FREE char *some = mark_of_both("*.a.test, b.test", "x.a.test:443, c.test");
    AUTO_FREE char *none = mark_of_both("none", "*");
    assert_string_equal(some, "1 x.a.test:443");
    assert_string_equal(none, "1 none");
    assert_string_equal(mark_hosts("2 a.test"), "none");
    assert_string_equal(mark_hosts("1 all"), "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_child_of_a_chain_has_more_than_its_parent),
        cmocka_unit_test(marks_combine_to_the_hosts_that_both_allow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
