#include "filter/load.h"

#include "base/error.h"
#include "base/file.h"
#include "filter/forms.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WAIT_KILLABLE = 1 << 5 }; /* Linux 5.19 */

scmp_filter_ctx filter_new(uint32_t otherwise)
{
    scmp_filter_ctx filter = seccomp_init(otherwise);
    if (!filter || seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)) < 0)
        abort();
    return filter;
}

void filter_free(scmp_filter_ctx *filter)
{
    seccomp_release(*filter);
}

int filter_refuse_if_set(scmp_filter_ctx filter, int call, unsigned argument, uint64_t bit)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), call, 1,
                            SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, bit, bit));
}

/* Through a pipe, since the agent's limit on the size of a file may be 0. */
static int compile(scmp_filter_ctx filter, struct buf *ret)
{
    int ends[2];
    TRY(or_errno(pipe2(ends, O_CLOEXEC | O_NONBLOCK)));
    AUTO_CLOSE int from = ends[0], to = ends[1];
    TRY(seccomp_export_bpf(filter, to));
    close_at(&to);
    return read_all(from, 1 << 20, ret);
}

/* Not by libseccomp, whose older releases cannot ask for a wait that signals do not interrupt. */
int filter_load(scmp_filter_ctx filter, bool listen)
{
    AUTO_BUF struct buf code = {0};
    TRY(compile(filter, &code));
    const struct sock_fprog program = {(unsigned short)(code.size / sizeof(struct sock_filter)),
                                       (struct sock_filter *)(void *)code.data};
    /* Left to itself, an older kernel slows a filtered process to guard it from its own code. */
    const unsigned flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                           (listen ? SECCOMP_FILTER_FLAG_NEW_LISTENER
                                   : SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH);
    int result = listen ? or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                           flags | WAIT_KILLABLE, &program))
                        : -EINVAL;
    return result != -EINVAL
               ? result
               : or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

/* Whoever kept a setuid program of the account's could become the next account with that uid. */
int filter_forbid_setuid(void)
{
    AUTO_FILTER scmp_filter_ctx filter = filter_new(SCMP_ACT_ALLOW);
    static const unsigned creating[] = {O_CREAT, O_TMPFILE};
    for (const struct call_form *form = call_forms; form < call_forms + call_form_count; form++) {
        const enum operation operation = form->operation;
        if (!form->value || form->makes_directory ||
            (operation != OP_OPEN && operation != OP_CREATE && operation != OP_CHMOD))
            continue;
        const bool may_only_open = operation == OP_OPEN && form->flags;
        if (!may_only_open)
            TRY(filter_refuse_if_set(filter, form->number, form->value - 1, S_ISUID));
        for (size_t i = 0; may_only_open && i < COUNT(creating); i++)
            TRY(seccomp_rule_add(
                filter, SCMP_ACT_ERRNO(EPERM), form->number, 2,
                SCMP_CMP(form->flags - 1, SCMP_CMP_MASKED_EQ, creating[i], creating[i]),
                SCMP_CMP(form->value - 1, SCMP_CMP_MASKED_EQ, S_ISUID, S_ISUID)));
    }
    return filter_load(filter, false);
}
