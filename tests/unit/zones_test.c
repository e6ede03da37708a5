#include "unit.h"

#include "base/error.h"
#include "policy/zones.h"

#include <string.h>

struct row {
    enum role role;
    enum zone_kind kind;
    const char *path;
    int error;
};

/* Every example has a hidden /h. A "!" marks a guarded zone; the notices are counted. */
struct example {
    struct row claims[5];
    const char *expected;
};

/* clang-format off */
#define WORK(path) {ROLE_WORK_TREE, ZONE_WRITE, path, 0}
#define NAMED(kind, path) {ROLE_NAMED, ZONE_##kind, path, 0}
#define SECRET(path) {ROLE_SECRET, ZONE_HIDE, path, 0}
#define GUARD(path) {ROLE_GUARD, ZONE_READ, path, 0}
#define TOOL(path) {ROLE_TOOL, ZONE_READ, path, 0}
#define GIT(path) {ROLE_GIT, ZONE_WRITE, path, 0}
#define STATE {ROLE_STATE, ZONE_HIDE, "/h/s", 0}
/* clang-format on */

static void describe(const struct plan *plan, const struct outcome *outcome, struct buf *out)
{
    for (const struct zone *zone = plan->zones; zone < plan->zones + plan->zone_count; zone++)
        buf_printf(out, "%s%s%s %s", out->size ? ", " : "", zone_kind_name(zone->kind),
                   zone->flags & ZONE_GUARDED ? "!" : "", zone->path);
    for (size_t i = 0; i < outcome->guarded.count; i++)
        buf_printf(out, "; watch %s", outcome->guarded.item[i]);
    if (outcome->notices.count)
        buf_printf(out, "; %zu told", outcome->notices.count);
    if (outcome->skipped.count)
        buf_printf(out, "; %zu skipped", outcome->skipped.count);
}

static void check(const struct example *examples)
{
    for (const struct example *example = examples; example->expected; example++) {
        AUTO_CLAIMS struct claims claims = {.work_tree = xstrdup("/h/p")};
        claims_add(&claims, ROLE_BASE, ZONE_HIDE, "/h", 0, "home");
        for (const struct row *row = example->claims; row->path; row++)
            claims_add(&claims, row->role, row->kind, row->path, row->error, "rule");
        AUTO_PLAN struct plan plan = {0};
        AUTO_OUTCOME struct outcome outcome = {0};
        AUTO_BUF struct buf got = {0};
        if (zones_decide(&claims, &plan, &outcome) < 0)
            buf_printf(&got, "%.*s", (int)strlen(example->expected), failure());
        else
            describe(&plan, &outcome, &got);
        assert_string_equal(got.data, example->expected);
    }
}
#define CHECK(...) check((const struct example[]){__VA_ARGS__, {.expected = NULL}})

TEST(a_named_zone_beats_a_built_in_one_and_the_last_wins)
{
    CHECK({{NAMED(READ, "/h/p"), WORK("/h/p")}, "hide /h, read /h/p"},
          {{NAMED(READ, "/h/a"), NAMED(PROTECT, "/h/a")}, "hide /h, protect /h/a"},
          {{NAMED(HIDE, "/h/a")}, "hide /h"},
          {{NAMED(HIDE, "/h"), {ROLE_USER_DIR, ZONE_PRIVATE, "/h/d", 0}}, "hide /h"},
          {{NAMED(PROTECT, "/h"), WORK("/h/p")}, "protect /h, write /h/p; 1 told"});
}

TEST(secrets_are_hidden_in_any_zone_unless_named_exactly)
{
    CHECK({{SECRET("/h/k")}, "hide /h"},
          {{NAMED(WRITE, "/h"), SECRET("/h/k")}, "write /h, hide /h/k"},
          {{NAMED(READ, "/h/k"), SECRET("/h/k")}, "hide /h, read /h/k"},
          {{WORK("/h/k/p"), TOOL("/h/k/bin"), SECRET("/h/k")}, "hide /h"});
}

TEST(a_guard_never_opens_anything)
{
    CHECK({{WORK("/h/p"), GUARD("/h/p/g")}, "hide /h, write /h/p, read! /h/p/g; watch /h/p/g"},
          {{GUARD("/h/g")}, "hide /h"},
          {{NAMED(PRIVATE, "/h/p"), GUARD("/h/p/g")}, "hide /h, private /h/p; watch /h/p/g"},
          {{WORK("/h/p"), GUARD("/h/p/g"), SECRET("/h/p/g")}, "hide /h, write /h/p, hide /h/p/g"},
          {{WORK("/h/p"), {ROLE_GUARD, ZONE_READ, "/h/p/g", -ENOENT}},
           "hide /h, write /h/p; watch /h/p/g"},
          {{NAMED(WRITE, "/h/g"), GUARD("/h/g")}, "hide /h, write /h/g; watch /h/g"},
          {{WORK("/h/g/p"), GUARD("/h/g")}, "hide /h, read /h/g/p; 1 told"});
}

TEST(tools_and_git_directories_get_no_more_than_they_should)
{
    CHECK({{TOOL("/h/t"), TOOL("/h/t/bin")}, "hide /h, read /h/t"},
          {{WORK("/h/p"), TOOL("/h/p/bin")}, "hide /h, write /h/p"},
          {{NAMED(HIDE, "/h/t"), TOOL("/h/t/bin")}, "hide /h"},
          {{WORK("/h/p"), GIT("/h/g")}, "hide /h, write /h/g, write /h/p"},
          {{WORK("/h/p"), NAMED(READ, "/h/p"), GIT("/h/g")}, "hide /h, read /h/g, read /h/p"},
          {{WORK("/h/p"), NAMED(HIDE, "/h/p"), GIT("/h/g")}, "hide /h"});
}

TEST(the_records_and_the_kernel_cannot_be_given_away)
{
    CHECK({{NAMED(WRITE, "/h"), STATE}, "write /h, hide /h/s"},
          {{STATE, {ROLE_HOME, ZONE_WRITE, "/h/s/x", 0}}, "hide /h, write /h/s/x"},
          {{NAMED(READ, "/h/s/x"), STATE}, "rule: /h/s/x holds agentuser's own records"},
          {{NAMED(READ, "/proc/1")}, "rule: /proc/1 is in /proc or /sys"},
          {{NAMED(HIDE, "/sys/x")}, "hide /h, hide /sys/x"},
          {{NAMED(HIDE, "/")}, "rule: cannot hide /"});
}

TEST(a_rule_is_dropped_only_if_its_path_is_surely_missing)
{
    CHECK(
        {{{ROLE_NAMED, ZONE_READ, "/h/a", -ENOENT}}, "hide /h; 1 skipped"},
        {{WORK("/h/p"), {ROLE_NAMED, ZONE_READ, "/h/p/a", -ENOENT}}, "hide /h, write /h/p; 1 told"},
        {{WORK("/h/p"), {ROLE_GUARD, ZONE_READ, "/h/p/a/b", -EACCES}},
         "rule: cannot look at /h/p/a/b"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_named_zone_beats_a_built_in_one_and_the_last_wins),
        cmocka_unit_test(secrets_are_hidden_in_any_zone_unless_named_exactly),
        cmocka_unit_test(a_guard_never_opens_anything),
        cmocka_unit_test(tools_and_git_directories_get_no_more_than_they_should),
        cmocka_unit_test(the_records_and_the_kernel_cannot_be_given_away),
        cmocka_unit_test(a_rule_is_dropped_only_if_its_path_is_surely_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
