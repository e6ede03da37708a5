/* agentuser checkpoint: marks a point that a revert can go back to, or lists the marks. */
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "client/keeper.h"
#include "history/checkpoints.h"
#include "store/lookup.h"
#include "terminal/output.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

static int ask_keeper(const struct account *account, const char *name)
{
    AUTO_CLOSE int keeper = keeper_connect(account);
    AUTO_MESSAGE struct message message = {0};
    TRY(keeper);
    TRY(keeper_send(keeper, "checkpoint", name, NULL));
    return keeper_next(keeper, &message);
}

static int mark(const struct context *context, const char *name)
{
    struct account account;
    if (context_is_live(context, &account))
        return ask_keeper(&account, name);
    AUTO_CLOSE int lock = context_lock(context);
    TRY(lock);
    /* It may have been resumed before we had the lock. */
    return context_is_live(context, &account) ? ask_keeper(&account, name)
                                              : checkpoint_append(context, name);
}

/* A number of 0 is not known. */
static void print_made(const char *uuid, size_t number, const char *name)
{
    json_open(NULL, '{');
    json_text("context", uuid);
    if (number)
        json_number("number", (int64_t)number);
    else
        json_text("number", NULL);
    json_text("name", name);
    json_close('}');
}

/* An agent sees no store. It is told nothing, since a hook's output may go to the model. */
static int mark_inside(const struct account *account, const struct flags *flags)
{
    const char *word = flags->context;
    if (flags->list ||
        (word && strcmp(word, account->context) != 0 && strcmp(word, account->name) != 0))
        return fail(EPERM, "an agent can only set a checkpoint in its own context (leave out %s)",
                    flags->list ? "--list" : word);
    TRY(ask_keeper(account, flags->name ? flags->name : ""));
    if (flags->json)
        print_made(account->context, 0, flags->name);
    return 0;
}

static void list_json(const struct context *context, const struct checkpoints *list)
{
    json_open(NULL, '{');
    json_text("context", context->uuid);
    json_open("checkpoints", '[');
    for (size_t i = 0; i < list->count; i++) {
        json_open(NULL, '{');
        json_number("number", (int64_t)i + 1);
        json_text("name", *list->item[i].name ? list->item[i].name : NULL);
        json_number("time", list->item[i].time / NANOSECONDS);
        json_close('}');
    }
    json_close(']');
    json_close('}');
}

static void list_text(const char *label, const struct checkpoints *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct checkpoint *it = &list->item[i];
        const time_t seconds = it->time / NANOSECONDS;
        struct tm local;
        char when[32];
        if (!localtime_r(&seconds, &local) || !strftime(when, sizeof when, "%F %T", &local))
            *when = '\0';
        print_line("%3zu  %s%s%s", i + 1, when, *it->name ? "  " : "", it->name);
    }
    if (!list->count)
        say("%s has no checkpoints", label);
}

static int serve_owner(const struct flags *flags)
{
    const char *name = flags->name ? flags->name : "";
    AUTO_CONTEXT struct context context = {0};
    AUTO_CHECKPOINTS struct checkpoints list = {0};
    TRY(context_find(flags->context, &context));
    if (!flags->list)
        TRY(mark(&context, name));
    TRY(checkpoints_load(&context, &list));
    AUTO_FREE char *label = context_label(&context);
    const size_t number = checkpoints_named(&list, name);
    if (flags->list && flags->json)
        list_json(&context, &list);
    else if (flags->list)
        list_text(label, &list);
    else if (flags->json)
        print_made(context.uuid, number, flags->name);
    else
        print_line("checkpoint %zu (to go back to it: agentuser revert %s --to %zu)", number, label,
                   number);
    return 0;
}

int command_checkpoint(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    if (!flags_parse(argv, TAKES_CONTEXT | TAKES_NAME, &flags))
        return EXIT_USAGE;
    if (flags.name && (flags.list || checkpoint_check_name(flags.name) < 0)) {
        say("%s", flags.list ? "--name and --list exclude each other" : failure());
        return EXIT_USAGE;
    }
    struct account own;
    int result =
        account_by_uid(getuid(), &own) == 0 ? mark_inside(&own, &flags) : serve_owner(&flags);
    return result < 0 ? report_failure() : EXIT_SUCCESS;
}
