#include "store/live_at.h"

#include "base/node.h"
#include "base/path.h"
#include "base/text.h"
#include "format/audit.h"
#include "store/audit_reader.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct mark {
    char account[40];
    int64_t time;
    bool starts;
};

struct marks {
    struct mark *item;
    size_t count;
    int64_t oldest;
};

static void take(const struct audit_event *event, void *data)
{
    struct marks *marks = data;
    const bool starts = strcmp(event->name, "start") == 0;
    if (event->owner != getuid())
        return;
    marks->oldest = event->time < marks->oldest ? event->time : marks->oldest;
    if (!starts && strcmp(event->name, "end") != 0)
        return;
    struct mark *mark = PUSH(marks->item, marks->count);
    *mark = (struct mark){.time = event->time, .starts = starts};
    snprintf(mark->account, sizeof mark->account, "%s", event->subject);
}

/* A lost start or end leaves its context live for longer. */
static void skip(const char *path, size_t line, const char *why)
{
    (void)path, (void)line, (void)why;
}

static int by_account_and_time(const void *one, const void *other)
{
    const struct mark *a = one, *b = other;
    return strcmp(a->account, b->account) ?: (a->time > b->time) - (a->time < b->time);
}

static bool spans(const struct marks *marks, int64_t time)
{
    const struct mark *first = marks->item, *end = first + marks->count;
    for (const struct mark *it = first; it < end; it++) {
        const struct mark *other = it->starts ? it + 1 : it > first ? it - 1 : end;
        const bool paired =
            other < end && other->starts != it->starts && !strcmp(other->account, it->account);
        if (it->starts ? it->time - FILE_CLOCK_LAG <= time && (!paired || time <= other->time)
                       : !paired && time <= it->time)
            return true;
    }
    return false;
}

/* Whether rotation may have dropped the events of a time before the trail's oldest. */
static bool is_forgotten(int64_t time)
{
    AUTO_FREE char *directory = xprintf(LOG_DIR "/%u", getuid());
    AUTO_FREE char *rotated = path_join(directory, AUDIT_NAME ".1");
    struct node node;
    return access(rotated, F_OK) == 0 &&
           (node_stat(AT_FDCWD, directory, &node) < 0 || time >= node.birth);
}

bool any_context_live_at(int64_t time)
{
    struct marks marks = {.oldest = INT64_MAX};
    struct audit_reader reader = {.take = take, .skip = skip, .data = &marks};
    bool live = audit_reader_read(&reader, true) < 0 || (time < marks.oldest && is_forgotten(time));
    audit_reader_free(&reader);
    if (marks.count) {
        qsort(marks.item, marks.count, sizeof *marks.item, by_account_and_time);
        live |= spans(&marks, time);
    }
    free(marks.item);
    return live;
}
