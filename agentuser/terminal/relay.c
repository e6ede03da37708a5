#include "terminal/relay.h"

#include "base/channel.h"
#include "base/error.h"
#include "terminal/output.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* The last four are only kept from acting on us: we see their causes as errors. */
static const int caught[] = {SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                             SIGTSTP, SIGCONT, SIGWINCH, SIGTTIN, SIGTTOU, SIGPIPE, SIGXFSZ};

int relay_catch_signals(struct relay *relay)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(caught); i++)
        sigaddset(&set, caught[i]);
    relay->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (relay->signals < 0)
        return fail(errno, "cannot watch for signals: %m");
    sigprocmask(SIG_BLOCK, &set, &relay->mask_before);
    return 0;
}

static int next_signal(const struct relay *relay)
{
    struct signalfd_siginfo info;
    return read(relay->signals, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
}

void relay_release_signals(struct relay *relay)
{
    if (relay->signals < 0)
        return;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    while (next_signal(relay))
        continue;
    close_at(&relay->signals);
    sigprocmask(SIG_SETMASK, &relay->mask_before, NULL);
}

static void signal_command(const struct relay *relay, int number, bool whole_group)
{
    channel_say(relay->usher, "signal", "ii", number, whole_group);
}

/* The command is in its pty's foreground just while we hold the terminal. Returns as
 * terminal_update does. */
static int update_foreground(struct relay *relay)
{
    int timeout = terminal_update(&relay->terminal);
    if (relay->foreground != relay->terminal.held) {
        relay->foreground = relay->terminal.held;
        channel_say(relay->usher, "foreground", "i", relay->foreground);
    }
    return timeout;
}

static void resume(struct relay *relay)
{
    /* If SIGSTOP caught us holding the terminal, the shell has changed its modes since. */
    terminal_release(&relay->terminal);
    terminal_copy_size(&relay->terminal);
    update_foreground(relay);
    signal_command(relay, SIGCONT, true);
}

static void take_signal(struct relay *relay, int number)
{
    relay->got_interrupt |= number == SIGINT;
    relay->got_stop |= number == SIGTSTP;
    switch (number) {
    case SIGCONT:
        relay->got_stop = false;
        resume(relay);
        break;
    case SIGWINCH:
        terminal_copy_size(&relay->terminal);
        break;
    case SIGHUP:
    case SIGINT:
    case SIGQUIT:
    case SIGTSTP:
        /* These come from a terminal or a shell, which mean the whole job. */
        signal_command(relay, number, true);
        break;
    case SIGTERM:
    case SIGUSR1:
    case SIGUSR2:
    case SIGALRM:
        signal_command(relay, number, false);
        break;
    default:
        break;
    }
}

/* Returns once we are continued, with SIGCONT pending; or false at once if no shell is there to do
 * that, since the kernel then drops the signal. */
static bool stop_ourselves(int number, bool whole_group)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    kill(whole_group ? 0 : getpid(), number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return sigpending(&set) == 0 && sigismember(&set, SIGCONT) == 1;
}

static void follow_stop(struct relay *relay, int number)
{
    struct terminal *terminal = &relay->terminal;
    bool for_terminal = (number == SIGTTIN || number == SIGTTOU) && terminal->master >= 0;
    if (for_terminal) {
        terminal->wanted = true;
        update_foreground(relay);
        if (terminal->held) {
            signal_command(relay, SIGCONT, true);
            return;
        }
    }
    /* Where nobody would continue us, the agent does not get to stop us. */
    if (!relay->got_stop && !terminal_has_job_control(terminal))
        return;
    /* A raw terminal did not stop the rest of our job, as it otherwise would have. */
    bool whole_group = for_terminal || (terminal->held && !relay->got_stop && number != SIGSTOP);
    terminal_release(terminal);
    if (stop_ourselves(for_terminal ? number : SIGTSTP, whole_group) || number == SIGSTOP)
        return;
    if (for_terminal)
        terminal_hang_up(terminal);
    resume(relay);
}

static void note_death(const struct relay *relay, int number, struct ending *ret)
{
    ret->status = SIGNALLED + number;
    if (number == SIGINT && relay->terminal.interrupted &&
        terminal_has_job_control(&relay->terminal))
        ret->interrupt = INTERRUPT_GROUP;
    else if (number == SIGINT && relay->got_interrupt)
        ret->interrupt = INTERRUPT_SELF;
}

/* 1 once the command has ended. */
static int hear_leader(struct relay *relay, struct ending *ret)
{
    AUTO_MESSAGE struct message message = {0};
    int result = channel_receive(relay->usher, &message);
    if (result == -EAGAIN)
        return 0;
    if (result <= 0) {
        *ret = (struct ending){.status = SIGNALLED + SIGKILL, .cut_off = true};
        return 1;
    }
    const struct record *record = &message.record;
    const char *text = record->count ? record->field[0] : "";
    if (record_is(record, "failed"))
        return fail(EIO, "%s", text);
    if (record_is(record, "notice")) {
        terminal_release(&relay->terminal);
        say("%s", text);
        return 0;
    }
    int number;
    if (record_get(record, 0, "i", &number) < 0 || number < 0 || number > UINT8_MAX)
        return fail(EBADMSG, "the context sent a malformed message");
    if (record_is(record, "exited")) {
        ret->status = number;
        return 1;
    }
    if (record_is(record, "killed") && number > 0 && number < NSIG) {
        note_death(relay, number, ret);
        return 1;
    }
    if (record_is(record, "stopped"))
        follow_stop(relay, number);
    else if (record_is(record, "unrunnable"))
        relay->exec_error = number;
    else
        return fail(EBADMSG, "the context sent a malformed message");
    return 0;
}

enum {
    WATCH_SIGNALS,
    WATCH_LEADER,
    WATCH_TERMINAL,
    WATCH_STREAMS = WATCH_TERMINAL + TERMINAL_WATCHES,
    WATCH_OTHERS = WATCH_STREAMS + STREAMS,
    WATCHES = WATCH_OTHERS + SESSION_WATCHES,
};

static void serve_others(struct relay *relay, struct pollfd *watch)
{
    for (size_t i = 0; i < relay->session->watch_count; i++) {
        const struct session_watch *other = &relay->session->watches[i];
        if (!watch[i].revents)
            continue;
        terminal_release(&relay->terminal);
        watch[i].fd = other->ready(other->data) ? other->fd : -1;
    }
}

int relay_run(struct relay *relay, struct ending *ret)
{
    /* A leader that stops listening must not hold us up. */
    if (fcntl(relay->usher, F_SETFL, O_NONBLOCK) < 0)
        return fail(errno, "cannot talk to the context: %m");
    struct pollfd watch[WATCHES] = {{relay->signals, POLLIN, 0}, {relay->usher, POLLIN, 0}};
    for (size_t i = 0; i < relay->session->watch_count; i++)
        watch[WATCH_OTHERS + i] = (struct pollfd){relay->session->watches[i].fd, POLLIN, 0};

    for (int ended = 0; !ended;) {
        int timeout = update_foreground(relay);
        terminal_watch(&relay->terminal, &watch[WATCH_TERMINAL]);
        for (int fd = 0; fd < STREAMS; fd++)
            watch[WATCH_STREAMS + fd] = streams_watch(&relay->streams, fd);
        if (TEMP_FAILURE_RETRY(poll(watch, WATCH_OTHERS + relay->session->watch_count, timeout)) <
            0)
            return fail(errno, "cannot wait for the command: %m");

        terminal_step(&relay->terminal, &watch[WATCH_TERMINAL]);
        for (int fd = 0; fd < STREAMS; fd++)
            if (watch[WATCH_STREAMS + fd].revents)
                streams_step(&relay->streams, fd);
        for (int number; watch[WATCH_SIGNALS].revents && (number = next_signal(relay));)
            take_signal(relay, number);
        serve_others(relay, &watch[WATCH_OTHERS]);
        if (watch[WATCH_LEADER].revents)
            ended = hear_leader(relay, ret);
        TRY(ended);
    }
    return 0;
}
