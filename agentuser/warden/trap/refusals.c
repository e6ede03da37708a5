#include "warden/trap/refusals.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/record.h"
#include "base/text.h"
#include "warden/look/tracee.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

/* A flood in one zone leaves room for the others. */
enum { MOST_IN_A_ZONE = 1000, MOST_BYTES = 2 << 20 };

/* What programs try on the side, and do without. */
static const char *const noise[] = {
    "*/__pycache__", "*/__pycache__/*",   "*.pyc",         "*/.cache/*", "*/.*_cache",
    "*/.*_cache/*",  "*/.git/index.lock", "*/.*.sw[a-px]", "*/4913", /* vim's test of a directory */
};

static struct map noted = {.value_size = sizeof(bool)};      /* whether it stands, by path */
static struct map counts = {.value_size = sizeof(unsigned)}; /* by zone */
static size_t written;

const char *refusal_act(const struct trapped_call *call)
{
    static const char *const acts[] = {[OP_OPEN] = "write",
                                       [OP_TRUNCATE] = "write",
                                       [OP_REMOVE] = "delete",
                                       [OP_RENAME] = "rename",
                                       [OP_LINK] = "link"};
    const enum operation operation = call->form->operation;
    return operation < COUNT(acts) && acts[operation] ? acts[operation] : "change";
}

static void append(const struct warden *warden, const struct buf *record)
{
    AUTO_BUF struct buf text = {0};
    if (!written)
        record_add(&text, REFUSALS_FORMAT, "i", REFUSALS_VERSION);
    buf_add(&text, record->data, record->size);
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
    AUTO_CLOSE int fd = openat(warden->store, REFUSALS_NAME, flags | (written ? 0 : O_TRUNC), 0600);
    if (fd >= 0 && write_all(fd, text.data, text.size) == 0)
        written += text.size;
}

static bool is_noise(const char *path)
{
    for (size_t i = 0; i < COUNT(noise); i++)
        if (fnmatch(noise[i], path, 0) == 0)
            return true;
    return false;
}

void refusal_note(const struct trapped_call *call, enum refusal_kind kind, const char *path,
                  const char *cause)
{
    const struct open_zone *zone = zones_at(&call->warden->zones, path);
    unsigned *count = map_put(&counts, hash_text(zone ? zone->path : ""));
    const bool *stands = map_get(&noted, hash_text(path));
    if (*count > MOST_IN_A_ZONE || (stands && *stands) || strlen(path) >= PATH_MAX ||
        is_noise(path))
        return;
    AUTO_BUF struct buf record = {0};
    if (++*count > MOST_IN_A_ZONE || written > MOST_BYTES) {
        *count = MOST_IN_A_ZONE + 1;
        record_add(&record, "more", "");
    } else {
        *(bool *)map_put(&noted, hash_text(path)) = true;
        const bool makes = call->form->operation == OP_CREATE || call->form->operation == OP_BIND;
        record_add(&record, "refused", "lisss", time_now(), kind,
                   makes ? "create" : refusal_act(call), path, cause);
    }
    append(call->warden, &record);
}

/* A program may try a path, make its directory, and try again. */
static void note_passed(const struct warden *warden, const char *path)
{
    bool *stands = map_get(&noted, hash_text(path));
    if (!stands || !TAKE(*stands, false))
        return;
    AUTO_BUF struct buf record = {0};
    record_add(&record, "passed", "s", path);
    append(warden, &record);
}

/* A way through a hidden directory ends early, so the path is known only as it was given. */
static void foresee_hidden(const struct trapped_call *call)
{
    char path[PATH_MAX];
    if (call->form->operation != OP_OPEN ||
        tracee_read_text(call->thread, call_argument(call, call->form->name.path), path) < 0 ||
        !path_is_clean(path))
        return;
    const struct open_zone *zone = zones_at(&call->warden->zones, path);
    if (zone && zone->kind == ZONE_HIDE)
        refusal_note(call, REFUSED_BY_ZONE, path, NULL);
}

static void foresee_read_only(const struct trapped_call *call, const struct resolved_name *spot)
{
    struct statfs system;
    struct node node;
    const enum operation operation = call->form->operation;
    if (!spot->outside || fstatfs(spot->directory->inside, &system) < 0)
        return;
    AUTO_FREE char *path = path_join(spot->directory->path, spot->outside);
    if (!(system.f_flags & ST_RDONLY)) {
        note_passed(call->warden, path);
        return;
    }
    if (node_stat(spot->directory->inside, spot->outside, &node) < 0)
        return;
    /* Such a call would fail anyway, as in mkdir -p and rm -f, or needs no writable mount. */
    const bool idle = operation == OP_CREATE || operation == OP_BIND ? node.mode
                      : operation == OP_OPEN
                          ? (node.mode ? !S_ISREG(node.mode) : !(call->flags & O_CREAT))
                          : !node.mode && spot == &call->spot;
    if (!idle)
        refusal_note(call, REFUSED_BY_ZONE, path, NULL);
}

void refusal_foresee(const struct trapped_call *call, int located)
{
    if (located == -ENOENT)
        foresee_hidden(call);
    if (located < 0 || call->form->operation == OP_ACCESS)
        return;
    if (call->form->operation != OP_LINK)
        foresee_read_only(call, &call->spot);
    /* Where only one end is outside, the program is told to copy instead. */
    if (!call->spot.zone)
        foresee_read_only(call, &call->second);
}
