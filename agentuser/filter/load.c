#include "filter/load.h"

#include "base/error.h"
#include "base/landlock.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* filter/main.c writes this header: for_warden, for_gate, and the table for_agent. */
#define PROGRAM(code)                                                                              \
    {                                                                                              \
        COUNT(code), (struct sock_filter *)(code)                                                  \
    }
#include <compiled-filters.h>

enum { WAIT_KILLABLE = 1 << 5 }; /* Linux 5.19 */

/* With `listen`, gives the listener. */
static int load(const struct sock_fprog *program, bool listen)
{
    /* Left to itself, an older kernel slows a filtered process to guard it from its own code. */
    const unsigned flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                           (listen ? SECCOMP_FILTER_FLAG_NEW_LISTENER
                                   : SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH);
    int result = listen ? or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                           flags | WAIT_KILLABLE, program))
                        : -EINVAL;
    return result != -EINVAL
               ? result
               : or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program));
}

int filter_agent(unsigned watch, enum exec_rule exec, int *ret_listener)
{
    int result = scope_is_supported() ? scope_install() : 0;
    if (result < 0)
        return fail(result, "cannot apply Landlock: %m");
    result = watch < COUNT(for_agent) && exec <= EXEC_DENY ? load(&for_agent[watch][exec], watch)
                                                           : -EINVAL;
    *ret_listener = watch ? result : -1;
    return result < 0 ? fail(result, "cannot apply the seccomp filter: %m") : 0;
}

static int confine(const struct sock_fprog *program, const char *whose)
{
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        load(program, false) < 0)
        return fail(errno, "cannot apply the %s seccomp filter: %m", whose);
    return 0;
}

int filter_warden(void)
{
    return confine(&(struct sock_fprog)PROGRAM(for_warden), "warden's");
}

int filter_gate(void)
{
    return confine(&(struct sock_fprog)PROGRAM(for_gate), "gate's");
}
