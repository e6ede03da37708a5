#include "root/filter.h"

#include "base/error.h"

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than some of the headers that we build with. The numbers are the same everywhere. */
enum { CALL_FCHMODAT2 = 452, CALL_SETXATTRAT = 463, CALL_LAST_UNKNOWN = 480 };
enum { LANDLOCK_WITH_SCOPES = 6, SCOPE_ABSTRACT_SOCKETS = 1, SCOPE_SIGNALS = 2 };

bool scope_is_supported(void)
{
    const unsigned ask_version = 1;
    return syscall(SYS_landlock_create_ruleset, NULL, 0, ask_version) >= LANDLOCK_WITH_SCOPES;
}

static int install_scope(void)
{
    const uint64_t rules[] = {0, 0, SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS};
    AUTO_CLOSE int set = or_errno(syscall(SYS_landlock_create_ruleset, rules, sizeof rules, 0));
    return set < 0 ? set : or_errno(syscall(SYS_landlock_restrict_self, set, 0));
}

static int refuse_if_set(scmp_filter_ctx filter, int call, unsigned argument, uint64_t bit)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), call, 1,
                            SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, bit, bit));
}

/* Programs take ENOSYS for an older kernel, and use the calls that a filter can judge. Keyrings are
 * among these since they would outlive the account. */
static int hide_calls(scmp_filter_ctx filter)
{
    static const int hidden[] = {
        SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter), SCMP_SYS(io_uring_register),
        SCMP_SYS(add_key),        SCMP_SYS(request_key),    SCMP_SYS(keyctl),
        SCMP_SYS(openat2),        CALL_FCHMODAT2,
    };
    for (size_t i = 0; i < COUNT(hidden); i++)
        TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), hidden[i], 0));
    for (int call = CALL_SETXATTRAT; call <= CALL_LAST_UNKNOWN; call++)
        TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), call, 0));
    return 0;
}

/* A copy of a mount has no gate, and a user namespace is the way to make one. */
static int keep_gate(scmp_filter_ctx filter)
{
#ifdef __s390__
    const unsigned clone_flags = 1;
#else
    const unsigned clone_flags = 0;
#endif
    TRY(refuse_if_set(filter, SCMP_SYS(clone), clone_flags, CLONE_NEWUSER));
    TRY(refuse_if_set(filter, SCMP_SYS(unshare), 0, CLONE_NEWUSER));
    TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(setns), 0));
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
}

static int load(scmp_filter_ctx filter, const struct live *live)
{
    TRY(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
    TRY(hide_calls(filter));
    if (live->gate >= 0)
        TRY(keep_gate(filter));
    return seccomp_load(filter);
}

int filter_install(const struct live *live)
{
    int result = scope_is_supported() ? install_scope() : 0;
    if (result < 0)
        return fail(result, "cannot apply Landlock: %m");
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    result = filter ? load(filter, live) : -ENOMEM;
    seccomp_release(filter);
    return result < 0 ? fail(result, "cannot apply the seccomp filter: %m") : 0;
}
