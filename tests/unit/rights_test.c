#include "unit.h"

#include "root/ledger/rights.h"
#include "warden/grant/decide.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { FIRST_ACCOUNT = 70000, ACCOUNTS = 3, FIRST_ID = 1000, IDS = 2, TRIALS = 20000 };

static unsigned seed = 1;

static unsigned below(unsigned limit)
{
    return (unsigned)rand_r(&seed) % limit;
}

static struct rights random_rights(void)
{
    struct rights rights;
    assert_int_equal(rights_decode(below(02000), NULL, 0, &rights), 0);
    rights.masked = below(2);
    rights.mask = rights.masked ? below(8) : 0;
    for (unsigned i = 0; rights.masked && i < 2 * IDS; i++)
        if (below(2))
            *PUSH(rights.named, rights.count) =
                (struct named_entry){FIRST_ID + i % IDS, below(8), i >= IDS, false};
    return rights;
}

/* Frees `next`, and leaves in `file` what a file system would give back for it. */
static void store(struct rights *file, struct rights next)
{
    AUTO_BUF struct buf acl = {0};
    rights_encode(&next, &acl);
    rights_free(file);
    assert_int_equal(rights_decode(rights_mode(&next, 0), acl.data, acl.size, file), 0);
    rights_free(&next);
    for (size_t i = 0; i < file->count; i++)
        file->named[i].is_grant = file->named[i].id >= FIRST_ACCOUNT;
}

static struct rights copy_of(const struct rights *rights)
{
    struct rights copy = *rights;
    copy.named = NULL;
    copy.count = 0;
    for (size_t i = 0; i < rights->count; i++)
        *PUSH(copy.named, copy.count) = rights->named[i];
    return copy;
}

static void change_mode(struct rights *file, unsigned mode)
{
    file->owner = mode >> 6 & MAY_ALL;
    *(file->masked ? &file->mask : &file->group) = mode >> 3 & MAY_ALL;
    file->other = mode & MAY_ALL;
}

static unsigned effective(const struct rights *rights, unsigned may)
{
    return rights->masked ? may & rights->mask : may;
}

static void assert_same(const struct rights *left, const struct rights *right)
{
    AUTO_BUF struct buf one = {0};
    AUTO_BUF struct buf other = {0};
    rights_encode(left, &one);
    rights_encode(right, &other);
    assert_int_equal(rights_mode(left, 0), rights_mode(right, 0));
    assert_int_equal(one.size, other.size);
    assert_memory_equal(one.data, other.data, one.size);
}

static void assert_others_keep_their_rights(const struct rights *now, const struct rights *base)
{
    assert_int_equal(now->owner, base->owner);
    assert_int_equal(now->other, base->other);
    assert_int_equal(effective(now, now->group), effective(base, base->group));
    for (size_t i = 0; i < base->count; i++) {
        const struct named_entry old = base->named[i];
        const struct named_entry *entry = rights_find(now, old.id, old.is_group);
        assert_int_equal(entry ? effective(now, entry->may) : ~0U, effective(base, old.may));
    }
}

/* Makes or takes back the grant of a random account, and checks that it then holds, or is gone. */
static void random_step(struct rights *file, const struct rights *base)
{
    const unsigned id = FIRST_ACCOUNT + below(ACCOUNTS), may = below(8);
    const bool grants = below(3), sticky = below(2);
    store(file, grants ? rights_with_grant(file, base, id, may, sticky)
                       : rights_after_grant(file, base, id));
    const struct named_entry *entry = rights_find(file, id, false);
    assert_int_equal(entry ? effective(file, entry->may) : ~0U, grants ? may : ~0U);
    assert_true(!grants || (file->mask && (file->sticky || !sticky)));
}

static void take_all_back(struct rights *file, const struct rights *base)
{
    const unsigned first = below(ACCOUNTS), stride = 1 + below(ACCOUNTS - 1);
    for (unsigned i = 0; i < ACCOUNTS; i++) {
        const unsigned id = FIRST_ACCOUNT + (first + i * stride) % ACCOUNTS;
        if (rights_find(file, id, false))
            store(file, rights_after_grant(file, base, id));
    }
}

TEST(grants_in_any_order_give_nobody_else_a_right_and_leave_no_trace)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        AUTO_RIGHTS struct rights base = random_rights();
        AUTO_RIGHTS struct rights file = copy_of(&base);
        for (unsigned steps = 1 + below(8); steps > 0; steps--) {
            random_step(&file, &base);
            assert_others_keep_their_rights(&file, &base);
        }
        take_all_back(&file, &base);
        assert_same(&file, &base);
    }
}

/* A group bit that the grants had set already shows no chmod, so only the others are compared. */
TEST(a_chmod_by_the_user_outlives_a_grant)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        AUTO_RIGHTS struct rights base = random_rights();
        AUTO_RIGHTS struct rights file = copy_of(&base);
        const unsigned mode = below(01000);
        store(&file, rights_with_grant(&file, &base, FIRST_ACCOUNT, below(8), below(2)));
        const unsigned unseen = rights_mode(&file, 0) & ~rights_mode(&base, 0) & mode & S_IRWXG;
        change_mode(&file, mode);
        take_all_back(&file, &base);
        assert_int_equal(rights_mode(&file, 0) & ACCESSPERMS, mode & ~unseen);
        assert_int_equal(file.sticky, base.sticky);
        assert_int_equal(file.count, base.count);
    }
}

