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
#include "report/comparison.h"
#include "report/guarded.h"
#include "store/lookup.h"
#include "terminal/output.h"

#include <string.h>
#include <unistd.h>

struct size {
    size_t files, added, removed;
    size_t in_git; /* git's own, which are not among `files` */
};

static void add_lines(struct size *size, const struct comparison *it)
{
    for (size_t i = 0; i < COUNT(it->patches); i++) {
        size->added += it->patches[i].added;
        size->removed += it->patches[i].removed;
    }
}

static int add_change(struct size *size, struct review *review, const struct change *change)
{
    AUTO_COMPARISON struct comparison it = {0};
    size->files++;
    if (!sight_bars_content(change))
        TRY(comparison_make(review, change, "/", false, &it));
    add_lines(size, &it);
    return 0;
}

static int measure(struct subject *subject, const struct turn *turn, struct size *ret)
{
    CLEANUP(strings_free) struct strings exposed = {0};
    review_free(&subject->review);
    history_free(&subject->history);
    TRY(subject_review(subject, &(struct selection){0},
                       (struct scope){turn->since, .until = turn->until}));
    exposed_paths(&subject->context, &exposed);
    for (size_t i = 0; i < subject->review.count; i++) {
        const struct change *change = &subject->review.changes[i];
        if (!change_is_listed(change) || waiting_explains(&subject->waiting, change))
            continue;
        if (change_is_gits_own(&subject->context, &exposed, change))
            ret->in_git++;
        else
            TRY(add_change(ret, &subject->review, change));
    }
    ret->files += waiting_count_selected(&subject->waiting);
    return 0;
}

static void print_json(size_t number, const struct turn *turn, const struct size *size)
{
    json_open(NULL, '{');
    json_number("number", (int64_t)number);
    json_number("time", turn->time / NANOSECONDS);
    json_text("prompt", *turn->prompt ? turn->prompt : NULL);
    json_text("checkpoint", *turn->checkpoint ? turn->checkpoint : NULL);
    json_number("files", (int64_t)size->files);
    json_number("added", (int64_t)size->added);
    json_number("removed", (int64_t)size->removed);
    json_number("in_git", (int64_t)size->in_git);
    json_close('}');
}

/* The agent's words come last, where they cannot pass for another column. */
static void print_text(size_t number, const struct turn *turn, const struct size *size)
{
    AUTO_FREE char *time = local_time(turn->time);
    AUTO_FREE char *what = !size->files && size->in_git
                               ? xstrdup("only git")
                               : xprintf("%zu file%s +%zu -%zu", size->files, plural(size->files),
                                         size->added, size->removed);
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
    for (size_t i = 0; i < list.count; i++)
        TRY(measure(&subject, &list.item[i], &sizes[i]));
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
