#include "filter/agent.h"

#include "base/error.h"
#include "filter/forms.h"
#include "filter/rules.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/fscrypt.h>
#include <linux/fsverity.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <unistd.h>

/* Of these, only file_setattr changes a file so far: its inode flags, which no journal holds. */
enum { FIRST_UNKNOWN_CALL = CALL_REMOVEXATTRAT + 1, LAST_UNKNOWN_CALL = 490 };

/* Programs take ENOSYS for an older kernel, and use the calls that a filter can judge. Keyrings are
 * among these since they would outlive the account. */
static int hide_calls(scmp_filter_ctx filter)
{
    static const int hidden[] = {
        SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter), SCMP_SYS(io_uring_register),
        SCMP_SYS(add_key),        SCMP_SYS(request_key),    SCMP_SYS(keyctl),
    };
    for (size_t i = 0; i < COUNT(hidden); i++)
        TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), hidden[i], 0));
    for (int call = FIRST_UNKNOWN_CALL; call <= LAST_UNKNOWN_CALL; call++)
        TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), call, 0));
    return 0;
}

/* In a namespace of its own the agent could copy a mount without its gate or noexec, remove a name
 * that is a mount point only in ours, leave a file with capabilities or a setuid bit, and change
 * files where the warden cannot place them. */
static int refuse_user_namespaces(scmp_filter_ctx filter)
{
    TRY(filter_refuse_if_set(filter, SCMP_SYS(clone), CLONE_FLAGS_AT, CLONE_NEWUSER));
    TRY(filter_refuse_if_set(filter, SCMP_SYS(unshare), 0, CLONE_NEWUSER));
    TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(setns), 0));
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
}

static struct scmp_arg_cmp has_bits(unsigned position, uint64_t among, uint64_t set)
{
    return SCMP_CMP(position - 1, SCMP_CMP_MASKED_EQ, among, set);
}

static int trap_if_set(scmp_filter_ctx filter, int call, unsigned position, uint64_t bit)
{
    return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, call, 1, has_bits(position, bit, bit));
}

/* Reading never wakes the warden. Nor, with `lets_new`, does making a file that is surely new, if
 * it is opened for writing, so that the witness hears of it, and has an ordinary mode. */
static int trap_opens(scmp_filter_ctx filter, const struct call_form *form, bool lets_new)
{
    for (uint32_t bit = 1; bit; bit <<= 1) {
        const bool changes = bit & (O_ACCMODE | O_CREAT | O_TRUNC);
        if (bit & ~KNOWN_OPEN_FLAGS || (changes && !lets_new))
            TRY(trap_if_set(filter, form->number, form->flags, bit));
        if (!changes || !lets_new)
            continue;
        const uint32_t needed[] = {O_CREAT, O_EXCL, O_ACCMODE};
        for (size_t i = 0; i < COUNT(needed); i++)
            if (!(bit & needed[i]))
                TRY(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, form->number, 1,
                                     has_bits(form->flags, bit | needed[i], bit)));
    }
    if (!lets_new)
        return 0;
    /* Access mode 3 opens for neither. */
    TRY(trap_if_set(filter, form->number, form->flags, O_ACCMODE));
    /* Git runs a hook only if it is executable. */
    TRY(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, form->number, 2,
                         has_bits(form->flags, O_CREAT, O_CREAT),
                         has_bits(form->value, S_IXUSR, S_IXUSR)));
    return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, form->number, 2,
                            has_bits(form->flags, O_CREAT, O_CREAT),
                            has_bits(form->value, S_ISGID, S_ISGID));
}

/* These make or remove a name, or change a file for good, through a descriptor that is only open
 * for reading. */
static int refuse_controls(scmp_filter_ctx filter)
{
    static const unsigned controls[] = {FS_IOC_ENABLE_VERITY,    FS_IOC_SET_ENCRYPTION_POLICY,
                                        BTRFS_IOC_SUBVOL_CREATE, BTRFS_IOC_SUBVOL_CREATE_V2,
                                        BTRFS_IOC_SNAP_CREATE,   BTRFS_IOC_SNAP_CREATE_V2,
                                        BTRFS_IOC_SNAP_DESTROY,  BTRFS_IOC_SNAP_DESTROY_V2};
    for (size_t i = 0; i < COUNT(controls); i++)
        TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EOPNOTSUPP), SCMP_SYS(ioctl), 1,
                             has_bits(2, UINT32_MAX, controls[i])));
    return 0;
}

static int trap_changes(scmp_filter_ctx filter, unsigned watch, enum exec_rule exec)
{
    TRY(refuse_controls(filter));
    /* The kernel refuses a second listener only while ours is open. Between the keeper's death and
     * its own, the agent could answer its own traps, and let a setuid mode through. */
    TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EBUSY), SCMP_SYS(seccomp), 1,
                         SCMP_A1(SCMP_CMP_MASKED_EQ, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                                 SECCOMP_FILTER_FLAG_NEW_LISTENER)));
    for (const struct call_form *form = call_forms; form < call_forms + call_form_count; form++) {
        if (form->operation == OP_OPEN && form->flags)
            TRY(trap_opens(filter, form, watch & WATCH_LETS_NEW));
        else if (form->operation == OP_ACCESS)
            TRY(trap_if_set(filter, form->number, form->value, W_OK));
        else if (form->number == SCMP_SYS(utimensat) && watch & WATCH_LETS_TIMES)
            TRY(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, form->number, 1,
                                 SCMP_CMP(form->name.path - 1, SCMP_CMP_NE, 0)));
        else if (form->operation != OP_EXEC || exec == EXEC_ASK)
            TRY(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, form->number, 0));
    }
    return 0;
}

int rules_for_agent(scmp_filter_ctx filter, unsigned watch, enum exec_rule exec)
{
    TRY(hide_calls(filter));
    /* It leads to a virtual machine's host, as WSL's Windows, whatever the network namespace. */
    TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(socket), 1,
                         has_bits(1, UINT32_MAX, AF_VSOCK)));
    if (watch)
        TRY(trap_changes(filter, watch, exec));
    else
        TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(openat2), 0));
    /* A memory file is one that the agent can write and the kernel would run. */
    if (exec != EXEC_ALLOW)
        TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(memfd_create), 0));
    return refuse_user_namespaces(filter);
}
