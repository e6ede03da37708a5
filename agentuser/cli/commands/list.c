/* agentuser list: the user's contexts. */
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "client/keeper.h"
#include "history/prune.h"
#include "history/shared.h"
#include "report/changers.h"
#include "store/active.h"
#include "store/lookup.h"
#include "terminal/output.h"

#include <string.h>
#include <time.h>

#define ROW "%-*s  %-8s  %-16s  %7s  %6s  %-*s  %s"
#define CHANGER_ROW "%-*s  %-8s  %-16s  %-8s  %s"
enum { COMMAND_WIDTH = 60, DIRECTORY_WIDTH = 40, INDENT = 2 };

struct row {
    const struct context *context;
    bool live, wanted;
    int depth;
    const char *state;
    struct account account;
    struct remains remains;
};

static void fill_state(const struct context *context, struct row *ret)
{
    *ret = (struct row){.context = context, .state = "ended"};
    ret->live = context_is_live(context, &ret->account);
    if (ret->live)
        ret->state = keeper_is_alive(&ret->account) ? "live" : "orphaned";
}

/* A context whose journal cannot be read is reported, and listed all the same. */
static bool fill_row(const struct context *context, struct row *ret)
{
    fill_state(context, ret);
    if (history_remains(context, &ret->remains) == 0)
        return true;
    ret->remains.damaged = true;
    report_failure();
    return false;
}

static void context_json(const struct row *row)
{
    const struct context *context = row->context;
    json_text("context", context->uuid);
    json_text("name", context->name);
    json_text("parent", context->parent);
    json_text("state", row->state);
    json_text("account", row->live ? row->account.name : NULL);
    if (row->live) {
        json_number("uid", row->account.uid);
        json_number("expires", row->account.expires);
    }
    json_number("started", context->started / NANOSECONDS);
    json_text("directory", context->directory);
    json_text("profile", context->profile);
    json_open("command", '[');
    for (size_t i = 0; i < context->command.count; i++)
        json_text(NULL, context->command.item[i]);
    json_close(']');
}

static void print_json(const struct row *row)
{
    json_open(NULL, '{');
    context_json(row);
    json_number("changes", (int64_t)row->remains.changes);
    json_bool("can_redo", row->remains.redo);
    json_number("size", shared_room(row->context->store));
    json_close('}');
}

static char *directory_of(const struct context *context)
{
    return path_is_clean(context->directory) ? short_path(context->directory) : xstrdup("-");
}

static char *minute_of(int64_t time)
{
    char text[32] = "";
    const time_t seconds = (time_t)(time / NANOSECONDS);
    struct tm local;
    if (localtime_r(&seconds, &local))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M", &local);
    return xstrdup(text);
}

static char *command_of(const struct context *context)
{
    struct buf command = {0};
    buf_text(&command, "");
    for (size_t i = 0; i < context->command.count; i++)
        buf_printf(&command, "%s%s", i ? " " : "", context->command.item[i]);
    if (command.size > COMMAND_WIDTH) {
        buf_cut(&command, COMMAND_WIDTH);
        buf_text(&command, "...");
    }
    return command.data;
}

static void print_row(const struct row *row, int label_width, int directory_width)
{
    const struct context *context = row->context;
    AUTO_FREE char *started = minute_of(context->started), *command = command_of(context);
    AUTO_FREE char *name = context_label(context);
    AUTO_FREE char *label = xprintf("%*s%s", INDENT * row->depth, "", name);
    AUTO_FREE char *changes = xprintf("%zu", row->remains.changes);
    AUTO_FREE char *directory = directory_of(context);
    AUTO_FREE char *size = size_text(shared_room(context->store));
    bool reverted = !row->live && !row->remains.changes && row->remains.redo;
    print_line(ROW, label_width, label, reverted ? "reverted" : row->state, started, changes, size,
               directory_width, directory, command);
}

static void print_table(const struct row *rows, size_t count)
{
    int width = 8, directory_width = (int)strlen("DIRECTORY");
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *label = context_label(rows[i].context);
        const int needed = INDENT * rows[i].depth + (int)strlen(label);
        width = needed > width ? needed : width;
        AUTO_FREE char *directory = directory_of(rows[i].context);
        const int length = (int)strlen(directory);
        if (length > directory_width && length <= DIRECTORY_WIDTH)
            directory_width = length;
    }
    if (count)
        print_line(ROW, width, "CONTEXT", "STATE", "STARTED", "CHANGES", "SIZE", directory_width,
                   "DIRECTORY", "COMMAND");
    for (size_t i = 0; i < count; i++)
        print_row(&rows[i], width, directory_width);
}

