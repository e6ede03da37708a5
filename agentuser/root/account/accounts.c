#include "root/account/accounts.h"

#include "base/error.h"
#include "base/text.h"
#include "base/walk.h"
#include "format/helper.h"
#include "format/nscd.h"
#include "root/account/processes.h"
#include "root/mount/view.h"
#include "root/self/child.h"
#include "root/self/state.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

int accounts_list(uid_t **ret, size_t *ret_count)
{
    DIR *ledgers = opendir(LEDGERS_DIR);
    if (!ledgers)
        return fail(errno, "cannot read " LEDGERS_DIR ": %m");
    int64_t uid;
    for (const struct dirent *entry; (entry = readdir(ledgers));)
        if (*entry->d_name != '.' && parse_count(entry->d_name, &uid) == 0 && uid > ROOT &&
            uid < UINT32_MAX)
            *PUSH(*ret, *ret_count) = (uid_t)uid;
    closedir(ledgers);
    return 0;
}

static int check_room(const struct keeper *keeper)
{
    AUTO_FREE uid_t *uids = NULL;
    size_t count = 0;
    int64_t mine = 0;
    TRY(accounts_list(&uids, &count));
    for (size_t i = 0; i < count; i++) {
        CLEANUP(ledger_close) struct ledger ledger;
        struct account other;
        if (ledger_open(uids[i], &ledger, &other) < 0)
            continue;
        const bool same_name = strcmp(other.name, keeper->who.account.name) == 0;
        if (same_name && other.owner != keeper->who.owner.uid)
            return fail(EEXIST, "the account %s is now uid %u's (start a new context)", other.name,
                        other.owner);
        if (same_name)
            return fail(EEXIST, "the account %s is still there (try agentuser destroy %s)",
                        other.name, other.name);
        mine += other.owner == keeper->who.owner.uid;
    }
    if (mine >= keeper->config->per_user)
        return fail(EDQUOT,
                    "you have %jd live contexts, the limit per user (end one with "
                    "agentuser destroy)",
                    (intmax_t)mine);
    return 0;
}

