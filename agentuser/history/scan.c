#include "history/scan.h"

#include "base/error.h"
#include "base/path.h"

#include <string.h>

static int scan_line(const struct scan *scan, char *line, size_t size, int64_t offset)
{
    struct record record;
    struct entry entry;
    int version;
    TRY(record_parse(line, size, true, &record));
    if (record_is(&record, JOURNAL_FORMAT)) {
        TRY(record_get(&record, 0, "i", &version));
        return version > JOURNAL_VERSION ? -EPROTONOSUPPORT : 0;
    }
    TRY(journal_parse(&record, &entry));
    scan->take(&entry, offset, scan->data);
    return 0;
}

int scan_journal(const char *store, const struct scan *scan)
{
    AUTO_FREE char *path = path_join(store, JOURNAL_NAME);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? 0 : fail(errno, "cannot read %s: %m", path);
    AUTO_FREE char *line = NULL;
    size_t capacity = 0, number = 1;
    int64_t offset = 0;
    for (ssize_t got; (got = getline(&line, &capacity, file)) > 0; offset += got, number++) {
        bool torn = line[got - 1] != '\n';
        size_t size = (size_t)got - !torn;
        if (size == 0 || (scan->marks_only && offset && strncmp(line, "mark ", 5) != 0))
            continue;
        int result = scan_line(scan, line, size, offset);
        if (result == -EPROTONOSUPPORT)
            return fail(result, "cannot read %s: a later release wrote it (upgrade agentuser)",
                        path);
        if (result < 0 && scan->damaged)
            scan->damaged(number, torn, scan->data);
    }
    return feof(file) ? 0 : fail(errno, "cannot read %s: %m", path);
}

struct reverts {
    int64_t *offsets; /* of those not redone, the latest last */
    size_t count;
    unsigned previous;
    int64_t ended;
};

static void take_mark(const struct entry *mark, int64_t offset, void *data)
{
    struct reverts *reverts = data;
    if (mark->kind != ENTRY_MARK)
        return;
    /* A revert that finishes a killed one is redone with it. */
    if (mark->flags == MARK_REVERT && reverts->previous != MARK_REVERT)
        *PUSH(reverts->offsets, reverts->count) = offset;
    if (mark->flags == MARK_DONE && reverts->previous == MARK_REDO && reverts->count &&
        strcmp(mark->path, DONE_IN_PART) != 0)
        reverts->count--;
    if (mark->flags == MARK_END)
        reverts->ended = mark->time;
    reverts->previous = mark->flags;
}

int scan_marks(const char *store, struct marks *ret)
{
    struct reverts reverts = {0};
    const struct scan scan = {.take = take_mark, .data = &reverts, .marks_only = true};
    int result = scan_journal(store, &scan);
    ret->redo = reverts.count ? reverts.offsets[reverts.count - 1] : 0;
    ret->ended = reverts.ended;
    free(reverts.offsets);
    return result;
}
