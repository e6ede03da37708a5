/* agentuser-tag get: a file's tag, and what the user's records add to it. */
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "client/subject.h"
#include "policy/marks.h"
#include "report/changers.h"
#include "report/changes.h"
#include "terminal/output.h"
#include "xattr-tools/tag.h"
#include "xattr-tools/tool.h"

#include <fcntl.h>
#include <string.h>
#include <sys/xattr.h>

/* The context last asked about, since neighbouring files mostly share theirs. */
struct records {
    char uuid[UUID_SIZE];
    struct subject subject;
    bool reviewed;
};

struct origin {
    const char *path;
    char tag[UUID_SIZE], account[ACCOUNT_NAME_SIZE];
    char mark[1025]; /* empty if it has none */
    int64_t created;
    const struct context *context; /* NULL if its record is gone */
    const struct change *change;   /* NULL if the journal does not know this path */
    struct changers changers;
};

static void load_records(struct records *records, const char *uuid)
{
    if (strcmp(records->uuid, uuid) == 0)
        return;
    subject_close(&records->subject);
    *records = (struct records){.subject = SUBJECT_INIT};
    memcpy(records->uuid, uuid, UUID_SIZE);
    int result = subject_open(uuid, false, &records->subject);
    if (result >= 0)
        result = subject_review(&records->subject, &(struct selection){0}, (struct scope){0});
    records->reviewed = result >= 0;
    if (result < 0 && result != -ENOENT)
        report_failure();
}

static int compare_change(const void *path, const void *change)
{
    return path_compare(path, ((const struct change *)change)->track->path);
}

static const struct change *find_change(const struct records *records, int fd)
{
    const struct review *review = &records->subject.review;
    AUTO_FREE char *path = read_link(AT_FDCWD, FD_NAME(fd));
    if (!path || !records->reviewed || !review->count)
        return NULL;
    const struct change *change =
        bsearch(path, review->changes, review->count, sizeof *change, compare_change);
    return change && change->kind != CHANGE_NONE && !change->hidden ? change : NULL;
}

static void print_json(const struct origin *origin)
{
    const struct context *context = origin->context;
    json_open(NULL, '{');
    json_text("path", origin->path);
    json_text("mark", *origin->mark ? origin->mark : NULL);
    json_text("context", *origin->tag ? origin->tag : NULL);
    json_text("account", *origin->tag ? origin->account : NULL);
    json_number("created", origin->created / NANOSECONDS);
    json_text("name", context ? context->name : NULL);
    json_text("profile", context ? context->profile : NULL);
    if (context)
        json_strings("command", &context->command);
    else
        json_text("command", NULL);
    if (origin->change)
        json_bool("changed_since", change_is_outdated(origin->change));
    else
        json_text("changed_since", NULL);
    json_open("changed_by", '[');
    for (size_t i = 0; i < origin->changers.count; i++)
        json_text(NULL, origin->changers.item[i].context->uuid);
    json_close(']');
    json_close('}');
}

static void print_context(const struct context *context)
{
    AUTO_BUF struct buf command = {0};
    buf_text(&command, "  command:      ");
    for (size_t i = 0; i < context->command.count; i++)
        buf_printf(&command, " %s", context->command.item[i]);
    if (context->name)
        print_line("  name:          %s", context->name);
    print_line("  profile:       %s", context->profile);
    if (context->command.count)
        print_line("%s", command.data);
}

static void find_changers(const struct past *past, const char *path, struct changers *ret)
{
    AUTO_PRESENT struct present file = {0};
    AUTO_STEPS struct steps steps = {0};
    if (present_read(path, false, &file) == 0)
        ancestry_of_file(past, &file, &steps);
    changers_of(past, &steps, ret);
}

/* Their names and where to learn more, to be freed. */
static char *point_to_changers(const struct origin *origin)
{
    AUTO_FREE char *names = changers_text(&origin->changers), *word = shell_path(origin->path);
    return xprintf("%s (see agentuser list -- %s, and agentuser blame)", names, word);
}

/* Whether a context other than the tag's has changed it. */
static bool has_other_changers(const struct origin *origin)
{
    const struct changers *list = &origin->changers;
    return list->count > 1 || (list->count && strcmp(list->item->context->uuid, origin->tag) != 0);
}

static void print_text(const struct origin *origin)
{
    AUTO_FREE char *created = local_time(origin->created);
    print_line("%s", origin->path);
    if (*origin->mark)
        print_line("  marked:        a reader keeps these hosts: %s", mark_hosts(origin->mark));
    if (has_other_changers(origin)) {
        AUTO_FREE char *pointer = point_to_changers(origin);
        print_line("  changed by:    %s", pointer);
    }
    if (!*origin->tag)
        return;
    print_line("  context:       %s", origin->tag);
    print_line("  account:       %s", origin->account);
    if (origin->context)
        print_context(origin->context);
    print_line("  created:       %s", created);
    if (origin->change)
        print_line("  changed since: %s", change_is_outdated(origin->change) ? "yes" : "no");
    else
        print_line("  changed since: unknown (%s)", origin->context
                                                        ? "the journal does not have this path"
                                                        : "you have no record of this context");
}

static void origin_free(struct origin *origin)
{
    changers_free(&origin->changers);
}

static int describe(const char *path, bool json, const struct past *past, struct records *records)
{
    CLEANUP(origin_free) struct origin origin = {.path = path};
    struct node node = {0};
    AUTO_CLOSE int fd = tool_open(path, O_NOFOLLOW);
    TRY(fd);
    int result = tag_get(fd, origin.tag);
    const bool marked = getxattr(FD_NAME(fd), MARK_XATTR, origin.mark, sizeof origin.mark - 1) > 0;
    find_changers(past, path, &origin.changers);
    if (result == -ENODATA && !marked && origin.changers.count) {
        AUTO_FREE char *pointer = point_to_changers(&origin);
        return fail(result, "%s has no tag, but was changed by %s", path, pointer);
    }
    if (result == -ENODATA && !marked)
        return fail(result, "%s has no tag", path);
    if (result == 0 || result == -ENODATA)
        result = node_stat(fd, "", &node);
    if (result < 0)
        return tool_fail_to_read(result, path);
    origin.created = node.birth ? node.birth : node.mtime;
    if (*origin.tag) {
        load_records(records, origin.tag);
        account_name(origin.tag, origin.account);
        origin.context = records->subject.context.profile ? &records->subject.context : NULL;
        origin.change = find_change(records, fd);
    }
    (json ? print_json : print_text)(&origin);
    return 0;
}

int tool_get(const struct order *order)
{
    struct records records = {.subject = SUBJECT_INIT};
    AUTO_PAST struct past past = {0};
    int status = EXIT_SUCCESS;
    (void)past_load(&past); /* A tag can be read without any records. */
    if (order->json) {
        json_open(NULL, '{');
        json_open("files", '[');
    }
    for (char **path = order->paths; *path; path++)
        if (describe(*path, order->json, &past, &records) < 0)
            status = report_failure();
    if (order->json) {
        json_close(']');
        json_close('}');
    }
    subject_close(&records.subject);
    return status;
}