/* Modules leave all kinds of errno for "not found". Only these say that we could not look. */
static int lookup_result(const void *entry)
{
    if (!entry && (errno == EIO || errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        return fail(errno, "cannot read the user database: %m");
    errno = 0;
    return entry != NULL;
}

/* Both give above 0, 0, or a failure. */
static int gid_is_taken(gid_t gid)
{
    errno = 0;
    const int taken = lookup_result(getgrgid(gid));
    return taken ? taken : id_is_listed("/etc/subgid", gid);
}

static int is_taken(uid_t uid)
{
    int taken = ledger_exists(uid);
    errno = 0;
    taken = taken ? taken : lookup_result(getpwuid(uid));
    taken = taken ? taken : id_is_listed("/etc/subuid", uid);
    taken = taken ? taken : gid_is_taken(uid);
    return taken ? taken : processes_list(uid, NULL);
}

/* Round-robin, so that an entry which the user copied out of a zone is stale for longest. */
static int take_uid(struct keeper *keeper)
{
    const struct admin_config *config = keeper->config;
    uid_t uid = state_last_uid();
    for (uid_t left = config->last_uid - config->first_uid + 1; left > 0; left--) {
        uid = uid < config->first_uid || uid >= config->last_uid ? config->first_uid : uid + 1;
        int taken = is_taken(uid);
        TRY(taken);
        if (taken)
            continue;
        keeper->who.account.uid = uid;
        TRY(state_set_last_uid(uid));
        return ledger_create(&keeper->ledger, &keeper->who.account, &keeper->who.owner,
                             keeper->plan->store, keeper->who.first_uid);
    }
    return fail(EUSERS,
                "no uid from %u to %u is free (run sudo agentuser gc, or widen uid-range "
                "in " CONFIG_PATH ")",
                config->first_uid, config->last_uid);
}

static int remove_or_fail(int dirfd, const char *name, const char *path)
{
    const int result = remove_tree(dirfd, name);
    return result < 0 ? fail(result, "cannot remove %s: %m", path) : 0;
}

static int visit_to_remove(const struct walk_entry *entry, void *data)
{
    (void)data;
    return remove_or_fail(entry->dirfd, entry->name, entry->path);
}

/* The agent may have let others into its home. So that is emptied with the account's rights: root's
 * would remove whatever they had moved there. */
static int remove_live_directory(const struct account *account)
{
    AUTO_FREE char *top = state_live_path(account, ""), *home = state_live_path(account, "home");
    if (rmdir(home) < 0 && errno != ENOENT) {
        AUTO_CLOSE int fd = open(home, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0 || fchown(fd, account->uid, account->uid) < 0 || fchmod(fd, 0700) < 0)
            return fail(errno, "cannot open %s: %m", home);
        {
            ACTING_AS(account->uid);
            TRY(walk_tree(fd, home, &(struct walk){.visit = visit_to_remove}));
        }
        if (rmdir(home) < 0)
            return fail(errno, "cannot remove %s: %m", home);
    }
    return remove_or_fail(AT_FDCWD, top, top);
}

/* Of an account whose name is not known, only the record by uid can be found. */
static int unpublish(const struct account *account)
{
    AUTO_FREE char *by_name = xprintf(ACCOUNTS_DIR "/%s", account->name);
    AUTO_FREE char *by_uid = xprintf(ACCOUNTS_DIR "/%u", account->uid);
    if (*account->name) {
        TRY(remove_live_directory(account));
        TRY(remove_or_fail(AT_FDCWD, by_name, by_name));
    }
    return remove_or_fail(AT_FDCWD, by_uid, by_uid);
}

static int publish(const struct account *account)
{
    char text[ACCOUNT_TEXT_SIZE];
    AUTO_FREE char *by_uid = xprintf(ACCOUNTS_DIR "/%u", account->uid);
    AUTO_FREE char *by_name = xprintf(ACCOUNTS_DIR "/%s", account->name);
    AUTO_FREE char *top = state_live_path(account, ""), *home = state_live_path(account, "home");
    /* A power cut can leave these behind without their ledger. */
    TRY(unpublish(account));
    TRY(or_errno(mkdir(top, 0755)));
    TRY(or_errno(mkdir(home, 0700)));
    TRY(or_errno(chown(home, account->uid, account->uid)));
    TRY(state_write(by_uid, 0644, text, account_format(account, text)));
    return or_errno(link(by_uid, by_name));
}

int account_allocate(struct keeper *keeper)
{
    struct account *account = &keeper->who.account;
    int64_t ttl = keeper->plan->ttl ? keeper->plan->ttl : keeper->config->longest_ttl;
    if (ttl > keeper->config->longest_ttl)
        return fail(ERANGE,
                    "the ttl is above the administrator's longest-ttl of %jd seconds (ask "
                    "for less)",
                    (intmax_t)keeper->config->longest_ttl);
    account_name(account->context, account->name);
    /* The caller chose the UUID. Names of our own accounts are checked under the lock. */
    const struct passwd *namesake = getpwnam(account->name);
    struct account ours;
    if (namesake && (account_by_name(account->name, &ours) < 0 || ours.uid != namesake->pw_uid))
        return fail(EEXIST, "this machine has a user %s (start a new context)", account->name);
    account->expires = (time_now() + NANOSECONDS - 1) / NANOSECONDS + ttl;
    TRY(view_choose_groups(keeper, gid_is_taken));
    {
        HOLDING(LOCK_ACCOUNTS);
        TRY(check_room(keeper));
        TRY(take_uid(keeper));
    }
    int result = publish(account);
    nscd_forget_accounts();
    return result < 0 ? fail(result, "cannot make the account in " STATE_DIR ": %m") : 0;
}

struct leavings {
    uid_t uid;
    char *directory;
};

/* As the account, so that nothing but its own can be lost. */
static int run_usher_to_clear(const void *data)
{
    const struct leavings *leavings = data;
    TRY(become_account(leavings->uid, NULL, 0));
    execve(USHER_PATH, (char *[]){"agentuser-usher", USHER_CLEAR, leavings->directory, NULL},
           (char *[]){NULL});
    return fail(errno, "cannot run " USHER_PATH ": %m");
}

int account_withdraw(const struct account *account, const struct ledger_content *content)
{
    for (const struct item *it = content->items; it < content->items + content->count; it++)
        if (it->kind == ITEM_SCRATCH)
            TRY(in_child(run_usher_to_clear, &(struct leavings){account->uid, (char *)it->path}));
    TRY(unpublish(account));
    nscd_forget_accounts();
    return 0;
}
