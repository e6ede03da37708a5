#include "root/launch.h"

#include "base/channel.h"
#include "base/error.h"
#include "format/helper.h"
#include "format/journal.h"
#include "root/accounts.h"
#include "root/audit.h"
#include "root/caller.h"
#include "root/cgroup.h"
#include "root/filter.h"
#include "root/gate.h"
#include "root/grants.h"
#include "root/loans.h"
#include "root/login.h"
#include "root/mounts.h"
#include "root/places.h"
#include "root/processes.h"
#include "root/state.h"
#include "root/sweep.h"
#include "root/tree.h"
#include "root/view.h"
#include "root/warden/warden.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the first process needs. */
struct start {
    struct live *live;
    struct strings environment;
    int usher, usher_socket;
    int lifeline[2]; /* the keeper's end, and its own */
};

/* The owner and the account may connect; the listener checks who did all the same. */
static int listen_at(const struct account *account, const char *name)
{
    AUTO_FREE char *path = state_live_path(account, name);
    AUTO_CLOSE int fd = channel_listen(path);
    if (fd < 0 || chown(path, account->owner, account->uid) < 0 || chmod(path, 0660) < 0)
        return fail(fd < 0 ? fd : errno, "cannot listen at %s: %m", path);
    return TAKE_FD(fd);
}

static void add_variable(struct strings *environment, const char *name, const char *value)
{
    AUTO_FREE char *variable = xprintf("%s=%s", name, value);
    strings_add(environment, variable);
}

static int place_descriptors(struct start *start)
{
    const int spare = USHER_LIFELINE + 1;
    int listener = fcntl(start->usher_socket, F_DUPFD, spare + 1);
    int lifeline = fcntl(start->lifeline[1], F_DUPFD, spare + 1);
    int usher = fcntl(start->usher, F_DUPFD, spare + 1);
    if (listener < 0 || lifeline < 0 || usher < 0 || dup2(listener, USHER_LISTENER) < 0 ||
        dup2(lifeline, USHER_LIFELINE) < 0 || dup3(usher, spare, O_CLOEXEC) < 0)
        return fail(errno, "cannot pass descriptors: %m");
    closefrom(spare + 1);
    start->lifeline[1] = USHER_LIFELINE;
    start->usher = spare;
    return 0;
}

static int raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    AUTO_CLOSE int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0 || ioctl(control, SIOCSIFFLAGS, &request) < 0)
        return fail(errno, "cannot bring up the context's loopback: %m");
    return 0;
}

/* Runs in the new process, beside the keeper's scan, and returns only if it fails. */
static int become_usher(struct start *start)
{
    struct live *live = start->live;
    const struct account *account = &live->account;
    AUTO_FREE char *home = state_live_path(account, "home");
    add_variable(&start->environment, "HOME", live->plan->home ? live->plan->home : home);
    add_variable(&start->environment, "USER", account->name);
    add_variable(&start->environment, "LOGNAME", account->name);
    add_variable(&start->environment, "AGENTUSER_CONTEXT", account->context);
    if (live->cgroup)
        TRY(cgroup_join(account));
    else if (live->plan->limits.cpu)
        setpriority(PRIO_PROCESS, 0, PRIO_MAX - 1);
    if (live->basic)
        add_variable(&start->environment, "TMPDIR", home);
    else
        TRY(tree_build(live));
    if (live->plan->own_network)
        TRY(raise_loopback());
    TRY(place_descriptors(start));
    TRY(become_account(account->uid, live->view_groups, live->view_group_count));
    /* Without a pid namespace the usher must live to kill the rest: the lifeline tells it when. */
    if (setsid() < 0 || (!live->basic && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0))
        return fail(errno, "cannot start the context's first process: %m");
    AUTO_CLOSE int listener = -1;
    TRY(filter_install(live, &listener));

    AUTO_MESSAGE struct message go = {0};
    AUTO_BUF struct buf done = {0};
    record_add(&done, "done", "");
    if (channel_send(USHER_LIFELINE, &done, &listener, listener >= 0) < 0 ||
        channel_receive(USHER_LIFELINE, &go) <= 0)
        return fail(EPIPE, "the keeper is gone");
    close_at(&listener);
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_IGN); /* This drops what the caller had made pending. */
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    AUTO_FREE char *owner = xprintf("%u", account->owner);
    rlimits_for_agent();
    if (limits_apply(&live->plan->limits, live->cgroup) == 0)
        fexecve(start->usher, (char *[]){"agentuser-usher", owner, NULL}, start->environment.item);
    return fail(errno, "cannot run " USHER_PATH ": %m");
}

/* Like fork, but into new namespaces. No other thread is running. */
static int spawn(struct start *start)
{
    struct live *live = start->live;
    const long flags = SIGCHLD | (live->basic ? 0 : CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC) |
                       (live->plan->own_network ? CLONE_NEWNET : 0);
#ifdef __s390__
    pid_t child = (pid_t)syscall(SYS_clone, 0, flags, 0, 0, 0);
#else
    pid_t child = (pid_t)syscall(SYS_clone, flags, 0, 0, 0, 0);
#endif
    if (child == 0) {
        int result = become_usher(start);
        answer(start->lifeline[1], result);
        _exit(EXIT_OWN_FAILURE);
    }
    if (child < 0)
        return fail(errno, "cannot start the context's first process: %m");
    live->init = open_pidfd(live->init_pid = child);
    return live->init < 0 ? fail(EIO, "cannot watch the context's first process: %m") : 0;
}