TEST(what_the_user_closes_stays_closed_when_several_accounts_leave)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        AUTO_RIGHTS struct rights base = random_rights();
        AUTO_RIGHTS struct rights file = copy_of(&base);
        const unsigned mode = below(01000);
        for (unsigned i = 0; i < ACCOUNTS; i++)
            store(&file, rights_with_grant(&file, &base, FIRST_ACCOUNT + i, below(8), below(2)));
        change_mode(&file, mode);
        take_all_back(&file, &base);
        assert_int_equal(rights_mode(&file, 0) & ACCESSPERMS & ~mode, 0);
        assert_int_equal(rights_mode(&file, 0) & (S_IRWXU | S_IRWXO), mode & (S_IRWXU | S_IRWXO));
    }
}

TEST(a_right_that_a_new_acl_gives_the_group_outlives_a_grant_of_the_same_right)
{
    const struct rights base = {.owner = MAY_READ | MAY_WRITE};
    AUTO_RIGHTS struct rights file =
        rights_with_grant(&base, &base, FIRST_ACCOUNT, MAY_READ, false);
    file.group = MAY_READ;
    take_all_back(&file, &base);
    assert_int_equal(rights_mode(&file, 0), 0640);
}

TEST(an_acl_that_ends_within_an_entry_is_refused)
{
    AUTO_RIGHTS struct rights rights;
    assert_int_equal(rights_decode(0644, "\2\0\0\0\1\0", 6, &rights), -EBADMSG);
}

TEST(a_verdict_is_the_zones_rights_within_the_users)
{
    enum { R = MAY_READ, RW = R | MAY_WRITE, RX = R | MAY_EXEC, ALL = MAY_ALL };
    static const struct {
        struct situation given;
        struct verdict expected;
    } table[] = {
        {{ZONE_WRITE, S_IFREG | 0644, RW, .owned = true}, {RW, .needed = true}},
        {{ZONE_WRITE, S_IFREG | 0644, R, .owned = false}, {R, .needed = false}},
        {{ZONE_WRITE, S_IFREG | 0644, RW, .linked = true}, {R, .needed = false}},
        {{ZONE_WRITE, S_IFREG | 0644, RW, .unused = true}, {R, .needed = false}},
        {{ZONE_WRITE, S_IFREG | 0606, 0, .owned = false}, {0, false, true, true}},
        {{ZONE_WRITE, S_IFDIR | 0755, ALL, .owned = true}, {ALL, .needed = true}},
        {{ZONE_WRITE, S_IFDIR | 0755, ALL, true, .pinned = true}, {ALL, true, true, false}},
        {{ZONE_WRITE, S_IFDIR | 0755, ALL, true, .frail = true}, {RX, .needed = false}},
        {{ZONE_WRITE, S_IFLNK | 0777, ALL, .owned = true}, {0, .needed = false}},
        {{ZONE_PROTECT, S_IFREG | 0666, RW, .owned = true}, {R, false, true, true}},
        {{ZONE_PROTECT, S_IFDIR | 0777, ALL, .owned = true}, {ALL, true, true, true}},
        {{ZONE_PROTECT, S_IFDIR | 0777, ALL, .owned = false}, {RX, false, true, true}},
        {{ZONE_PRIVATE, S_IFREG | 0644, RW, .owned = true}, {0, false, true, true}},
        {{ZONE_PRIVATE, S_IFREG | 0644, RW, true, .gated = true}, {0, .needed = false}},
        {{ZONE_READ, S_IFREG | 0600, RW, .owned = true}, {R, .needed = true}},
        {{ZONE_READ, S_IFREG | 0666, RW, true, .read_only = true}, {R, .needed = false}},
        {{ZONE_READ, S_IFDIR | 0711, MAY_EXEC, .owned = false}, {0, false, true, true}},
        {{ZONE_HIDE, S_IFDIR | 0755, ALL, .owned = true}, {0, false, true, true}},
    };
    for (size_t i = 0; i < COUNT(table); i++) {
        const struct verdict got = rights_decide(&table[i].given), want = table[i].expected;
        if (got.may != want.may || got.sticky != want.sticky || got.needed != want.needed ||
            got.restricts != want.restricts)
            print_error("row %zu\n", i);
        assert_int_equal(got.may, want.may);
        assert_int_equal(got.sticky, want.sticky);
        assert_int_equal(got.needed, want.needed);
        assert_int_equal(got.restricts, want.restricts);
    }
}

/* The kernel allows that, and goes by the first. */
TEST(two_entries_for_one_user_keep_their_order)
{
    struct named_entry twice[] = {{.id = FIRST_ID}, {.id = FIRST_ID, .may = MAY_ALL}};
    AUTO_BUF struct buf acl = {0};
    AUTO_RIGHTS struct rights read = {0};
    rights_encode(&(struct rights){.masked = true, .named = twice, .count = 2}, &acl);
    assert_int_equal(rights_decode(0, acl.data, acl.size, &read), 0);
    assert_true(read.count == 2 && read.named[0].may == 0 && read.named[1].may == MAY_ALL);
}

int main(void)
{
    const char *chosen = getenv("SEED");
    seed = chosen ? (unsigned)strtoul(chosen, NULL, 10) : seed;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grants_in_any_order_give_nobody_else_a_right_and_leave_no_trace),
        cmocka_unit_test(a_chmod_by_the_user_outlives_a_grant),
        cmocka_unit_test(what_the_user_closes_stays_closed_when_several_accounts_leave),
        cmocka_unit_test(a_right_that_a_new_acl_gives_the_group_outlives_a_grant_of_the_same_right),
        cmocka_unit_test(an_acl_that_ends_within_an_entry_is_refused),
        cmocka_unit_test(two_entries_for_one_user_keep_their_order),
        cmocka_unit_test(a_verdict_is_the_zones_rights_within_the_users),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
