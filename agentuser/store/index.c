#include "store/index.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/node.h"
#include "base/record.h"
#include "base/text.h"
#include "store/latest.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define INDEX_NAME "index"
/* Of one length, so that it can be written over. */
#define HEADER "agentuser-index 1 %020" PRId64 " %020" PRId64 " %020" PRId64 "\n"
enum { HEADER_SIZE = sizeof "agentuser-index 1" + 3 * 21, INDEX_BYTES = 1 << 30 };
enum { SPARE_LINES = 256 };
enum { INDEX_FLAGS = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC };

/* The first line that the index has if it is valid now. */
static bool make_header(const struct index *index, char ret[HEADER_SIZE + 1])
{
    struct node file, stores, hints;
    if (node_stat(index->fd, "", &file) < 0 || node_stat(index->stores, "", &stores) < 0 ||
        node_stat(index->hints, "", &hints) < 0 || !S_ISREG(file.mode))
        return false;
    snprintf(ret, HEADER_SIZE + 1, HEADER, file.size, stores.mtime, hints.mtime);
    return true;
}

static int open_hints(const struct index *index)
{
    return openat(index->stores, LATEST_NAME, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int index_lock(const char *stores, struct index *index)
{
    char wanted[HEADER_SIZE + 1], found[HEADER_SIZE];
    index->stores = open(stores, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (index->stores < 0 || flock(index->stores, LOCK_EX) < 0)
        return fail(errno, "cannot lock %s: %m", stores);
    index->hints = open_hints(index);
    index->fd = index->hints < 0 ? -1 : openat(index->hints, INDEX_NAME, INDEX_FLAGS);
    index->valid = index->fd >= 0 && make_header(index, wanted) &&
                   pread(index->fd, found, HEADER_SIZE, 0) == HEADER_SIZE &&
                   memcmp(wanted, found, HEADER_SIZE) == 0;
    return 0;
}

void index_unlock(struct index *index)
{
    close_at(&index->fd);
    close_at(&index->hints);
    close_at(&index->stores);
    buf_free(&index->notes);
    index->valid = false;
}

void index_drop(struct index *index)
{
    unlinkat(index->stores, LATEST_NAME "/" INDEX_NAME, 0);
    close_at(&index->fd);
    index->valid = false;
}

/* The kernel's clock for files may move only every few milliseconds, so a change that soon after
 * ours would not show. With a finer time of our own it does. False if that cannot be kept, or
 * the directory is another user's, whose live contexts we would take for ended. */
static bool stamp(int directory)
{
    struct node node;
    const int64_t now = time_now();
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {now / NANOSECONDS, now % NANOSECONDS}};
    return futimens(directory, times) == 0 && node_stat(directory, "", &node) == 0 &&
           node.mtime == now && node.uid == geteuid();
}

void index_begin(struct index *index)
{
    index_drop(index);
    if (!stamp(index->stores))
        return;
    if (index->hints < 0 && mkdirat(index->stores, LATEST_NAME, 0700) == 0)
        index->hints = open_hints(index);
    if (index->hints >= 0)
        index->fd = openat(index->hints, INDEX_NAME, INDEX_FLAGS | O_CREAT | O_EXCL, 0600);
    index->valid = index->fd >= 0;
    buf_cut(&index->notes, 0);
    buf_printf(&index->notes, "%*s\n", HEADER_SIZE - 1, "");
}

void index_note_active(struct index *index, const char *uuid, bool active)
{
    record_add(&index->notes, active ? "active" : "spent", "s", uuid);
    record_seal(&index->notes);
}

void index_note_child(struct index *index, const char *uuid, const char *parent)
{
    record_add(&index->notes, "child", "ss", uuid, parent);
    record_seal(&index->notes);
}

void index_commit(struct index *index)
{
    char header[HEADER_SIZE + 1];
    const bool written = index->valid && lseek(index->fd, 0, SEEK_END) >= 0 &&
                         write_all(index->fd, index->notes.data, index->notes.size) == 0;
    buf_cut(&index->notes, 0);
    if (!written || !stamp(index->stores) || !stamp(index->hints) || !make_header(index, header) ||
        pwrite(index->fd, header, HEADER_SIZE, 0) != HEADER_SIZE)
        index_drop(index);
}

struct entries {
    struct index_entry *item;
    size_t count;
    struct map numbers; /* by UUID, from 1 */
};

static struct index_entry *entry_of(struct entries *entries, const char *uuid)
{
    size_t *number = map_put(&entries->numbers, hash_text(uuid));
    if (!*number) {
        memcpy(PUSH(entries->item, entries->count)->uuid, uuid, UUID_SIZE);
        *number = entries->count;
    }
    return &entries->item[*number - 1];
}

static bool take_record(struct entries *entries, const struct record *record)
{
    const char *uuid, *parent;
    if (record_get(record, 0, "s", &uuid) < 0 || !is_uuid(uuid))
        return false;
    struct index_entry *entry = entry_of(entries, uuid);
    if (!record_is(record, "child")) {
        entry->active = !record_is(record, "spent");
        return true;
    }
    if (record_get(record, 1, "s", &parent) < 0 || !is_uuid(parent))
        return false;
    memcpy(entry->parent, parent, UUID_SIZE);
    return true;
}

static void write_anew(struct index *index, const struct index_entry *entries, size_t count)
{
    index_begin(index);
    for (size_t i = 0; i < count; i++) {
        if (entries[i].active)
            index_note_active(index, entries[i].uuid, true);
        if (*entries[i].parent)
            index_note_child(index, entries[i].uuid, entries[i].parent);
    }
    index_commit(index);
}

bool index_read(struct index *index, struct index_entry **ret, size_t *ret_count)
{
    AUTO_BUF struct buf text = {0};
    if (!index->valid || lseek(index->fd, HEADER_SIZE, SEEK_SET) < 0 ||
        read_all(index->fd, INDEX_BYTES, &text) < 0)
        return false;
    struct entries entries = {.numbers = MAP_OF(size_t)};
    struct record_reader reader = record_reader(&text, true);
    struct record record;
    int got = record_next(&reader, &record);
    while (got > 0 && take_record(&entries, &record))
        got = record_next(&reader, &record);
    map_clear(&entries.numbers);
    if (got != 0) {
        free(entries.item);
        index_drop(index);
        return false;
    }
    size_t kept = 0;
    for (size_t i = 0; i < entries.count; i++)
        if (entries.item[i].active || *entries.item[i].parent)
            entries.item[kept++] = entries.item[i];
    if (reader.line > 2 * kept + SPARE_LINES)
        write_anew(index, entries.item, kept);
    *ret = entries.item;
    *ret_count = kept;
    return true;
}
