#include "root/warden.h"

#include "base/error.h"
#include "base/text.h"
#include "root/monitor.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOMENT_MS = 100, DYING_MS = 30000 };
/* For its work before the hand-back, and as much again after. */
#define PATIENCE (60 * NANOSECONDS)

/* Until the exec it runs in our memory, as root, while we wait. */
static _Noreturn void become_warden(int channel, int (*first)(void *data), void *data,
                                    volatile int *ret)
{
    setsid(); /* We may still be in the caller's process group, and it can signal the warden. */
    *ret = first ? first(data) : 0;
    if (*ret < 0)
        _exit(EXIT_OWN_FAILURE);
    if (place_descriptors(&channel, 1, 1) == 0)
        execve(WARDEN_PATH, (char *[]){"agentuser-warden", NULL}, (char *[]){NULL});
    fail_with(errno, "cannot run " WARDEN_PATH ": %m (install agentuser again)");
    channel_say(channel, "end", "lsss", INT64_C(0), "", failure(), "");
    _exit(EXIT_OWN_FAILURE);
}

int warden_spawn(struct keeper *keeper, int (*first)(void *data), void *data)
{
    int other_end;
    /* What it starts comes to us when it dies. */
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return fail(errno, "cannot start the warden: %m");
    close_at(&keeper->channel);
    close_at(&keeper->warden.pidfd);
    TRY(make_channel(&keeper->channel, &other_end));
    volatile int result = fail(EIO, "the warden died at its start");
    const pid_t child = vfork(); // NOLINT(*vfork): a copy of PAM's libraries is slow to make
    if (child == 0)
        become_warden(other_end, first, data, &result); // NOLINT(*.Vfork)
    close_at(&other_end);
    TRY(child_watch(&keeper->warden, child));
    return result;
}

int warden_brief(const struct keeper *keeper, const char *store, int plan)
{
    AUTO_BUF struct buf identity = {0}, start = {0};
    identity_write(&keeper->who, &identity);
    record_add(&start, "start", "iiiuis", keeper->init.pid, keeper->gate.pid, keeper->basic,
               keeper->watch, keeper->cgroup, store);
    AUTO_CLOSE int sealed = sealed_file_make(&identity);
    /* Root's gc is not to hear from another user's warden. Our standard input is /dev/null. */
    uid_t caller;
    const bool is_owners =
        channel_peer(keeper->connection, &caller) == 0 && caller == keeper->who.owner.uid;
    const int fds[] = {sealed, keeper->plan || is_owners ? keeper->connection : STDIN_FILENO, plan};
    const int result =
        sealed < 0 ? sealed : channel_offer(keeper->channel, &start, fds, plan < 0 ? 2 : 3);
    /* That it has died shows when we wait for its first request. */
    if (result == 0 || result == -EPIPE || result == -ECONNRESET)
        return 0;
    child_kill(&keeper->warden, DYING_MS);
    return fail(result, "cannot start the warden: %m");
}

/* The user can stop it, as with kill -STOP -1. The agent's calls and the end would wait for that.
 */
static bool keep_running(const struct process *warden)
{
    siginfo_t news = {0};
    waitid(P_PID, (id_t)warden->pid, &news, WSTOPPED | WNOHANG);
    return !news.si_pid || signal_pidfd(warden->pidfd, SIGCONT) == 0;
}

bool warden_attend(struct keeper *keeper, struct pollfd *watch, size_t count)
{
    AUTO_MESSAGE struct message request = {0};
    watch[0] = (struct pollfd){keeper->channel, POLLIN, 0};
    if (poll(watch, count, MOMENT_MS) < 0 && errno != EINTR)
        return false;
    if (!watch[0].revents)
        return keep_running(&keeper->warden);
    return channel_receive(keeper->channel, &request) > 0 && monitor_serve(keeper, &request);
}

static volatile sig_atomic_t dismissed = -1;

/* Whoever closes a socket that lingers waits until a signal comes. This gives each of us one. */
static void on_alarm(int number)
{
    const int saved = errno;
    (void)number;
    signal_pidfd(dismissed, SIGTERM);
    errno = saved;
}

static void repeat_alarm(bool on)
{
    const struct timeval pause = {0, on ? MOMENT_MS * 1000 : 0};
    signal_hear(SIGALRM, on ? on_alarm : NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){pause, pause}, NULL);
}

int warden_dismiss(struct keeper *keeper)
{
    if (keeper->warden.pidfd < 0)
        return 0;
    dismissed = keeper->warden.pidfd;
    signal_pidfd(dismissed, SIGTERM);
    repeat_alarm(true);
    enum phase phase = keeper->phase;
    int64_t deadline = time_steady() + PATIENCE;
    while (time_steady() < deadline && warden_attend(keeper, &(struct pollfd){0}, 1))
        if (TAKE(phase, keeper->phase) != keeper->phase)
            deadline = time_steady() + PATIENCE;
    close_at(&keeper->channel);
    repeat_alarm(false);
    if (!child_kill(&keeper->warden, DYING_MS))
        return fail(EBUSY, "the warden does not die (is a file system stuck?)");
    close_at(&keeper->warden.pidfd);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    return 0;
}
