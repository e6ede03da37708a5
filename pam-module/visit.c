#include "pam-module/visit.h"

#include "base/error.h"
#include "base/variable.h"
#include "pam-module/peer.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define KEEPER_DATA "pam_agentuser_keeper"
enum { USHER_SECONDS = 10 };

struct answer {
    const struct call *call;
    struct limits limits;
};

static void tell_refusal(const struct call *call, const struct record *record)
{
    if (peer_refuses(record) && record->count)
        call_tell(call, 0, "%s", record->field[0]);
}

static int hear_keeper(const struct record *record, void *data)
{
    struct answer *answer = data;
    tell_refusal(answer->call, record);
    return record_is(record, "caps") ? limits_read(record, &answer->limits) : 0;
}

static int put(const struct call *call, const char *entry)
{
    return pam_putenv(call->pam, entry) == PAM_SUCCESS ? 0 : -EINVAL;
}

static int hear_usher(const struct record *record, void *data)
{
    /* Other modules pass PAM's environment to programs that they run as root. */
    static const char *const loading[] = {"LD_",     "GLIBC_", "GCONV_PATH", "LOCPATH",
                                          "NLSPATH", "BASH_",  "ENV",        "SHELLOPTS",
                                          "PS4",     "IFS",    NULL};
    const struct answer *answer = data;
    const char *entry;
    tell_refusal(answer->call, record);
    if (!record_is(record, "variable"))
        return 0;
    TRY(record_get(record, 0, "s", &entry));
    if (!strchr(entry, '=') || variable_is_among(entry, loading) ||
        variable_describes_terminal(entry))
        return 0;
    return put(answer->call, entry);
}

static int take_environment(struct answer *answer)
{
    const struct account *account = &answer->call->account;
    AUTO_CLOSE int usher = peer_connect(account, "usher");
    TRY(usher);
    /* The agent can stop the process that answers. */
    const struct timeval patience = {.tv_sec = USHER_SECONDS};
    TRY(or_errno(setsockopt(usher, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience)));
    TRY(peer_ask(usher, "environment\n", hear_usher, answer));

    char entry[sizeof "TMPDIR=" LIVE_DIR "/home" + sizeof "AGENTUSER_CONTEXT=" + UUID_SIZE];
    snprintf(entry, sizeof entry, "AGENTUSER_CONTEXT=%s", account->context);
    TRY(put(answer->call, entry));
    snprintf(entry, sizeof entry, "TMPDIR=" LIVE_DIR "/%s/home", account->name);
    return put(answer->call, entry);
}

/* The host stays out of the context's cgroup, which could not be removed while it waits there. */
static int confine_host(const struct limits *limits)
{
    TRY(limits_apply(limits, false));
    if (limits->cpu)
        TRY(or_errno(setpriority(PRIO_PROCESS, 0, PRIO_MAX - 1)));
    return or_errno(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
}

/* A host's child ends its copy of the handle too, so this must only close. */
static void drop_keeper(pam_handle_t *pam, void *data, int status)
{
    (void)pam;
    /* That child may have closed the descriptor and reused its number. */
    if (!(status & PAM_DATA_SILENT))
        close_at(data);
    free(data);
}

static int enter(const struct call *call, bool direct)
{
    struct answer answer = {.call = call};
    AUTO_CLOSE int keeper = peer_connect(&call->account, "keeper");
    TRY(keeper);
    TRY(peer_ask(keeper, direct ? "enter 1\n" : "enter 0\n", hear_keeper, &answer));
    if (direct) {
        TRY(take_environment(&answer));
        TRY(confine_host(&answer.limits));
    }
    int *held = malloc(sizeof *held);
    if (!held || pam_set_data(call->pam, KEEPER_DATA, held, drop_keeper) != PAM_SUCCESS) {
        free(held);
        return -ENOMEM;
    }
    *held = TAKE_FD(keeper);
    return 0;
}

int visit_open(const struct call *call, bool direct)
{
    int result = enter(call, direct);
    /* Never PAM_SESSION_ERR: sudo takes that for a warning, and runs the command. */
    if (result == -EREMOTEIO)
        return PAM_PERM_DENIED;
    if (result < 0)
        return call_tell(call, PAM_SYSTEM_ERR, "cannot enter %s: %s (try agentuser gc)",
                         call->account.name, strerror(-result));
    if (direct)
        call_tell(call, 0,
                  "outside its own shell, %s runs at the basic level, with no old "
                  "versions saved",
                  call->account.name);
    return PAM_SUCCESS;
}

int visit_close(const struct call *call)
{
    const void *held = NULL;
    if (pam_get_data(call->pam, KEEPER_DATA, &held) != PAM_SUCCESS || !held)
        return PAM_IGNORE;
    int result =
        peer_ask(*(const int *)held, "leave\n", hear_keeper, &(struct answer){.call = call});
    pam_set_data(call->pam, KEEPER_DATA, NULL, NULL);
    /* Without a keeper, the files were handed back at the context's end, or will be by gc. */
    return result == 0 || result == -ECONNRESET ? PAM_SUCCESS : PAM_SESSION_ERR;
}
