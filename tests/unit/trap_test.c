/* The seccomp filter and the warden's reading of a trapped thread, against the real kernel. */
#include "unit.h"

#include "base/channel.h"
#include "base/error.h"
#include "filter/load.h"
#include "warden/look/tracee.h"

#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const char name[] = "/no/such/name";

/* For a child process. Returns the listener. */
static int confine(void)
{
    int listener = -1;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || filter_agent(true, EXEC_ALLOW, &listener) < 0)
        _exit(UCHAR_MAX);
    return listener;
}

TEST(an_agent_gets_no_listener_once_the_wardens_is_closed)
{
    int status;
    const pid_t agent = fork();
    if (agent == 0) {
        struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
        const struct sock_fprog program = {1, &allow};
        close(confine());
        if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0)
            _exit(UCHAR_MAX);
        const long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                      SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
        _exit(listener < 0 ? errno : 0);
    }
    assert_int_equal(waitpid(agent, &status, 0), agent);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), EBUSY);
}

TEST(nothing_is_read_for_a_call_whose_thread_has_died)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    AUTO_CLOSE int near = ends[0], far = ends[1];
    const pid_t agent = fork();
    if (agent == 0) {
        const int listener = confine();
        channel_send(far, &(struct buf){.data = "listener\n", .size = 9}, &listener, 1);
        _exit(unlink(name));
    }
    close_at(&far);
    AUTO_MESSAGE struct message message = {0};
    struct seccomp_notif call = {0};
    char text[PATH_MAX];
    assert_int_equal(channel_receive(near, &message), 1);
    assert_int_equal(ioctl(message.fd[0], SECCOMP_IOCTL_NOTIF_RECV, &call), 0);
    tracee_attend(message.fd[0], call.id);
    assert_int_equal(tracee_read_text(agent, (uintptr_t)name, text), 0);
    assert_string_equal(text, name);

    kill(agent, SIGKILL);
    assert_int_equal(waitpid(agent, NULL, 0), agent);
    /* This process stands for the stranger that has got the thread's number. */
    assert_int_equal(tracee_read_text(getpid(), (uintptr_t)name, text), -ESRCH);
    tracee_attend(-1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_agent_gets_no_listener_once_the_wardens_is_closed),
        cmocka_unit_test(nothing_is_read_for_a_call_whose_thread_has_died),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
