#include "history/archive.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "history/background.h"
#include "history/beside.h"
#include "history/gitdir.h"
#include "history/left.h"
#include "history/scan.h"
#include "history/shared.h"
#include "history/version.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { FLUSH_BYTES = 64 << 10, BUSY_MS = 20, IDLE_MS = 50, BUSY_LOOKS = 100 };
/* A larger file of the agent's is known by its inode and time alone. */
enum { LARGEST_READ = 256 << 20 };

struct archive {
    const char *store;
    int sums, saved;
    int64_t known;       /* how much of the sums was read */
    int64_t next, again; /* as in SUM_READ */
    int64_t undone;      /* see next_undo; 0 until that has looked */
    bool ended;
    struct map summed; /* digests, by blob */
    struct left left;
    struct besides besides;
    struct cursor cursor;
    struct buf out;
    int error;
};

#define ARCHIVE_INIT(store)                                                                        \
    {                                                                                              \
        (store), .summed = MAP_OF(struct digest), .left = LEFT_INIT(store)                         \
    }

static uint64_t blob_key(int64_t blob)
{
    return hash_bytes(0, &blob, sizeof blob);
}

static void recall_saved(struct archive *archive, const struct sum *sum)
{
    *(struct digest *)map_put(&archive->summed, blob_key(sum->number)) = sum->digest;
}

static void take_sum(const struct sum *sum, void *data)
{
    struct archive *archive = data;
    if (sum->kind == SUM_READ) {
        archive->next = sum->number;
        archive->again = sum->place;
    }
    if (sum->kind == SUM_SAVED)
        recall_saved(archive, sum);
    left_recall(&archive->left, sum);
}

static void flush(struct archive *archive)
{
    left_flush(&archive->left);
    if (!archive->error)
        archive->error = sums_write(archive->sums, &archive->out);
    buf_cut(&archive->out, 0);
}

