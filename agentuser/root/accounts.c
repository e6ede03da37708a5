#include "root/accounts.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "base/walk.h"
#include "root/processes.h"
#include "root/state.h"
#include "root/view.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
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

static int check_room(const struct live *live)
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
        const bool same_name = strcmp(other.name, live->account.name) == 0;
        if (same_name && other.owner != live->owner.uid)
            return fail(EEXIST, "the account %s is now uid %u's (start a new context)", other.name,
                        other.owner);
        if (same_name)
            return fail(EEXIST, "the account %s is still there (try agentuser destroy %s)",
                        other.name, other.name);
        mine += other.owner == live->owner.uid;
    }
    if (mine >= live->config->per_user)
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

#define SUBORDINATE_RANGE "%*[^:]:%llu:%llu"

/* Both give above 0, 0, or a failure. */
static int gid_is_taken(gid_t gid)
{
    errno = 0;
    const int taken = lookup_result(getgrgid(gid));
    return taken ? taken : id_is_listed("/etc/subgid", SUBORDINATE_RANGE, gid);
}

static int is_taken(uid_t uid)
{
    int taken = ledger_exists(uid);
    errno = 0;
    taken = taken ? taken : lookup_result(getpwuid(uid));
    taken = taken ? taken : id_is_listed("/etc/subuid", SUBORDINATE_RANGE, uid);
    taken = taken ? taken : gid_is_taken(uid);
    return taken ? taken : processes_count(uid);
}

/* Round-robin, so that an entry which the user copied out of a zone is stale for longest. */
static int take_uid(struct live *live)
{
    const struct config *config = live->config;
    uid_t uid = state_last_uid();
    for (uid_t left = config->last_uid - config->first_uid + 1; left > 0; left--) {
        uid = uid < config->first_uid || uid >= config->last_uid ? config->first_uid : uid + 1;
        int taken = is_taken(uid);
        TRY(taken);
        if (taken)
            continue;
        live->account.uid = uid;
        TRY(state_set_last_uid(uid));
        return ledger_create(&live->ledger, &live->account, &live->owner, live->plan->store,
                             live->first_uid);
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
    struct stat status;
    if (rmdir(home) < 0 && errno != ENOENT) {
        AUTO_CLOSE int fd = open(home, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0 || fstat(fd, &status) < 0 || fchmod(fd, 0700) < 0)
            return fail(errno, "cannot open %s: %m", home);
        {
            ACTING_AS(status.st_uid);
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

int account_allocate(struct live *live)
{
    struct account *account = &live->account;
    int64_t ttl = live->plan->ttl ? live->plan->ttl : live->config->longest_ttl;
    if (ttl > live->config->longest_ttl)
        return fail(ERANGE,
                    "the ttl is above the administrator's longest-ttl of %jd seconds (ask "
                    "for less)",
                    (intmax_t)live->config->longest_ttl);
    memcpy(account->context, live->plan->context, UUID_SIZE);
    account_name(account->context, account->name);
    /* The caller chose the UUID. Names of our own accounts are checked under the lock. */
    const struct passwd *namesake = getpwnam(account->name);
    struct account ours;
    if (namesake && (account_by_name(account->name, &ours) < 0 || ours.uid != namesake->pw_uid))
        return fail(EEXIST, "this machine has a user %s (start a new context)", account->name);
    account->owner = live->owner.uid;
    account->expires = (time_now() + NANOSECONDS - 1) / NANOSECONDS + ttl;
    TRY(view_check_groups(live, gid_is_taken));
    {
        HOLDING(LOCK_ACCOUNTS);
        TRY(check_room(live));
        TRY(take_uid(live));
    }
    int result = publish(account);
    return result < 0 ? fail(result, "cannot make the account in " STATE_DIR ": %m") : 0;
}

static int visit_scratch(const struct walk_entry *entry, void *data)
{
    struct node node;
    if (node_stat(entry->dirfd, entry->name, &node) < 0 || !node.mode)
        return 0;
    if (node.uid != getuid())
        return S_ISDIR(node.mode) ? WALK_ENTER : 0;
    return visit_to_remove(entry, data);
}

static int pass_unreadable(const char *path, int error, void *data)
{
    (void)data;
    return error == -EACCES ? 0 : fail(error, "cannot read the directory %s: %m", path);
}

/* Each line of these files has an object's id second. Only its owner may remove it. */
static void remove_ipc_objects(void)
{
    static const char *const tables[] = {"/proc/sysvipc/shm", "/proc/sysvipc/sem",
                                         "/proc/sysvipc/msg"};
    for (size_t i = 0; i < COUNT(tables); i++) {
        AUTO_FCLOSE FILE *table = fopen(tables[i], "re");
        char word[16];
        int64_t id;
        while (table && fscanf(table, "%*s %15s%*[^\n]", word) == 1) {
            if (parse_count(word, &id) < 0)
                continue;
            if (i == 0)
                shmctl((int)id, IPC_RMID, NULL);
            else if (i == 1)
                semctl((int)id, 0, IPC_RMID);
            else
                msgctl((int)id, IPC_RMID, NULL);
        }
    }
}

struct leavings {
    uid_t uid;
    const struct ledger_content *content;
};

/* As the account, so that nothing but its own can be lost. */
static int clear_shared_places(const void *data)
{
    const struct leavings *leavings = data;
    const struct walk walk = {.visit = visit_scratch, .unreadable = pass_unreadable};
    TRY(become_account(leavings->uid, NULL, 0));
    remove_ipc_objects();
    for (size_t i = 0; i < leavings->content->count; i++) {
        const struct item *item = &leavings->content->items[i];
        if (item->kind != ITEM_SCRATCH)
            continue;
        AUTO_CLOSE int fd = path_open(AT_FDCWD, item->path, O_PATH | O_DIRECTORY);
        if (fd >= 0)
            TRY(walk_tree(fd, item->path, &walk));
    }
    return 0;
}

int account_withdraw(const struct account *account, const struct ledger_content *content)
{
    for (size_t i = 0; i < content->count; i++) {
        if (content->items[i].kind == ITEM_SCRATCH) {
            TRY(in_child(clear_shared_places, &(struct leavings){account->uid, content}));
            break;
        }
    }
    /* An empty ledger does not know the name, but the record may. */
    struct account named = *account;
    if (!*named.name && account_by_uid(account->uid, &named) < 0)
        named = *account;
    return unpublish(&named);
}
