#include "usher/job.h"

#include "base/channel.h"
#include "base/error.h"
#include "usher/hold.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct running {
    int client, terminal;
    pid_t command;   /* and its process group */
    pid_t displaced; /* the group that gets the pty when the client returns to the foreground */
    struct hold hold;
    int interruption; /* the signal that a held command was killed in place of, or 0 */
};

/* No event tells of a signal for a parked command. */
enum { LOOK_FOR_SIGNALS_MS = 50 };

static void reset_signals(const sigset_t *ignored)
{
    /* glibc will not touch its own two signals, which posix_spawn leaves ignored. */
    static const struct sigaction zeros;
    for (int number = 1; number < NSIG; number++)
        if (signal(number, sigismember(ignored, number) == 1 ? SIG_IGN : SIG_DFL) == SIG_ERR)
            syscall(SYS_rt_sigaction, number, &zeros, NULL, NSIG / 8);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void execute(const struct job *job, const struct setting *setting)
{
    setpgid(0, 0);
    if (job->terminal >= 0 && job->foreground)
        tcsetpgrp(job->terminal, getpid());
    for (int fd = 0; fd < STREAMS; fd++) {
        if (job->stream[fd] < 0)
            close(fd);
        else if (dup2(job->stream[fd], fd) < 0)
            _exit(EXIT_OWN_FAILURE);
    }
    reset_signals(&setting->ignored);
    hold_submit(job->release);
    execvp(setting->arguments.item[0], setting->arguments.item);
    int error = errno;
    channel_say(job->client, "unrunnable", "i", error);
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static void set_foreground(struct running *running, bool foreground)
{
    pid_t holder = tcgetpgrp(running->terminal);
    if (holder < 0 || foreground != (holder == getpid()))
        return;
    if (!foreground) {
        running->displaced = holder;
        tcsetpgrp(running->terminal, getpid());
    } else if (tcsetpgrp(running->terminal, running->displaced) < 0) {
        tcsetpgrp(running->terminal, running->command);
    }
}

/* False once the client is gone. */
static bool obey_client(struct running *running)
{
    AUTO_MESSAGE struct message message = {0};
    if (channel_receive(running->client, &message) <= 0)
        return false;
    const struct record *record = &message.record;
    int number, flag;
    if (record_is(record, "signal") && record_get(record, 0, "ii", &number, &flag) >= 0) {
        /* The command may have left its group for another. */
        if (!flag || kill(-running->command, number) < 0)
            kill(running->command, number);
    } else if (record_is(record, "foreground") && record_get(record, 0, "i", &flag) >= 0) {
        set_foreground(running, flag);
    }
    return true;
}

/* False once the command is gone. */
static bool report_command(struct running *running)
{
    int status;
    if (waitpid(running->command, &status, WNOHANG | WUNTRACED) <= 0)
        return true;
    if (WIFSTOPPED(status)) {
        if (!hold_take_stop(&running->hold, running->command, WSTOPSIG(status)))
            channel_say(running->client, "stopped", "i", WSTOPSIG(status));
        return true;
    }
    /* Our exit hangs up the pty's foreground, and what the command left running should live. */
    set_foreground(running, false);
    if (WIFSIGNALED(status))
        channel_say(running->client, "killed", "i",
                    running->interruption ? running->interruption : WTERMSIG(status));
    else
        channel_say(running->client, "exited", "i", WEXITSTATUS(status));
    return false;
}

static bool take_signal(struct running *running, int signals)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) != sizeof info)
        return true;
    if (info.ssi_signo == SIGCHLD)
        return report_command(running);
    /* While we hold the pty, its resizes come to us. */
    kill(-running->displaced, SIGWINCH);
    return true;
}

static void supervise(struct running *running, int signals)
{
    for (;;) {
        struct pollfd watch[] = {
            {signals, POLLIN, 0}, {running->client, POLLIN, 0}, {running->hold.release, POLLIN, 0}};
        const int timeout = running->hold.parked ? LOOK_FOR_SIGNALS_MS : -1;
        if (TEMP_FAILURE_RETRY(poll(watch, COUNT(watch), timeout)) < 0)
            break;
        if (watch[2].revents)
            hold_end(&running->hold, running->command);
        if (!running->interruption &&
            (running->interruption = hold_interruption(&running->hold, running->command)))
            kill(running->command, SIGKILL);
        if (watch[0].revents && !take_signal(running, signals))
            return;
        if (watch[1].revents && !obey_client(running))
            break;
    }
    kill(-running->command, SIGHUP);
    kill(-running->command, SIGCONT);
}

int job_run(const struct job *job, const struct setting *setting)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGWINCH);
    signal(SIGCHLD, SIG_DFL);
    AUTO_CLOSE int signals = signalfd(-1, &watched, SFD_CLOEXEC);
    pid_t command = signals < 0 ? -1 : fork();
    if (command < 0)
        return fail(errno, "cannot start the command: %m");
    if (command == 0)
        execute(job, setting);
    setpgid(command, command);
    /* A pipe's other end must see it closed as soon as the command closes it. */
    for (int fd = 0; fd < STREAMS; fd++)
        if (job->stream[fd] >= 0 && job->stream[fd] != job->terminal)
            close(job->stream[fd]);
    const struct hold hold = {job->release, .traced = job->release >= 0};
    supervise(&(struct running){job->client, job->terminal, command, command, hold, 0}, signals);
    return 0;
}