static void take_saved(struct archive *archive, const struct entry *entry)
{
    AUTO_FREE char *name = xprintf("%" PRId64, entry->blob);
    if (archive->saved < 0) {
        AUTO_FREE char *path = path_join(archive->store, SAVED_NAME);
        archive->saved = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    const struct dir_entry place = {archive->saved, name};
    AUTO_CLOSE int fd = dir_entry_open(place, O_RDONLY);
    /* A blob can serve again, for a file with another time. */
    const struct digest *known = map_get(&archive->summed, blob_key(entry->blob));
    struct sum sum = {SUM_SAVED, entry->blob, known ? *known : (struct digest){0}, NOT_KEPT,
                      .node = entry->node};
    struct node node;
    if (fd < 0 || (!known && digest_file(fd, entry->node.size, &sum.digest) < 0) ||
        node_stat(fd, "", &node) < 0 || node.size != entry->node.size ||
        (same_inode(&node, &entry->node) && !same_stamp(&node, &entry->node)))
        return;
    sums_add(&archive->out, &sum);
    besides_note_saved(&archive->besides, entry, fd);
    if (known)
        return;
    recall_saved(archive, &sum);
    if (node.size > SHARED_ABOVE)
        shared_join(archive->store, place, fd, sum.digest);
}

static void note_undo(const struct entry *entry, int64_t offset, void *data)
{
    int64_t *first = data;
    (void)offset;
    if (entry->flags & ENTRY_UNDO && entry->kind != ENTRY_MARK && entry->time < *first)
        *first = entry->time;
}

/* When a revert or redo first changed a file after that entry, or INT64_MAX. */
static int64_t next_undo(struct archive *archive, const struct entry *entry, int64_t offset)
{
    if (archive->undone >= entry->time)
        return archive->undone;
    archive->undone = INT64_MAX;
    if (scan_journal(archive->store,
                     &(struct scan){note_undo, .data = &archive->undone, .from = offset}) < 0)
        archive->undone = 0;
    return archive->undone;
}

/* The warden does not hear of futimens on a file that is open only for reading. Later than
 * this it may as well be a revert or a copy that has brought other bytes with their old time. */
static bool was_only_dated(const struct entry *entry, const struct node *now)
{
    return S_ISREG(now->mode) && same_inode(now, &entry->node) && now->size == entry->node.size &&
           now->changed < entry->time + NANOSECONDS && node_was_dated(now, entry->time);
}

static void take_result(struct archive *archive, const struct entry *entry, int64_t offset)
{
    struct dir_entry place;
    struct node now;
    struct sum sum = {SUM_LEFT, entry->time, .node = entry->node};
    int result = cursor_seek(&archive->cursor, entry->path, &place);
    AUTO_CLOSE int fd = result < 0 ? result : dir_entry_peek(place, &sum.node);
    if (result == 0 && fd == -ESTALE && node_stat(place.dirfd, place.name, &now) == 0 &&
        was_only_dated(entry, &now) &&
        now.changed < next_undo(archive, entry, offset) - FILE_CLOCK_LAG) {
        sum.node.mtime = now.mtime;
        fd = dir_entry_peek(place, &sum.node);
    }
    if (fd == -EACCES && !archive->again)
        archive->again = offset;
    if (fd < 0 || left_take(&archive->left, fd, entry->path, &sum) < 0)
        return;
    sum.node = entry->node;
    sums_add(&archive->out, &sum);
}

static void take_entry(const struct entry *entry, int64_t offset, void *data)
{
    struct archive *archive = data;
    /* What a revert put back has its digest already. But git's state must be at hand later too. */
    const bool is_result = (entry->kind == ENTRY_AFTER || entry->kind == ENTRY_FOUND) &&
                           !(entry->flags & (ENTRY_OPEN | ENTRY_NAMELESS)) &&
                           (!entry->blob || gitdir_may_be_state(entry->path));
    if (entry->kind == ENTRY_MARK) {
        besides_flush(&archive->besides, &archive->left, &archive->out);
        left_hold(&archive->left, NULL);
        archive->ended |= entry->flags == MARK_END;
        return;
    }
    besides_note(&archive->besides, entry);
    if (entry->kind == ENTRY_SAVED)
        left_hold(&archive->left, entry->path);
    if (entry->kind == ENTRY_SAVED && entry->blob > 0)
        take_saved(archive, entry);
    else if (is_result && S_ISREG(entry->node.mode) && entry->node.size <= LARGEST_READ)
        take_result(archive, entry, offset);
    if (archive->out.size > FLUSH_BYTES)
        flush(archive);
}

static int read_journal(struct archive *archive, int64_t from)
{
    const struct scan scan = {
        .take = take_entry, .data = archive, .from = from, .end = &archive->next};
    archive->undone = 0;
    TRY(scan_journal(archive->store, &scan));
    besides_flush(&archive->besides, &archive->left, &archive->out);
    return 0;
}

static int read_news(struct archive *archive, bool at_rest)
{
    TRY(sums_scan(archive->store, &archive->known, take_sum, archive));
    const int64_t start = archive->next;
    TRY(read_journal(archive, start));
    const bool retry = (TAKE(archive->ended, false) || at_rest) && archive->again;
    if (retry) {
        TRY(read_journal(archive, archive->again));
        archive->again = 0;
    }
    if (!retry && archive->next == start)
        return 0;
    sums_add(&archive->out, &(struct sum){SUM_READ, archive->next, .place = archive->again});
    flush(archive);
    archive->known = lseek(archive->sums, 0, SEEK_END);
    return archive->error;
}

int archive_lock(const char *store)
{
    AUTO_CLOSE int fd = sums_open(store);
    return fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0 ? -1 : TAKE_FD(fd);
}

static void forget(struct archive *archive)
{
    left_free(&archive->left);
    buf_free(&archive->out);
    map_clear(&archive->summed);
    *archive = (struct archive)ARCHIVE_INIT(archive->store);
}

static void catch_up(struct archive *archive, bool at_rest)
{
    archive->saved = -1;
    archive->sums = archive_lock(archive->store);
    const int result = archive->sums < 0 ? 0 : read_news(archive, at_rest);
    left_rest(&archive->left);
    cursor_free(&archive->cursor);
    close_at(&archive->saved);
    close_at(&archive->sums);
    if (result < 0)
        forget(archive);
}

static int64_t journal_size(const char *store)
{
    AUTO_FREE char *path = path_join(store, JOURNAL_NAME);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* A run that changes nothing is to pay for no file. */
static bool has_only_marks(const char *store)
{
    enum { A_FEW_MARKS = 128 };
    return journal_size(store) < A_FEW_MARKS;
}

void archive_catch_up(const char *store, bool at_rest)
{
    struct archive archive = ARCHIVE_INIT(store);
    if (!has_only_marks(store))
        catch_up(&archive, at_rest);
    forget(&archive);
}

struct follower {
    char *store;
    struct archive archive;
    struct background background;
};

/* It looks rather than use inotify, whose instances are few and take milliseconds to close. */
static void *follow(void *data)
{
    struct follower *follower = data;
    int64_t seen = 0;
    for (int quiet = 0;
         background_rest(&follower->background, quiet < BUSY_LOOKS ? BUSY_MS : IDLE_MS);) {
        const int64_t size = journal_size(follower->store);
        quiet = size != seen ? 0 : quiet + (quiet < BUSY_LOOKS);
        if (TAKE(seen, size) != size && !has_only_marks(follower->store))
            catch_up(&follower->archive, false);
    }
    return NULL;
}

struct follower *archive_follow(const char *store)
{
    struct follower *follower = xcalloc(1, sizeof *follower);
    follower->store = xstrdup(store);
    follower->archive = (struct archive)ARCHIVE_INIT(follower->store);
    if (background_start(&follower->background, follow, follower))
        return follower;
    free(follower->store);
    free(follower);
    return NULL;
}

void archive_stop(struct follower **follower)
{
    AUTO_FREE struct follower *it = TAKE_PTR(*follower);
    if (!it)
        return;
    background_stop(&it->background);
    if (!has_only_marks(it->store))
        catch_up(&it->archive, false);
    forget(&it->archive);
    free(it->store);
}