static int fall_back_to_basic(struct start *start)
{
    struct live *live = start->live;
    if (plan_needs_namespaces(live->plan))
        return fail(
            EPERM,
            "namespaces are refused here, and rules for the network, new programs or sensitive "
            "files need them (give the container CAP_SYS_ADMIN, or drop those rules)");
    if (!live->plan->allow_basic)
        return fail(EPERM, "namespaces are refused here, and the profile forbids the basic level "
                           "(give the container CAP_SYS_ADMIN, or allow that level)");
    notify(live->connection,
           "namespaces are refused here, so this runs at the basic level: the "
           "agent shares /tmp, sees your processes, and can write where anyone can");
    if (live->plan->limits.temporary)
        notify(live->connection, "the tmp limit does not hold at the basic level");
    live->basic = live->exposed = true;
    close_at(&live->gates[GATE_PRIVATE]);
    live->view_group_count = 0;
    places_close(live);
    TRY(places_open(live, live->plan));
    TRY(places_hide_closed(live));
    return spawn(start);
}

static int audit_start(const struct live *live)
{
    const struct account *account = &live->account;
    TRY(audit(account, "start", account->name,
              "uid=%u level=%s warden=%s expires=%jd program=%.256s", account->uid,
              live->basic ? "basic" : "full", live->warden ? "yes" : "no",
              (intmax_t)account->expires, live->plan->program ? live->plan->program : ""));
    for (size_t i = 0; i < live->place_count; i++) {
        const struct place *place = live->places[i];
        if (!place->internal)
            TRY(audit(account, "zone", place->path, "%s%s", zone_kind_name(place->kind),
                      !place_is_shown(place) ? ""
                      : place->view          ? " view"
                                             : " acl"));
    }
    return 0;
}

static int start_context(struct start *start)
{
    struct live *live = start->live;
    live->warden = live->plan->undo && listener_is_available();
    if (live->plan->undo && !live->warden)
        notify(live->connection, "seccomp notification is not to be had here, so no old versions "
                                 "are saved: only new files can be reverted");
    for (size_t i = 0; !live->warden && i < live->place_count; i++) {
        const struct place *place = live->places[i];
        if (place->flags & (ZONE_SENSITIVE | ZONE_WATCHED))
            return fail(EINVAL,
                        "%s holds sensitive files, and only a warden can mark what is made of them "
                        "(run with undo)",
                        place->path);
        if (place->kind == ZONE_ASK)
            notify(live->connection, "with no warden nobody can be asked, so %s is protected",
                   place->path);
    }
    if (!live->warden && live->plan->exec == EXEC_ASK)
        notify(live->connection, "with no warden nobody can be asked, so new programs are denied");
    if (plan_wants_view(live->plan))
        view_choose_groups(live);
    live->cgroup = cgroup_make(live);
    int result = mounts_prepare(live);
    if (result == 0)
        result = spawn(start);
    if (result == -EPERM || result == -EACCES || result == -ENOSYS || result == -ENOSPC ||
        result == -EINVAL)
        result = fall_back_to_basic(start);
    TRY(result);
    close_at(&start->lifeline[1]);
    if (!scope_is_supported() && !live->plan->own_network)
        notify(live->connection, "this kernel has no Landlock scopes (Linux 6.12), so the agent "
                                 "can reach abstract sockets such as X11's");
    if (gates_exist(live))
        TRY(live->gate_process = gate_start(live));
    TRY(audit_start(live));
    TRY(grants_make(live));

    AUTO_MESSAGE struct message reply = {0};
    const char *text = "the context's first process died";
    if (channel_receive(start->lifeline[0], &reply) <= 0 || !record_is(&reply.record, "done")) {
        record_get(&reply.record, 0, "s", &text);
        return fail(EIO, "%s", text);
    }
    for (size_t i = 0; i < live->place_count; i++)
        live->places[i]->fresh = false;
    TRY(loans_resume(live, &live->plan->lent));
    TRY(journal_mark(live, MARK_START, ""));
    if (live->warden)
        TRY(warden_start(live, reply.fd_count ? TAKE_FD(reply.fd[0]) : -1));
    if (channel_say(start->lifeline[0], "go", "") < 0)
        return fail(EIO, "%s", text);
    start->lifeline[0] = -1; /* It stays open for as long as the keeper lives. */
    return 0;
}

static void start_free(struct start *start)
{
    strings_free(&start->environment);
    close_at(&start->usher);
    close_at(&start->usher_socket);
    close_at(&start->lifeline[0]);
    close_at(&start->lifeline[1]);
}

int launch(struct live *live, int *ret_listener, int *ret_broker)
{
    CLEANUP(start_free) struct start start = {live, {0}, -1, -1, {-1, -1}};
    TRY(login_check(live));
    TRY(user_assume_groups(&live->owner));
    TRY(store_open(live, live->plan->store));
    TRY(places_open(live, live->plan));
    TRY(places_hide_closed(live));
    TRY(account_allocate(live));
    TRY(login_open_session(live, &start.environment));
    TRY(user_assume_groups(&live->owner)); /* A module may have changed them. */
    TRY(start.usher_socket = listen_at(&live->account, "usher"));
    TRY(*ret_listener = listen_at(&live->account, "keeper"));
    TRY(*ret_broker = listen_at(&live->account, "broker"));
    /* By descriptor, since a zone may cover its path. */
    start.usher = open(USHER_PATH, O_PATH | O_CLOEXEC);
    if (start.usher < 0)
        return fail(errno, "cannot open " USHER_PATH ": %m (install agentuser again)");
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, start.lifeline) < 0)
        return fail(errno, "cannot make a socket: %m");
    return start_context(&start);
}

void launch_stop(struct live *live)
{
    const idtype_t by_pidfd = 3; /* P_PIDFD, which glibc names from 2.36 on */
    siginfo_t death;
    if (live->init >= 0 && signal_pidfd(live->init, SIGKILL) == 0)
        waitid(by_pidfd, (id_t)live->init, &death, WEXITED);
}
