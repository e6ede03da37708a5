#include "root/end.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/text.h"
#include "format/journal.h"
#include "root/accounts.h"
#include "root/audit.h"
#include "root/caller.h"
#include "root/cgroup.h"
#include "root/processes.h"
#include "root/reserve.h"
#include "root/state.h"
#include "root/sweep.h"

#include <signal.h>
#include <string.h>

static int take_all_back(struct live *live)
{
    const uid_t uid = live->account.uid;
    CLEANUP(ledger_content_free) struct ledger_content content = {0};
    TRY(processes_kill(uid, live->exposed || !live->plan));
    TRY(ledger_read(&live->ledger, &content));
    if (content.store) {
        /* The user may have removed the store; the files are handed back all the same. */
        if (!live->plan) {
            live->owner = content.owner; /* for this function's time only */
            live->first_uid = content.first_uid;
            TRY(user_assume_groups(&content.owner));
            store_open(live, content.store);
        }
        TRY(sweep(live, &content, SWEEP_END));
        journal_mark(live, MARK_END, "");
        if (!live->shares_journal)
            reserve_release(live->journal);
    }
    TRY(cgroup_remove(&live->account));
    TRY(account_withdraw(&live->account, &content));
    if (content.damaged_line)
        return fail(EBADMSG,
                    "line %zu of " LEDGERS_DIR "/%u is damaged (root can free the uid: "
                    "see agentuser-state(5))",
                    content.damaged_line, uid);
    return ledger_remove(&live->ledger, uid);
}

int context_end(struct live *live, const char *why)
{
    const struct account *account = &live->account;
    int result = take_all_back(live);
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
static int end_by_ledger(struct live *live)
{
    pid_t holder = ledger_holder(&live->ledger);
    AUTO_CLOSE int pidfd = holder > 0 ? open_pidfd(holder) : -1;
    if (holder < 0)
        return fail(ESRCH, "the keeper of %s runs in another pid namespace (end it from there)",
                    live->account.name);
    if (pidfd >= 0 && ledger_holder(&live->ledger) == holder)
        signal_pidfd(pidfd, SIGTERM);
    int result = ledger_lock(&live->ledger);
    if (result == 0)
        result = context_end(live, "orphaned");
    else if (result == -ENOENT)
        result = 0;
    close_at(&live->store);
    close_at(&live->journal);
    return result;
}

int context_destroy(int connection, const struct user *caller, const char *context)
{
    AUTO_FREE uid_t *uids = NULL;
    size_t count = 0;
    TRY(accounts_list(&uids, &count));
    for (size_t i = 0; i < count; i++) {
        struct live live = LIVE_INIT;
        live.connection = connection;
        bool found = ledger_open(uids[i], &live.ledger, &live.account) == 0 &&
                     strcmp(live.account.context, context) == 0 &&
                     (caller->uid == ROOT || caller->uid == live.account.owner);
        int result = found ? end_by_ledger(&live) : 0;
        ledger_close(&live.ledger);
        if (found)
            return result;
    }
    return fail(ENOENT, "you have no such live context (see agentuser list)");
}

static int collect(struct live *live, bool dry_run, bool report)
{
    bool expired = live->account.expires <= time_now() / NANOSECONDS;
    if (!expired && ledger_holder(&live->ledger) != 0)
        return 0;
    if (!dry_run)
        TRY(end_by_ledger(live));
    if (report)
        channel_say(live->connection, "collected", "sss", live->account.context, live->account.name,
                    expired ? "expired" : "orphaned");
    return 0;
}

int contexts_collect(int connection, const struct user *caller, bool everyone, bool dry_run,
                     bool report)
{
    AUTO_FREE uid_t *uids = NULL;
    size_t count = 0, failed = 0;
    TRY(accounts_list(&uids, &count));
    for (size_t i = 0; i < count; i++) {
        struct live live = LIVE_INIT;
        live.connection = connection;
        int result = ledger_open(uids[i], &live.ledger, &live.account);
        if (result == 0 && (everyone || live.account.owner == caller->uid))
            result = collect(&live, dry_run, report);
        else if (result == -ENOENT || !everyone)
            result = 0;
        if (result < 0)
            notify(connection, "%s", failure());
        failed += result < 0;
        ledger_close(&live.ledger);
    }
    return failed ? fail(EIO, "%zu of the contexts could not be ended", failed) : 0;
}
