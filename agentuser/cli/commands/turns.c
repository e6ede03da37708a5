/* agentuser turns: lists what a context did prompt by prompt, or marks that a prompt has come. */
#include "history/turns.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/inside.h"
#include "client/prompts.h"
#include "client/sight.h"
#include "history/excerpt.h"
#include "history/retell.h"
#include "report/changes.h"
#include "report/earlier.h"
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
    bool kept, reverted;     /* all of it; and all of its sources */
};

struct meter {
    struct subject *subject;
    struct outline whole;
    struct excerpts excerpts;
};

/* One turn. While it lasts, it has the sums of the whole. */
struct part {
    struct history *whole, history;
    struct review review;
    struct outline outline;
};

static void part_free(struct part *part)
{
    if (!part->whole)
        return;
    outline_free(&part->outline);
    review_free(&part->review);
    part->whole->index.sums = TAKE(part->history.index.sums, part->whole->index.sums);
    history_free(&part->history);
}

/* As the turn left things in the `past`, or else what a revert of it would still find. */
static int part_load(struct meter *meter, const struct turn *turn, bool past, struct part *ret)
{
    const struct scope scope = {turn->since, .until = turn->until, .is_turns = true};
    AUTO_FREE int64_t *lines = excerpts_choose(&meter->excerpts, scope);
    struct review_options options = meter->subject->review.options;
    options.past = past;
    ret->whole = &meter->subject->history;
    TRY(history_load_part(ret->whole, scope, lines, &ret->history));
    TRY(review_make(&ret->history, options, &ret->review));
    sight_narrow(&ret->review);
    retell_renames(&ret->review);
    return 0;
}

static struct outline outline_of(struct review *review)
{
    return outline_make(review, NULL, sight_context() ? sight_has_content : NULL);
}

/* To sort a turn's changes by themselves takes another reading of the journal. So that is done only
 * if it has one that the context as a `whole` lacks. */
static enum sort sort_of(const struct outline *whole, struct part *part,
                         const struct change *change)
{
    const struct change *same = review_find(whole->review, change->track->path);
    if (same && same->kind && !same->to && !same->from && change->kind != CHANGE_RENAMED)
        return outline_sort(whole, same);
    if (!part->outline.items)
        part->outline = outline_of(&part->review);
    return outline_sort(&part->outline, change);
}

static int measure(struct meter *meter, const struct turn *turn, bool past, struct size *ret)
{
    CLEANUP(part_free) struct part part = {0};
    struct count_budget budget = LISTING_BUDGET;
    const struct waiting *waiting = &meter->subject->waiting;
    TRY(part_load(meter, turn, past, &part));
    if (past)
        retell_lines(&part.review);
    for (size_t i = 0; i < part.review.count; i++) {
        const struct change *change = &part.review.changes[i];
        ret->kept |= change->track->kept;
        if (!change_is_listed(change) || waiting_explains(waiting, change) ||
            (!past && retell_is_reverted(&part.review, change)))
            continue;
        const enum sort sort = sort_of(&meter->whole, &part, change);
        ret->paths[sort]++;
        if (past && sort == SORT_SOURCE && !sight_bars_content(change))
            line_count_add(&ret->lines, line_count_of(&part.review, change, &budget));
    }
    for (size_t i = 0; i < waiting->count; i++)
        ret->paths[SORT_SOURCE] += waiting->item[i].selected &&
                                   waiting->item[i].time >= turn->time &&
                                   waiting->item[i].time < turn->ended;
    ret->kept &= !ret->paths[SORT_SOURCE] && !ret->paths[SORT_IGNORED] && !ret->paths[SORT_GIT];
    return 0;
}

static bool may_be_reverted(const struct history *history, const struct turn *turn)
{
    const struct revert_mark *it = history->revert;
    while (it && (it->since > turn->since || it->until <= turn->since))
        it = it->earlier;
    return it != NULL;
}

static void meter_free(struct meter *meter)
{
    outline_free(&meter->whole);
    excerpts_free(&meter->excerpts);
}

static int measure_all(struct subject *subject, const struct turns *list, struct size *ret)
{
    TRY(subject_review(subject, &(struct selection){0}, (struct scope){0}));
    CLEANUP(meter_free) struct meter meter = {subject, .whole = outline_of(&subject->review)};
    TRY(excerpts_load(subject->context.store, &meter.excerpts));
    for (size_t i = 0; i < list->count; i++) {
        struct size rest = {0};
        TRY(measure(&meter, &list->item[i], true, &ret[i]));
        if (!ret[i].paths[SORT_SOURCE] || !may_be_reverted(&subject->history, &list->item[i]))
            continue;
        TRY(measure(&meter, &list->item[i], false, &rest));
        ret[i].reverted = !rest.paths[SORT_SOURCE];
    }
    return 0;
}

static char *size_in_words(const struct size *size)
{
    const size_t files = size->paths[SORT_SOURCE], ignored = size->paths[SORT_IGNORED];
    AUTO_FREE char *lines = line_count_text(size->lines, " ", "");
    if (size->kept || size->reverted)
        return xstrdup(size->kept ? "kept" : "reverted");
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
    json_bool("kept", size->kept);
    json_bool("reverted", size->reverted);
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
        if (!flags->context)
            earlier_say(&subject.review, "turns");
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