/* Moves the last row behind its parent's other descendants. Its ancestors are wanted if it is. */
static void place_row(struct row *rows, size_t last)
{
    struct row row = rows[last];
    size_t at = 0;
    while (at < last && strcmp(rows[at].context->uuid, row.context->parent) != 0)
        at++;
    if (at == last)
        return;
    row.depth = rows[at].depth + 1;
    for (size_t i = at + 1, depth = (size_t)row.depth; depth && i-- > 0;) {
        if ((size_t)rows[i].depth < depth) {
            rows[i].wanted |= row.wanted;
            depth--;
        }
    }
    while (++at < last && rows[at].depth >= row.depth)
        continue;
    memmove(rows + at + 1, rows + at, (last - at) * sizeof row);
    rows[at] = row;
}

/* So that the next list can pass them by. */
static void note_spent(const struct row *rows, size_t count)
{
    AUTO_FREE struct spent *spent = NULL;
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (rows[i].remains.spent_at)
            *PUSH(spent, found) = (struct spent){rows[i].context, rows[i].remains.spent_at};
    active_note_spent(spent, found);
}

static void print_changer_json(const struct changer *changer)
{
    struct row row;
    fill_state(changer->context, &row);
    json_open(NULL, '{');
    context_json(&row);
    json_number("changed", changer->time / NANOSECONDS);
    json_open("turns", '[');
    for (size_t i = 0; i < changer->turn_count; i++)
        json_number(NULL, changer->turns[i]);
    json_close(']');
    json_bool("kept", changer->kept);
    json_bool("reverted", changer->reverted);
    json_close('}');
}

static void print_changers(const struct changers *list)
{
    int width = SHORT_UUID;
    for (size_t i = 0; i < list->count; i++) {
        const char *name = list->item[i].context->name;
        width = name && (int)strlen(name) > width ? (int)strlen(name) : width;
    }
    if (list->count)
        print_line(CHANGER_ROW, width, "CONTEXT", "STATE", "CHANGED", "TURNS", "COMMAND");
    else
        say("no context in your history changed that");
    for (size_t i = 0; i < list->count; i++) {
        const struct changer *changer = &list->item[i];
        struct row row;
        fill_state(changer->context, &row);
        AUTO_FREE char *label = context_label(row.context), *command = command_of(row.context);
        AUTO_FREE char *changed = minute_of(changer->time), *turns = changer_turns(changer);
        const char *fate = changer->reverted ? "reverted" : changer->kept ? "kept" : row.state;
        print_line(CHANGER_ROW, width, label, row.live ? row.state : fate, changed, turns, command);
    }
}

static int list_changers(const struct flags *flags)
{
    AUTO_PAST struct past past = {0};
    AUTO_STEPS struct steps steps = {0};
    AUTO_CHANGERS struct changers list = {0};
    AUTO_PRESENT struct present top = {0};
    if (past_load(&past) < 0)
        return report_failure();
    for (char **typed = flags->selection.paths; *typed; typed++) {
        /* A symlink stands for itself, and for what it leads to. */
        for (int follow = 0; follow == 0 || (follow == 1 && top.state.type == S_IFLNK); follow++) {
            present_free(&top);
            if (present_read(*typed, follow, &top) < 0)
                return report_failure();
            ancestry_of_path(&past, &top, &steps);
        }
    }
    changers_of(&past, &steps, &list);
    if (flags->json) {
        json_open(NULL, '{');
        json_open("contexts", '[');
        for (size_t i = 0; i < list.count; i++)
            print_changer_json(&list.item[i]);
        json_close(']');
        json_close('}');
    } else {
        print_changers(&list);
    }
    return say_gaps(&past, top.path) ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_list(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    struct context *all;
    size_t count, shown = 0;
    if (!flags_parse(argv, TAKES_ALL | TAKES_PATHS, &flags))
        return EXIT_USAGE;
    if (flags.selection.paths)
        return list_changers(&flags);
    if ((flags.all ? context_list(&all, &count) : active_list(&all, &count)) < 0)
        return report_failure();
    AUTO_FREE struct row *rows = xcalloc(count, sizeof *rows);
    bool sound = true;
    size_t filled = 0;
    /* A parent that was resumed has started later than its children. */
    for (int children = 0; children <= 1; children++) {
        for (size_t i = 0; i < count; i++) {
            if ((all[i].parent != NULL) != children)
                continue;
            struct row *row = &rows[filled++];
            sound &= fill_row(&all[i], row);
            row->wanted = flags.all || row->live || row->remains.changes || row->remains.redo ||
                          row->remains.damaged;
            if (children)
                place_row(rows, filled - 1);
        }
    }
    if (!flags.all)
        note_spent(rows, count);
    for (size_t i = 0; i < count; i++)
        if (rows[i].wanted)
            rows[shown++] = rows[i];
    if (flags.json) {
        json_open(NULL, '{');
        json_open("contexts", '[');
        for (size_t i = 0; i < shown; i++)
            print_json(&rows[i]);
        json_close(']');
        json_close('}');
    } else {
        print_table(rows, shown);
    }
    context_list_free(all, count);
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
