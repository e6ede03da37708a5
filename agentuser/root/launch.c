#include "root/launch.h"

#include "base/channel.h"
#include "base/error.h"
#include "root/account/accounts.h"
#include "root/account/cgroup.h"
#include "root/account/login.h"
#include "root/grant/closed.h"
#include "root/grant/grants.h"
#include "root/mount/gate.h"
#include "root/mount/mounts.h"
#include "root/mount/zones.h"
#include "root/self/audit.h"
#include "root/self/state.h"
#include "root/usher.h"
#include "root/warden.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* Our ends of the usher's channels, and the sockets that go to the warden. */
struct launching {
    struct usher_start usher;
    int lifeline, traps, report, listener, broker_socket;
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

/* The usher is the warden's child, since Yama lets a process read only its descendants. */
static int spawn(struct keeper *keeper, struct launching *start)
{
    keeper->watch = watch_choose(&keeper->zones, keeper->watched, keeper->witness >= 0);
    const pid_t usher = warden_spawn(keeper, usher_spawn, &start->usher);
    TRY(usher);
    /* The witness can name a file only while its mount is attached, so this stays open. */
    AUTO_FREE char *mounts = xprintf("/proc/%d/ns/mnt", usher);
    (void)!open(mounts, O_RDONLY | O_CLOEXEC);
    return child_watch(&keeper->init, usher);
}

static int open_zones(struct keeper *keeper)
{
    zones_close(&keeper->zones);
    TRY(zones_open(keeper, keeper->plan, &keeper->zones));
    return zones_hide_closed(keeper);
}

static int fall_back_to_basic(struct keeper *keeper, struct launching *start)
{
    if (plan_needs_namespaces(keeper->plan))
        return fail(EPERM,
                    "namespaces are refused here, and rules for the network, new programs, devices "
                    "or sensitive "
                    "files need them (give the container CAP_SYS_ADMIN, or drop those rules)");
    if (!keeper->plan->allow_basic)
        return fail(EPERM, "namespaces are refused here, and the profile forbids the basic level "
                           "(give the container CAP_SYS_ADMIN, or allow that level)");
    keeper->basic = true;
    close_at(&keeper->gates[GATE_PRIVATE]);
    close_at(&keeper->witness);
    keeper->who.view_group_count = 0;
    TRY(open_zones(keeper));
    TRY(grants_expose(keeper));
    return spawn(keeper, start);
}

static int audit_start(const struct keeper *keeper)
{
    const struct account *account = &keeper->who.account;
    TRY(audit(account, "start", account->name,
              "uid=%u level=%s warden=%s expires=%jd program=%.256s", account->uid,
              keeper->basic ? "basic" : "full", keeper->watched ? "yes" : "no",
              (intmax_t)account->expires, keeper->plan->program ? keeper->plan->program : ""));
    for (size_t i = 0; i < keeper->plan->services.count; i++)
        TRY(audit(account, "service", keeper->plan->services.item[i], "given"));
    for (size_t i = 0; i < keeper->zones.count; i++) {
        const struct open_zone *zone = keeper->zones.item[i];
        if (!zone->internal)
            TRY(audit(account, "zone", zone->path, "%s%s", zone_kind_name(zone->kind),
                      !zone_is_shown(zone)          ? ""
                      : zone->method == METHOD_VIEW ? " view"
                                                    : " acl"));
    }
    return 0;
}

static int brief(struct keeper *keeper, const struct launching *start, int plan)
{
    const int fds[] = {start->listener, start->traps, start->broker_socket, keeper->broker};
    AUTO_BUF struct buf text = {0};
    record_add(&text, "sockets", "");
    TRY(warden_brief(keeper, keeper->plan->store, plan));
    const int result = channel_offer(keeper->channel, &text, fds, keeper->broker < 0 ? 3 : 4);
    close_at(&keeper->broker);
    close_at(&keeper->gate_broker);
    return result < 0 ? fail(result, "cannot start the warden: %m") : 0;
}

/* Until their exec, the usher and the gate are copies of us. No request is served before that. */
static int await_execs(struct launching *start)
{
    AUTO_MESSAGE struct message reply = {0};
    const char *text = "the context's first process died";
    close_at(&start->usher.fds[USHER_REPORT]);
    if (channel_receive(start->report, &reply) == 0)
        return 0;
    record_get(&reply.record, 0, "s", &text);
    return fail(EIO, "%s", text);
}

static int start_context(struct keeper *keeper, struct launching *start, int plan)
{
    keeper->cgroup = cgroup_make(keeper);
    int result = mounts_prepare(keeper);
    if (result == 0)
        result = spawn(keeper, start);
    if (result == -EPERM || result == -EACCES || result == -ENOSYS || result == -ENOSPC ||
        result == -EINVAL)
        result = fall_back_to_basic(keeper, start);
    if (result == 0)
        result = gate_start(keeper, start->usher.fds[USHER_REPORT]);
    if (result < 0)
        signal_pidfd(keeper->warden.pidfd, SIGKILL); /* It would wait for its brief. */
    TRY(result);
    TRY(brief(keeper, start, plan));
    TRY(capabilities_narrow());
    TRY(audit_start(keeper));
    TRY(grants_note_trees(keeper));
    TRY(await_execs(start));
    for (size_t i = 0; i < keeper->zones.count; i++)
        keeper->zones.item[i]->fresh = false;
    start->lifeline = -1; /* It stays open for as long as the keeper lives. */
    return 0;
}

static void start_free(struct launching *start)
{
    for (int i = 0; i < USHER_DESCRIPTORS; i++)
        close_at(&start->usher.fds[i]);
    close_at(&start->lifeline);
    close_at(&start->traps);
    close_at(&start->report);
    close_at(&start->listener);
    close_at(&start->broker_socket);
}

int launch(struct keeper *keeper, int plan)
{
    CLEANUP(start_free)
    struct launching start = {{keeper, .fds = {-1, -1, -1, -1, -1}}, -1, -1, -1, -1, -1};
    const struct account *account = &keeper->who.account;
    int *fds = start.usher.fds;
    TRY(login_check(keeper));
    TRY(user_assume_groups(&keeper->who.owner));
    TRY(open_zones(keeper));
    TRY(account_allocate(keeper));
    closed_set_owners(&keeper->who);
    TRY(login_open_session(keeper));
    TRY(user_assume_groups(&keeper->who.owner)); /* A module may have changed them. */
    TRY(fds[USHER_SOCKET] = listen_at(account, "usher"));
    TRY(start.listener = listen_at(account, "keeper"));
    TRY(start.broker_socket = listen_at(account, "broker"));
    /* By descriptor, since a zone may cover its path. */
    fds[USHER_PROGRAM] = open(USHER_PATH, O_PATH | O_CLOEXEC);
    if (fds[USHER_PROGRAM] < 0)
        return fail(errno, "cannot open " USHER_PATH ": %m (install agentuser again)");
    TRY(make_channel(&start.lifeline, &fds[USHER_KEEPER]));
    TRY(make_channel(&start.traps, &fds[USHER_WARDEN]));
    TRY(make_channel(&start.report, &fds[USHER_REPORT]));
    return start_context(keeper, &start, plan);
}
