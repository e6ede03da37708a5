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

static int scan_only(const struct scan *scan, FILE *file, const char *path)
{
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    int64_t next = scan->from;
    for (const int64_t *offset = scan->only; *offset >= 0; offset++) {
        const bool is_there = *offset == next || fseeko(file, *offset, SEEK_SET) == 0;
        const ssize_t got = is_there ? getline(&line, &capacity, file) : -1;
        if (got <= 0 || scan_line(scan, line, (size_t)got - (line[got - 1] == '\n'), *offset) < 0)
            return fail(EIO, "cannot read %s a second time (try again)", path);
        next = *offset + got;
    }
    return 0;
}

int scan_journal(const char *store, const struct scan *scan)
{
    AUTO_FREE char *path = path_join(store, JOURNAL_NAME);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file || fseeko(file, scan->from, SEEK_SET) < 0)
        return errno == ENOENT ? 0 : fail(errno, "cannot read %s: %m", path);
    if (scan->only)
        return scan_only(scan, file, path);
    AUTO_FREE char *line = NULL;
    size_t capacity = 0, number = 1;
    int64_t offset = scan->from;
    for (ssize_t got; (got = getline(&line, &capacity, file)) > 0; offset += got, number++) {
        bool torn = line[got - 1] != '\n';
        size_t size = (size_t)got - !torn;
        if (scan->end && !torn)
            *scan->end = offset + got;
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

static bool starts_with_any(const char *text, const struct strings *starts)
{
    for (size_t i = 0; i < starts->count; i++)
        if (strncmp(text, starts->item[i], strlen(starts->item[i])) == 0)
            return true;
    return false;
}

bool scan_may_name(const char *store, const struct strings *tops)
{
    AUTO_FREE char *path = path_join(store, JOURNAL_NAME), *line = NULL;
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    struct strings fields = {0};
    for (size_t i = 0; i < tops->count; i++) {
        AUTO_BUF struct buf record = {0};
        record_add(&record, "", "s", tops->item[i]);
        buf_cut(&record, record.size - 1);
        strings_add(&fields, record.data + 1);
    }
    bool found = !file;
    for (size_t capacity = 0; !found && getline(&line, &capacity, file) > 0;) {
        /* Only numbers come before the path, and a SAVED repeats its BEFORE's. */
        const char *field = strncmp(line, "saved ", 6) == 0 ? NULL : strchr(line, '/');
        found = field && starts_with_any(field, &fields);
    }
    strings_free(&fields);
    return found || ferror(file);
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
    ret->more = reverts.count > 1;
    ret->ended = reverts.ended;
    free(reverts.offsets);
    return result;
}
