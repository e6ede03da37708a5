/* agentuser turns: lists what a context did prompt by prompt, or marks that a prompt has come. */
#include "history/turns.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/inside.h"
#include "client/prompts.h"
#include "client/sight.h"
#include "report/changes.h"
#include "report/guarded.h"
#include "report/line_counts.h"
#include "report/outline.h"
#include "store/lookup.h"
#include "terminal/output.h"

#include <string.h>
#include <unistd.h>

struct size {
    size_t paths[SORT_IGNORED + 1];
    struct line_count lines; /* of the sources */
};

static struct outline outline_of(struct subject *subject)
{
    return outline_make(&subject->review, NULL, sight_context() ? sight_has_content : NULL);
}

/* To sort a turn's changes by themselves takes another reading of the journal. So that is done only
 * if it has one that the context as a `whole` lacks. */
static enum sort sort_of(const struct outline *whole, struct subject *part, struct outline *own,
                         const struct change *change)
{
    const struct change *same = review_find(whole->review, change->track->path);
    if (same && same->kind == change->kind && change->kind != CHANGE_RENAMED)
        return outline_sort(whole, same);
    if (!own->items)
        *own = outline_of(part);
    return outline_sort(own, change);
}

static int measure(const struct outline *whole, struct subject *part, const struct turn *turn,
                   struct size *ret)
{
    AUTO_OUTLINE struct outline own = {0};
    struct count_budget budget = LISTING_BUDGET;
    review_free(&part->review);
    history_free(&part->history);
    TRY(subject_review(part, &(struct selection){0},
                       (struct scope){turn->since, .until = turn->until}));
    for (size_t i = 0; i < part->review.count; i++) {
        const struct change *change = &part->review.changes[i];
        if (!change_is_listed(change) || waiting_explains(&part->waiting, change))
            continue;
        const enum sort sort = sort_of(whole, part, &own, change);
        ret->paths[sort]++;
        if (sort == SORT_SOURCE && !sight_bars_content(change))
            line_count_add(&ret->lines, line_count_of(&part->review, change, &budget));
    }
    ret->paths[SORT_SOURCE] += waiting_count_selected(&part->waiting);
    return 0;
}

static int measure_all(struct subject *subject, const struct turns *list, struct size *ret)
{
    AUTO_SUBJECT struct subject part = SUBJECT_INIT;
    TRY(context_find(subject->context.uuid, &part.context));
    TRY(subject_review(subject, &(struct selection){0}, (struct scope){0}));
    AUTO_OUTLINE struct outline whole = outline_of(subject);
    for (size_t i = 0; i < list->count; i++)
        TRY(measure(&whole, &part, &list->item[i], &ret[i]));
    return 0;
}

static char *size_in_words(const struct size *size)
{
    const size_t files = size->paths[SORT_SOURCE], ignored = size->paths[SORT_IGNORED];
    AUTO_FREE char *lines = line_count_text(size->lines, " ", "");
    if (!files && ignored)
        return xprintf("%zu ignored", ignored);
    if (!files && size->paths[SORT_GIT])
        return xstrdup("only git");
    return xprintf("%zu file%s%s", files, plural(files), lines);
}

static void print_json(size_t number, const struct turn *turn, const struct size *size)
{
    json_open(NULL, '{');
    json_number("number", (int64_t)number);
    json_number("time", turn->time / NANOSECONDS);
    json_text("prompt", *turn->prompt ? turn->prompt : NULL);
    json_text("checkpoint", *turn->checkpoint ? turn->checkpoint : NULL);
    json_number("files", (int64_t)size->paths[SORT_SOURCE]);
    json_number("added", (int64_t)size->lines.added);
    json_number("removed", (int64_t)size->lines.removed);
    json_number("ignored", (int64_t)size->paths[SORT_IGNORED]);
    json_number("in_git", (int64_t)size->paths[SORT_GIT]);
    json_close('}');
}

/* The agent's words come last, where they cannot pass for another column. */
static void print_text(size_t number, const struct turn *turn, const struct size *size)
{
    AUTO_FREE char *time = local_time(turn->time);
    AUTO_FREE char *what = size_in_words(size);
    AUTO_BUF struct buf words = {0};
    buf_text(&words, turn->prompt);
    if (*turn->checkpoint)
        buf_printf(&words, "%s(after checkpoint %s)", words.size ? " " : "", turn->checkpoint);
    print_line("%4zu  %s  %-16s  %s", number, time, what, words.size ? words.data : "-");
}

static int list_turns(const struct flags *flags)
{
    AUTO_SUBJECT struct subject subject = SUBJECT_INIT;
    AUTO_TURNS struct turns list = {0};
    TRY(subject_open(flags->context, false, &subject));
    TRY(turns_load(&subject.context, &list));
    AUTO_FREE struct size *sizes = xcalloc(list.count, sizeof *sizes);
    TRY(measure_all(&subject, &list, sizes));
    AUTO_FREE char *label = context_label(&subject.context);
    AUTO_FREE char *any_time = local_time(0);
    if (flags->json) {
        json_open(NULL, '{');
        json_text("context", subject.context.uuid);
        json_text("name", subject.context.name);
        json_open("turns", '[');
    } else if (list.count) {
        print_line("TURN  %-*s  %-16s  PROMPT", (int)strlen(any_time), "BEGAN", "SIZE");
    } else {
        say("%s has no turns, as it has changed nothing", label);
    }
    for (size_t i = 0; i < list.count; i++)
        (flags->json ? print_json : print_text)(i + 1, &list.item[i], &sizes[i]);
    if (flags->json) {
        json_close(']');
        json_close('}');
    }
    return 0;
}

static bool is_mark(int argc, char **argv)
{
    return argc == 2 && strcmp(argv[1], "--mark") == 0;
}

int command_turns(int argc, char **argv)
{
    struct flags flags;
    if (is_mark(argc, argv)) {
        say("--mark is for an agent's hook, inside its context (here, use agentuser checkpoint)");
        return EXIT_FAILURE;
    }
    if (!flags_parse(argv, TAKES_CONTEXT, &flags))
        return EXIT_USAGE;
    return list_turns(&flags) < 0 ? report_failure() : EXIT_SUCCESS;
}

/* What a hook prints may go to the model, and one that fails may block the prompt. */
int command_turns_inside(int argc, char **argv)
{
    struct account own;
    if (!is_mark(argc, argv))
        return inside_inspect(argc, argv);
    if (account_by_uid(getuid(), &own) == 0)
        prompts_mark_from_hook(&own);
    return EXIT_SUCCESS;
}
