#include "warden/record/log.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "warden/access/notes.h"
#include "warden/record/guarded.h"
#include "warden/record/reserve.h"

#include <fcntl.h>
#include <unistd.h>

static int journal = -1;
static struct buf unwritten;
static int64_t found_at;
static uint64_t results;

int log_open(struct warden *warden)
{
    const char *path = warden->store_path;
    struct node node;
    warden->store = path_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    int result = warden->store < 0 ? warden->store : node_stat(warden->store, "", &node);
    if (result == 0 && (node.uid != warden->who.owner.uid || node.mode & (S_IRWXG | S_IRWXO)))
        return fail(EPERM, "%s is not yours alone (chmod 700 it)", path);
    if (result == 0 && node_stat(warden->store, JOURNAL_NAME, &node) == 0)
        found_at = node.mtime;
    if (result == 0)
        result = journal = journal_open(warden->store);
    if (result >= 0)
        guarded_load(warden);
    return result < 0 ? fail(result, "cannot open the journal in %s: %m", path) : 0;
}

int64_t log_time_found(void)
{
    return found_at;
}

void log_add(const struct entry *entry)
{
    if (journal >= 0)
        journal_add(&unwritten, entry);
    results += entry->kind == ENTRY_AFTER || entry->kind == ENTRY_FOUND;
    guarded_hear(entry);
}

uint64_t log_results(void)
{
    return results;
}

/* Some of it may be there. What is kept for the next try begins a line of its own. */
static int write_out(size_t kept)
{
    reserve_spend(unwritten.size);
    const int result = write_all(journal, unwritten.data, unwritten.size);
    buf_cut(&unwritten, result < 0 ? kept : 0);
    if (result == 0)
        return 0;
    if (!kept || *unwritten.data != '\n') {
        AUTO_BUF struct buf rest = TAKE(unwritten, (struct buf){0});
        buf_text(&unwritten, "\n");
        buf_add(&unwritten, rest.data, rest.size);
    }
    return fail(result, "cannot write the journal: %m");
}

int log_flush(void)
{
    TRY(write_out(unwritten.size));
    return notes_flush();
}

int log_mark(enum mark_kind kind, const char *name)
{
    const size_t kept = unwritten.size;
    log_add(&(struct entry){.kind = ENTRY_MARK, .flags = kind, .path = name});
    return write_out(kept);
}

int log_check_room(void)
{
    return reserve_check(journal, unwritten.size);
}

void log_start_over(void)
{
    reserve_spend(SIZE_MAX);
}

void log_release(void)
{
    reserve_release(journal);
}

int log_sync(bool all)
{
    return or_errno(all ? syncfs(journal) : fdatasync(journal));
}
