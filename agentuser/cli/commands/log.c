/* agentuser log: the audit trail. */
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "store/audit_reader.h"
#include "store/lookup.h"
#include "terminal/output.h"

#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PAUSE = 200 }; /* milliseconds between two looks */

/* The events of one look, to be put in order. */
struct batch {
    char prefix[UUID_SIZE];
    struct row {
        struct audit_event event;
        size_t arrival;
    } * rows;
    size_t count;
    struct strings texts;
};

static const char *hold(struct batch *batch, const char *text)
{
    strings_add(&batch->texts, text);
    return batch->texts.item[batch->texts.count - 1];
}

static void take(const struct audit_event *event, void *data)
{
    struct batch *batch = data;
    if (strncmp(event->context, batch->prefix, strlen(batch->prefix)) != 0)
        return;
    struct row row = {*event, batch->count};
    row.event.context = hold(batch, event->context);
    row.event.name = hold(batch, event->name);
    row.event.subject = hold(batch, event->subject);
    row.event.detail = hold(batch, event->detail);
    *PUSH(batch->rows, batch->count) = row;
}

static void skip(const char *path, size_t line, const char *why)
{
    say("line %zu of %s is %s, and is passed over", line, path, why);
}

static int compare_rows(const void *first, const void *second)
{
    const struct row *a = first, *b = second;
    if (a->event.time != b->event.time)
        return a->event.time < b->event.time ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

static void print_json(const struct audit_event *event)
{
    json_open(NULL, '{');
    json_number("time", event->time / NANOSECONDS);
    json_number("owner", event->owner);
    json_text("context", *event->context ? event->context : NULL);
    json_text("event", event->name);
    json_text("subject", event->subject);
    json_text("detail", event->detail);
    json_close('}');
}

static void print_text(const struct audit_event *event)
{
    AUTO_FREE char *when = local_time(event->time);
    AUTO_FREE char *owner = getuid() == 0 ? xprintf("owner=%u  ", event->owner) : xstrdup("");
    print_line("%s  %s%-8.8s  %-10s  %s%s%s", when, owner, *event->context ? event->context : "-",
               event->name, event->subject, *event->subject && *event->detail ? ": " : "",
               event->detail);
}

/* Prints and empties it. Returns whether it held anything. */
static bool print_batch(struct batch *batch, bool json)
{
    if (batch->count)
        qsort(batch->rows, batch->count, sizeof *batch->rows, compare_rows);
    for (size_t i = 0; i < batch->count; i++)
        (json ? print_json : print_text)(&batch->rows[i].event);
    strings_free(&batch->texts);
    free_at(&batch->rows);
    return TAKE(batch->count, 0) > 0;
}

/* False once nobody reads the output. */
static bool pause_for_more(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    return fflush(stdout) == 0 && poll(&output, 1, PAUSE) <= 0;
}

/* Root holds every user's files open at once. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int command_log(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    struct batch batch = {0};
    if (!flags_parse(argv, TAKES_CONTEXT | TAKES_FOLLOW, &flags))
        return EXIT_USAGE;
    if (flags.context && context_prefix(flags.context, batch.prefix) < 0)
        return report_failure();
    allow_many_files();
    CLEANUP(audit_reader_free)
    struct audit_reader reader = {.take = take, .skip = skip, .data = &batch};
    int result;
    bool any = false;
    do {
        result = audit_reader_read(&reader, !flags.follow);
        any |= print_batch(&batch, flags.json);
    } while (result == 0 && flags.follow && pause_for_more());
    if (result == 0 && flags.context && !any)
        result = fail(ENOENT, "the audit trail has nothing on \"%s\" (see agentuser log)",
                      flags.context);
    return result < 0 ? report_failure() : EXIT_SUCCESS;
}
