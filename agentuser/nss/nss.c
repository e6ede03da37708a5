/* libnss_agentuser: shows each live account as a user and a group. It runs inside any program that
 * looks up a name, so it only reads, never prints or exits, and keeps no descriptor open. */
#include "base/error.h"
#include "format/account.h"

#include <dirent.h>
#include <grp.h>
#include <nss.h>
#include <pthread.h>
#include <pwd.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
NSS_DECLARE_MODULE_FUNCTIONS(agentuser)
#pragma GCC visibility pop

/* Matches no password and, unlike "x", sends nobody to look for a shadow entry. */
#define NO_PASSWORD "!*"

/* The caller's buffer, which holds all that an entry points to. */
struct space {
    char *next;
    size_t left;
};

/* Fills a struct passwd or a struct group. 0 or -ERANGE. */
typedef int fill_function(const struct account *account, void *entry, struct space space);

static PRINTF(3, 4) int put(struct space *space, char **ret, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(space->next, space->left, format, arguments);
    va_end(arguments);
    if (size < 0 || (size_t)size >= space->left)
        return -ERANGE;
    *ret = space->next;
    space->next += size + 1;
    space->left -= (size_t)size + 1;
    return 0;
}

static int fill_user(const struct account *account, void *entry, struct space space)
{
    struct passwd *user = entry;
    user->pw_uid = account->uid;
    user->pw_gid = account->uid;
    TRY(put(&space, &user->pw_name, "%s", account->name));
    TRY(put(&space, &user->pw_passwd, NO_PASSWORD));
    TRY(put(&space, &user->pw_gecos, "Agent of uid %u", account->owner));
    TRY(put(&space, &user->pw_dir, LIVE_DIR "/%s/home", account->name));
    return put(&space, &user->pw_shell, ACCOUNT_SHELL);
}

static int fill_group(const struct account *account, void *entry, struct space space)
{
    struct group *group = entry;
    size_t padding = -(uintptr_t)space.next % alignof(char *);
    size_t used = padding + sizeof(char *);
    if (space.left < used)
        return -ERANGE;
    group->gr_gid = account->uid;
    group->gr_mem = (char **)(space.next + padding);
    group->gr_mem[0] = NULL;
    space = (struct space){space.next + used, space.left - used};
    TRY(put(&space, &group->gr_name, "%s", account->name));
    return put(&space, &group->gr_passwd, NO_PASSWORD);
}

static enum nss_status status_of(int result, int *error)
{
    if (result >= 0)
        return NSS_STATUS_SUCCESS;
    *error = -result;
    if (result == -ENOENT)
        return NSS_STATUS_NOTFOUND;
    return result == -ERANGE ? NSS_STATUS_TRYAGAIN : NSS_STATUS_UNAVAIL;
}

static int find_name(const char *name, fill_function *fill, void *entry, struct space space)
{
    struct account account;
    TRY(account_by_name(name, &account));
    return fill(&account, entry, space);
}

static int find_id(uid_t id, fill_function *fill, void *entry, struct space space)
{
    struct account account;
    TRY(account_by_uid(id, &account));
    return fill(&account, entry, space);
}

/* An enumeration goes through the names that were there at its first step. */
struct listing {
    pthread_mutex_t lock;
    struct dirent **names;
    int count, next;
    bool started;
};
static struct listing users = {.lock = PTHREAD_MUTEX_INITIALIZER};
static struct listing groups = {.lock = PTHREAD_MUTEX_INITIALIZER};

static enum nss_status listing_reset(struct listing *listing)
{
    pthread_mutex_lock(&listing->lock);
    while (listing->count > 0)
        free(listing->names[--listing->count]);
    free(TAKE_PTR(listing->names));
    listing->next = 0;
    listing->started = false;
    pthread_mutex_unlock(&listing->lock);
    return NSS_STATUS_SUCCESS;
}

static int listing_step(struct listing *listing, fill_function *fill, void *entry,
                        struct space space)
{
    if (!listing->started) {
        int count = or_errno(scandir(ACCOUNTS_DIR, &listing->names, NULL, alphasort));
        TRY(count);
        listing->count = count;
        listing->started = true;
    }
    while (listing->next < listing->count) {
        int result = find_name(listing->names[listing->next]->d_name, fill, entry, space);
        if (result == -ERANGE)
            return result; /* the caller asks for the same entry again, with more room */
        listing->next++;
        if (result != -ENOENT && result != -EBADMSG)
            return result;
    }
    return -ENOENT;
}

static int find_next(struct listing *listing, fill_function *fill, void *entry, struct space space)
{
    pthread_mutex_lock(&listing->lock);
    int result = listing_step(listing, fill, entry, space);
    pthread_mutex_unlock(&listing->lock);
    return result;
}

enum nss_status _nss_agentuser_getpwnam_r(const char *name, struct passwd *user, char *buffer,
                                          size_t size, int *error)
{
    return status_of(find_name(name, fill_user, user, (struct space){buffer, size}), error);
}

enum nss_status _nss_agentuser_getpwuid_r(uid_t uid, struct passwd *user, char *buffer, size_t size,
                                          int *error)
{
    return status_of(find_id(uid, fill_user, user, (struct space){buffer, size}), error);
}

enum nss_status _nss_agentuser_getpwent_r(struct passwd *user, char *buffer, size_t size,
                                          int *error)
{
    return status_of(find_next(&users, fill_user, user, (struct space){buffer, size}), error);
}

enum nss_status _nss_agentuser_setpwent(int stay_open)
{
    (void)stay_open;
    return listing_reset(&users);
}

enum nss_status _nss_agentuser_endpwent(void)
{
    return listing_reset(&users);
}

enum nss_status _nss_agentuser_getgrnam_r(const char *name, struct group *group, char *buffer,
                                          size_t size, int *error)
{
    return status_of(find_name(name, fill_group, group, (struct space){buffer, size}), error);
}

enum nss_status _nss_agentuser_getgrgid_r(gid_t gid, struct group *group, char *buffer, size_t size,
                                          int *error)
{
    return status_of(find_id(gid, fill_group, group, (struct space){buffer, size}), error);
}

enum nss_status _nss_agentuser_getgrent_r(struct group *group, char *buffer, size_t size,
                                          int *error)
{
    return status_of(find_next(&groups, fill_group, group, (struct space){buffer, size}), error);
}

enum nss_status _nss_agentuser_setgrent(int stay_open)
{
    (void)stay_open;
    return listing_reset(&groups);
}

enum nss_status _nss_agentuser_endgrent(void)
{
    return listing_reset(&groups);
}
