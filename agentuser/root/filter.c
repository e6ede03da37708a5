#include "root/filter.h"

#include "base/error.h"
#include "base/file.h"
#include "root/processes.h"
#include "root/warden/forms.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than some of the headers that we build with. The numbers are the same everywhere. */
enum { CALL_FCHMODAT2 = 452, CALL_SETXATTRAT = 463, CALL_LAST_UNKNOWN = 480 };
enum { LANDLOCK_WITH_SCOPES = 6, SCOPE_ABSTRACT_SOCKETS = 1, SCOPE_SIGNALS = 2 };

enum { WAIT_KILLABLE = 1 << 5 }; /* Linux 5.19 */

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

/* In a namespace of its own the agent could copy a mount without its gate or noexec, remove a name
 * that is a mount point only in ours, leave a file with capabilities or a setuid bit, and change
 * files where the warden cannot place them. */
static int refuse_user_namespaces(scmp_filter_ctx filter)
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

static int trap_if_set(scmp_filter_ctx filter, int call, unsigned position, uint64_t bit)
{
    return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, call, 1,
                            SCMP_CMP(position - 1, SCMP_CMP_MASKED_EQ, bit, bit));
}

/* Reading never wakes the warden. */
static int trap_changes(scmp_filter_ctx filter, const struct plan *plan)
{
    static const int changing[] = {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC};
    /* The kernel refuses a second listener only while ours is open. Between the keeper's death and
     * its own, the agent could answer its own traps, and let a setuid mode through. */
    TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EBUSY), SCMP_SYS(seccomp), 1,
                         SCMP_A1(SCMP_CMP_MASKED_EQ, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                                 SECCOMP_FILTER_FLAG_NEW_LISTENER)));
    for (const struct call_form *form = call_forms; form < call_forms + call_form_count; form++) {
        if (form->operation == OP_OPEN && form->flags)
            for (size_t i = 0; i < COUNT(changing); i++)
                TRY(trap_if_set(filter, form->number, form->flags, (unsigned)changing[i]));
        else if (form->operation == OP_ACCESS)
            TRY(trap_if_set(filter, form->number, form->value, W_OK));
        else if (form->operation != OP_EXEC || plan->exec == EXEC_ASK)
            TRY(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, form->number, 0));
    }
    return 0;
}

/* Whoever kept a setuid program of the account's could become the next account with that uid. */
static int refuse_setuid(scmp_filter_ctx filter)
{
    static const unsigned creating[] = {O_CREAT, O_TMPFILE};
    for (const struct call_form *form = call_forms; form < call_forms + call_form_count; form++) {
        const enum operation operation = form->operation;
        if (!form->value ||
            (operation != OP_OPEN && operation != OP_CREATE && operation != OP_CHMOD))
            continue;
        if (!form->flags)
            TRY(refuse_if_set(filter, form->number, form->value - 1, S_ISUID));
        for (size_t i = 0; form->flags && i < COUNT(creating); i++)
            TRY(seccomp_rule_add(
                filter, SCMP_ACT_ERRNO(EPERM), form->number, 2,
                SCMP_CMP(form->flags - 1, SCMP_CMP_MASKED_EQ, creating[i], creating[i]),
                SCMP_CMP(form->value - 1, SCMP_CMP_MASKED_EQ, S_ISUID, S_ISUID)));
    }
    return 0;
}

static int compile(scmp_filter_ctx filter, const struct live *live, struct buf *ret)
{
    TRY(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
    TRY(hide_calls(filter));
    TRY(live->warden ? trap_changes(filter, live->plan) : refuse_setuid(filter));
    /* A memory file is one that the agent can write and the kernel would run. */
    if (live->plan->exec != EXEC_ALLOW)
        TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(memfd_create), 0));
    TRY(refuse_user_namespaces(filter));
    AUTO_CLOSE int file = or_errno(memfd_create("filter", MFD_CLOEXEC));
    TRY(file);
    TRY(seccomp_export_bpf(filter, file));
    return lseek(file, 0, SEEK_SET) < 0 ? or_errno(-1) : read_all(file, 1 << 20, ret);
}

/* Not by libseccomp, whose older releases cannot ask for a wait that signals do not interrupt. */
static int load(struct sock_filter *code, size_t count, bool listen)
{
    const struct sock_fprog program = {(unsigned short)count, code};
    /* Left to itself, an older kernel slows a filtered process to guard it from its own code. */
    const unsigned flags =
        SECCOMP_FILTER_FLAG_SPEC_ALLOW | (listen ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0);
    int result = listen ? or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                           flags | WAIT_KILLABLE, &program))
                        : -EINVAL;
    return result != -EINVAL
               ? result
               : or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

static int try_listener(const void *unused)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    (void)unused;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return load(&allow, 1, true);
}

bool listener_is_available(void)
{
    return prctl(PR_GET_SECCOMP) == 0 || in_child(try_listener, NULL) == 0;
}

int filter_install(const struct live *live, int *ret_listener)
{
    int result = scope_is_supported() ? install_scope() : 0;
    if (result < 0)
        return fail(result, "cannot apply Landlock: %m");
    AUTO_BUF struct buf code = {0};
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    result = filter ? compile(filter, live, &code) : -ENOMEM;
    seccomp_release(filter);
    if (result == 0)
        result = load((struct sock_filter *)(void *)code.data,
                      code.size / sizeof(struct sock_filter), live->warden);
    *ret_listener = live->warden ? result : -1;
    return result < 0 ? fail(result, "cannot apply the seccomp filter: %m") : 0;
}
