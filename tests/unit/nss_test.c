/* The installed NSS module, through glibc, over records that the test writes. */
#include "scratch.h"

#include "base/file.h"
#include "format/account.h"

#include <errno.h>
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <string.h>

enum { FIRST_UID = 99990, ACCOUNTS = 3 };
#define FIRST_NAME "agent-00000000"

static void write_record(const char *name, const char *text)
{
    AUTO_FREE char *path = xprintf(ACCOUNTS_DIR "/%s", name);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0644);
    assert_int_equal(write_all(fd, text, strlen(text)), 0);
}

static int set_up(__attribute__((unused)) void **state)
{
    /* This fails where accounts may be real ones. */
    if (mkdir(ACCOUNTS_DIR, 0755) < 0)
        exit(EXIT_FAILURE);
    for (unsigned i = 0; i < ACCOUNTS; i++) {
        struct account account = {.uid = FIRST_UID + i, .owner = 1};
        char text[ACCOUNT_TEXT_SIZE];
        snprintf(account.context, UUID_SIZE, "%08u-0000-0000-0000-000000000000", 2 * i);
        account_name(account.context, account.name);
        account_format(&account, text);
        AUTO_FREE char *number = xprintf("%u", account.uid);
        write_record(account.name, text);
        write_record(number, text);
    }
    write_record("agent-00000001", "damaged\n");
    write_record("agent-00000003",
                 "agentuser-account 1 00000003-0000-0000-0000-000000000000 0 1 0\n");
    __nss_configure_lookup("passwd", "agentuser");
    return __nss_configure_lookup("group", "agentuser");
}

static int tear_down(__attribute__((unused)) void **state)
{
    return remove_tree(AT_FDCWD, ACCOUNTS_DIR);
}

TEST(a_small_buffer_gives_erange_and_is_not_overrun)
{
    char buffer[512];
    int users = 0, groups = 0;
    for (size_t size = 0; size < sizeof buffer - 1; size++) {
        struct passwd user, *found_user;
        struct group group, *found_group;
        buffer[1 + size] = '#';
        int result = getpwnam_r(FIRST_NAME, &user, buffer + 1, size, &found_user);
        assert_int_equal(result, found_user ? 0 : ERANGE);
        users += found_user && strcmp(user.pw_shell, ACCOUNT_SHELL) == 0;
        result = getgrgid_r(FIRST_UID, &group, buffer + 1, size, &found_group);
        assert_int_equal(result, found_group ? 0 : ERANGE);
        groups += found_group && (uintptr_t)group.gr_mem % sizeof(char *) == 0 && !*group.gr_mem;
        assert_int_equal(buffer[1 + size], '#');
    }
    assert_in_range(users, 1, sizeof buffer - 100);
    assert_in_range(groups, users, sizeof buffer - 20);
}

TEST(a_listing_skips_damage_and_loses_nothing_to_erange)
{
    char buffer[512];
    struct passwd user, *found;
    for (int round = 0; round < 2; round++) {
        setpwent();
        for (unsigned i = 0; i < ACCOUNTS; i++) {
            assert_int_equal(getpwent_r(&user, buffer, 8, &found), ERANGE);
            assert_int_equal(getpwent_r(&user, buffer, sizeof buffer, &found), 0);
            assert_int_equal(user.pw_uid, FIRST_UID + i);
        }
        assert_int_equal(getpwent_r(&user, buffer, sizeof buffer, &found), ENOENT);
    }
    endpwent();
}

TEST(only_a_sound_record_under_its_own_name_is_an_account)
{
    static const char *const names[] = {
        "",      "agent-",         "agent-00000001", "agent-00000003",
        "99990", "agent-ffffffff", "agent-../99990"};
    assert_non_null(getpwnam(FIRST_NAME));
    assert_non_null(getgrnam(FIRST_NAME));
    for (size_t i = 0; i < COUNT(names); i++) {
        assert_null(getpwnam(names[i]));
        assert_null(getgrnam(names[i]));
    }
    assert_null(getpwuid(0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_buffer_gives_erange_and_is_not_overrun),
        cmocka_unit_test(a_listing_skips_damage_and_loses_nothing_to_erange),
        cmocka_unit_test(only_a_sound_record_under_its_own_name_is_an_account),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
