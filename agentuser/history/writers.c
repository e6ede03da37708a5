#include "history/writers.h"

#include "base/error.h"
#include "base/file.h"
#include "history/choose.h"
#include "history/scan.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

enum lease_answer { NOBODY, SOMEBODY, UNKNOWN };

/* These refuse a lease whenever their server has not granted one. */
static bool is_remote(int fd)
{
    const unsigned cifs = 0xff534d42, smb2 = 0xfe534d42;
    struct statfs system;
    return fstatfs(fd, &system) == 0 &&
           (system.f_type == NFS_SUPER_MAGIC || (unsigned)system.f_type == cifs ||
            (unsigned)system.f_type == smb2);
}

static enum lease_answer ask_kernel(struct dir_entry place)
{
    AUTO_CLOSE int fd = open_unnoticed(place, O_RDONLY);
    if (fd < 0)
        return fd == -ENOENT ? NOBODY : UNKNOWN;
    const int result = probe_writers(fd);
    if (result == 0)
        return NOBODY;
    return result == -EAGAIN && !is_remote(fd) ? SOMEBODY : UNKNOWN;
}

static uint64_t file_key(uint64_t device, uint64_t inode)
{
    return hash_bytes(0, (uint64_t[]){device, inode}, 2 * sizeof(uint64_t));
}

/* The key of "MAJOR:MINOR INODE", with any one character before the inode. */
static uint64_t parse_key(const char *text)
{
    char *end;
    const unsigned long high = strtoul(text, &end, 16);
    const unsigned long low = *end ? strtoul(end + 1, &end, 16) : 0;
    return file_key(makedev(high, low), *end ? strtoull(end + 1, NULL, 10) : 0);
}

/* The first to be seen is named, unless this command is among them. */
static void add_holder(struct map *holders, uint64_t key, pid_t pid)
{
    pid_t *known = map_put(holders, key);
    if (!*known || pid == getpid())
        *known = pid;
}

static void read_descriptors(struct map *openers, pid_t pid)
{
    AUTO_FREE char *path = xprintf("/proc/%d/fd", pid);
    DIR *list = opendir(path);
    if (!list)
        return;
    for (const struct dirent *entry; (entry = readdir(list));) {
        struct stat link;
        struct statx file;
        /* The link's own mode says how the file is open. */
        if (fstatat(dirfd(list), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
            link.st_mode & S_IWUSR &&
            statx(dirfd(list), entry->d_name, AT_STATX_DONT_SYNC, STATX_INO, &file) == 0)
            add_holder(openers,
                       file_key(makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino),
                       pid);
    }
    closedir(list);
}

/* Cuts a line into its first `count` words, and says whether it has as many. */
static bool cut_words(char *line, char **words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        line += strspn(line, " ");
        words[i] = line;
        line += strcspn(line, " ");
        if (!*line)
            return false;
    }
    return true;
}

static void read_mappings(struct map *openers, pid_t pid)
{
    enum { RIGHTS = 1, DEVICE = 3, WORDS };
    AUTO_FREE char *path = xprintf("/proc/%d/maps", pid), *line = NULL;
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    char *words[WORDS];
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;)
        if (cut_words(line, words, WORDS) && words[RIGHTS][1] == 'w' && words[RIGHTS][3] == 's')
            add_holder(openers, parse_key(words[DEVICE]), pid);
}

static pid_t find_opener(struct writers *writers, uint64_t key)
{
    DIR *all = writers->openers.value_size ? NULL : opendir("/proc");
    if (!writers->openers.value_size)
        writers->openers = MAP_OF(pid_t);
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0) {
            read_descriptors(&writers->openers, pid);
            read_mappings(&writers->openers, pid);
        }
    }
    if (all)
        closedir(all);
    const pid_t *pid = map_get(&writers->openers, key);
    return pid ? *pid : 0;
}

/* Locks are public, so they can name another user's program. */
static pid_t find_locker(struct writers *writers, uint64_t key)
{
    enum { KIND = 1, PID = 4, FILE_ID, WORDS };
    AUTO_FCLOSE FILE *file = writers->lockers.value_size ? NULL : fopen("/proc/locks", "re");
    AUTO_FREE char *line = NULL;
    char *words[WORDS];
    if (!writers->lockers.value_size)
        writers->lockers = MAP_OF(pid_t);
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;)
        if (cut_words(line, words, WORDS) &&
            (strncmp(words[KIND], "POSIX", 5) == 0 || strncmp(words[KIND], "FLOCK", 5) == 0))
            add_holder(&writers->lockers, parse_key(words[FILE_ID]),
                       (pid_t)strtol(words[PID], NULL, 10));
    const pid_t *pid = map_get(&writers->lockers, key);
    return pid && *pid > 0 ? *pid : 0;
}

static void take_open(const struct entry *entry, int64_t offset, void *agents)
{
    (void)offset;
    if (entry->kind == ENTRY_MARK && entry->flags == MARK_END)
        map_clear(agents);
    if (entry->kind != ENTRY_AFTER || entry->flags & ENTRY_UNDO || !S_ISREG(entry->node.mode))
        return;
    bool *open = map_put(agents, file_key(entry->node.birth, entry->node.inode));
    *open = entry->flags & ENTRY_OPEN;
}

