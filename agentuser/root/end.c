#include "root/end.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/text.h"
#include "format/reply.h"
#include "root/account/accounts.h"
#include "root/account/cgroup.h"
#include "root/account/processes.h"
#include "root/grant/closed.h"
#include "root/grant/sweep.h"
#include "root/self/audit.h"
#include "root/self/state.h"
#include "root/warden.h"

#include <signal.h>
#include <string.h>

int context_kill(struct keeper *keeper)
{
    if (keeper->phase != PHASE_LIVE)
        return 0;
    /* A pid namespace's first process is the last to die. Only then may a gate lose a holder. */
    child_kill(&keeper->init, -1);
    child_kill(&keeper->gate, -1);
    TRY(processes_kill(keeper->who.account.uid));
    keeper->phase = PHASE_DEAD;
    return 0;
}

/* The agent's files are journaled while their owner still shows whose they are. If the warden did
 * not get that far, a new one does it. But no warden can keep the user's files from them. */
static int hand_all_back(struct keeper *keeper, const struct ledger_content *content)
{
    TRY(warden_dismiss(keeper));
    if (keeper->phase == PHASE_SWEPT || !content->store)
        return 0;
    if (!keeper->plan) {
        keeper->who.owner = content->owner; /* for as long as the content lasts */
        keeper->who.first_uid = content->first_uid;
        TRY(user_assume_groups(&content->owner));
    }
    closed_set_owners(&keeper->who);
    TRY(warden_spawn(keeper, NULL, NULL));
    TRY(warden_brief(keeper, content->store, -1));
    TRY(warden_dismiss(keeper));
    if (keeper->phase == PHASE_SWEPT)
        return 0;
    notify(keeper->connection, "the journal may lack some of the files that %s made",
           keeper->who.account.name);
    return sweep(keeper, true, NULL);
}

static int take_all_back(struct keeper *keeper)
{
    const uid_t uid = keeper->who.account.uid;
    CLEANUP(ledger_content_free) struct ledger_content content = {0};
    TRY(context_kill(keeper));
    TRY(ledger_read(&keeper->ledger, &content));
    TRY(hand_all_back(keeper, &content));
    TRY(cgroup_remove(&keeper->who.account));
    TRY(account_withdraw(&keeper->who.account, &content));
    if (content.damaged_line)
        return fail(EBADMSG,
                    "line %zu of " LEDGERS_DIR "/%u is damaged (root can free the uid: "
                    "see agentuser-state(5))",
                    content.damaged_line, uid);
    return ledger_remove(&keeper->ledger, uid);
}

int context_end(struct keeper *keeper, const char *why)
{
    const struct account *account = &keeper->who.account;
    int result = take_all_back(keeper);
    AUTO_FREE char *cause = xstrdup(result < 0 ? failure() : why);
    audit(account, result < 0 ? "quarantine" : "end", account->name, "%s", cause);
    if (result < 0)
        return fail(
            result,
            "%s has not ended cleanly, so its uid stays reserved until agentuser gc succeeds: %s",
            account->name, cause);
    return 0;
}

/* A keeper ends its context at SIGTERM. If that went wrong, or there is none, we do. */
static int end_by_ledger(struct keeper *keeper)
{
    pid_t holder = ledger_holder(&keeper->ledger);
    AUTO_CLOSE int pidfd = holder > 0 ? open_pidfd(holder) : -1;
    if (holder < 0)
        return fail(ESRCH, "the keeper of %s runs in another pid namespace (end it from there)",
                    keeper->who.account.name);
    if (pidfd >= 0 && ledger_holder(&keeper->ledger) == holder)
        signal_pidfd(pidfd, SIGTERM);
    const int result = ledger_lock(&keeper->ledger);
    return result == 0 ? context_end(keeper, "orphaned") : result == -ENOENT ? 0 : result;
}

/* Returns whether the context is one that is to end. */
static int collect(struct keeper *keeper, const struct ending *ending)
{
    const struct account *account = &keeper->who.account;
    const bool expired = account->expires <= time_now() / NANOSECONDS;
    if (ending->wanted ? strcmp(account->context, ending->wanted) != 0
                       : !expired && ledger_holder(&keeper->ledger) != 0)
        return 0;
    if (!ending->dry_run)
        TRY(end_by_ledger(keeper));
    if (ending->report)
        channel_say(keeper->connection, "collected", "sss", account->context, account->name,
                    expired ? "expired" : "orphaned");
    return 1;
}

int contexts_end(int connection, const struct user *caller, struct ending ending)
{
    const bool everyone = caller->uid == ROOT && (ending.wanted || ending.report);
    AUTO_FREE uid_t *uids = NULL;
    size_t count = 0, failed = 0;
    TRY(accounts_list(&uids, &count));
    for (size_t i = 0; i < count; i++) {
        struct keeper keeper = KEEPER_INIT;
        keeper.connection = connection;
        int result = ledger_open(uids[i], &keeper.ledger, &keeper.who.account);
        if (result == 0 && (everyone || keeper.who.account.owner == caller->uid))
            result = collect(&keeper, &ending);
        else if (result == -ENOENT || !everyone || ending.wanted)
            result = 0;
        ledger_close(&keeper.ledger);
        if (result && ending.wanted)
            return result < 0 ? result : 0;
        if (result < 0)
            notify(connection, "%s", failure());
        failed += result < 0;
    }
    if (ending.wanted)
        return fail(ENOENT, "you have no such live context (see agentuser list)");
    return failed ? fail(EIO, "%zu of the contexts could not be ended", failed) : 0;
}