bool writers_include_agent(struct writers *writers, const struct node *node)
{
    const struct history *history = writers->review->history;
    if (!history->live)
        return false;
    /* The history cannot tell: that of a redo passes over the agent's entries. */
    if (!writers->agents.value_size) {
        writers->agents = MAP_OF(bool);
        scan_journal(history->context->store,
                     &(struct scan){.take = take_open, .data = &writers->agents});
    }
    const bool *open = map_get(&writers->agents, file_key(node->birth, node->inode));
    return open && *open;
}

static bool is_agent(const struct writers *writers, pid_t pid)
{
    AUTO_FREE char *path = xprintf("/proc/%d", pid);
    struct account account;
    struct stat status;
    return context_is_live(writers->review->history->context, &account) &&
           stat(path, &status) == 0 && status.st_uid == account.uid;
}

static char *describe(pid_t pid, bool agent, const char *what)
{
    enum { NAME_LIMIT = 64 };
    AUTO_FREE char *path = xprintf("/proc/%d/comm", pid);
    AUTO_BUF struct buf name = {0};
    if (pid == getpid())
        return xprintf("this command has %s open for writing (send its output elsewhere)", what);
    if (pid && read_file(AT_FDCWD, path, NAME_LIMIT, &name) == 0 && name.size)
        return xprintf("%s%.*s (pid %d) has %s open for writing (close that first)",
                       agent ? "the agent's " : "", (int)name.size - 1, name.data, pid, what);
    return xprintf("%s has %s open for writing (close that first)",
                   agent ? "the agent" : "a program of another user or context", what);
}

const char *writers_find(struct writers *writers, const char *path, const char *what, bool database)
{
    struct dir_entry place;
    struct node node;
    if (cursor_seek(&writers->review->cursor, path, &place) < 0)
        return NULL;
    const enum lease_answer answer = ask_kernel(place);
    if ((answer == NOBODY && !database) || node_stat(place.dirfd, place.name, &node) < 0)
        return NULL;
    const uint64_t key = file_key(node.device, node.inode);
    pid_t pid = answer == NOBODY ? 0 : find_opener(writers, key);
    if (!pid && (database || answer == SOMEBODY))
        pid = find_locker(writers, key);
    const bool agent =
        pid ? is_agent(writers, pid) : answer != NOBODY && writers_include_agent(writers, &node);
    if (agent && !database)
        return NULL;
    /* Whoever it was may have closed it before we came to look for a name. */
    if (!pid && !agent && (answer != SOMEBODY || ask_kernel(place) != SOMEBODY))
        return NULL;
    AUTO_FREE char *text = describe(pid, agent, what);
    return pool_copy(&writers->review->history->index.pool, text, strlen(text));
}

/* A stretch of the changes, of which one thread asks the kernel. */
struct share {
    const struct change *changes;
    bool *suspect;
    size_t count;
    pthread_t thread;
    bool started;
};

static bool is_at_stake(const struct change *change)
{
    return change_is_due(change) && !change->unsaved && S_ISREG(change->present->node.mode) &&
           !change_is_exempt(change);
}

static void *sift_share(void *data)
{
    const struct share *share = data;
    CLEANUP(cursor_free) struct cursor cursor = {0};
    struct dir_entry place;
    for (size_t i = 0; i < share->count; i++)
        share->suspect[i] = is_at_stake(&share->changes[i]) &&
                            cursor_seek(&cursor, share->changes[i].track->path, &place) == 0 &&
                            ask_kernel(place) != NOBODY;
    return NULL;
}

/* For each change, whether it needs a closer look. To be freed. */
static bool *sift(const struct review *review)
{
    enum { MOST_SHARES = 8, LEAST_SHARE = 2048 };
    bool *suspect = xcalloc(review->count + 1, sizeof *suspect);
    struct share shares[MOST_SHARES];
    size_t count = 0, size = review->count / MOST_SHARES + LEAST_SHARE;
    for (size_t at = 0; at < review->count; at += size) {
        struct share *share = &shares[count++];
        *share = (struct share){.changes = &review->changes[at], .suspect = &suspect[at]};
        share->count = size < review->count - at ? size : review->count - at;
        const bool is_last = at + size >= review->count;
        share->started = !is_last && pthread_create(&share->thread, NULL, sift_share, share) == 0;
        if (!share->started)
            sift_share(share);
    }
    for (size_t i = 0; i < count; i++)
        if (shares[i].started)
            pthread_join(shares[i].thread, NULL);
    return suspect;
}

void writers_leave(struct review *review)
{
    AUTO_WRITERS struct writers writers = {.review = review};
    AUTO_FREE bool *suspect = sift(review);
    for (size_t i = 0; i < review->count; i++) {
        struct change *change = &review->changes[i];
        const char *detail =
            suspect[i] ? writers_find(&writers, change->track->path, "it", false) : NULL;
        if (detail) {
            change->detail = detail;
            choose_leave(change, PROBLEM_IN_USE);
        }
    }
}

void writers_free(struct writers *writers)
{
    map_clear(&writers->openers);
    map_clear(&writers->lockers);
    map_clear(&writers->agents);
}
