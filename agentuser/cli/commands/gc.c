/* agentuser gc: root ends what has expired or lost its keeper; then old history is pruned. */
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "client/keeper.h"
#include "history/prune.h"
#include "report/summary.h"
#include "store/lookup.h"
#include "terminal/output.h"

static void report_ended(const struct flags *flags, const char *uuid, const char *account,
                         const char *why)
{
    if (flags->json) {
        json_open(NULL, '{');
        json_text("context", uuid);
        json_text("account", account);
        json_text("why", why);
        json_close('}');
    } else {
        print_line("%s %s (%s)", flags->dry_run ? "would end" : "ended", account, why);
    }
    /* No run was there to call these out. */
    AUTO_CONTEXT struct context context = {0};
    if (!flags->dry_run && context_find(uuid, &context) >= 0)
        summary_warn(&context);
}

static int end_contexts(struct flags *flags)
{
    AUTO_CLOSE int helper = keeper_spawn();
    TRY(helper);
    TRY(keeper_send(helper, "gc", flags->dry_run ? "1" : "0", NULL));
    AUTO_MESSAGE struct message message = {0};
    const char *uuid, *account, *why;
    int result;
    while ((result = keeper_next(helper, &message)) > 0)
        if (record_is(&message.record, "collected") &&
            record_get(&message.record, 0, "sss", &uuid, &account, &why) >= 0)
            report_ended(flags, uuid, account, why);
    return result;
}

static void report_pruned(const struct context *context, const char *why, void *data)
{
    const struct flags *flags = data;
    if (flags->json) {
        json_open(NULL, '{');
        json_text("context", context->uuid);
        json_text("name", context->name);
        json_text("why", why);
        json_close('}');
    } else {
        AUTO_FREE char *label = context_label(context);
        print_line("%s the record of %s (%s)", flags->dry_run ? "would remove" : "removed", label,
                   why);
    }
}

static int read_age(const struct flags *flags, int64_t *ret)
{
    *ret = PRUNE_AGE;
    return flags->older_than ? parse_duration(flags->older_than, ret) : 0;
}

static int prune_history(struct flags *flags)
{
    int64_t age;
    TRY(read_age(flags, &age));
    return history_prune(flags->dry_run, age, report_pruned, flags);
}

static bool run_stage(struct flags *flags, const char *key, int (*stage)(struct flags *))
{
    if (flags->json)
        json_open(key, '[');
    int result = stage(flags);
    if (flags->json)
        json_close(']');
    if (result < 0)
        report_failure();
    return result >= 0;
}

int command_gc(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    if (!flags_parse(argv, TAKES_DRY_RUN | TAKES_AGE, &flags))
        return EXIT_USAGE;
    int64_t age;
    if (read_age(&flags, &age) < 0) {
        say("--older-than: %s", failure());
        return EXIT_USAGE;
    }
    if (flags.json) {
        json_open(NULL, '{');
        json_bool("dry_run", flags.dry_run);
    }
    bool ended = run_stage(&flags, "ended", end_contexts);
    bool pruned = run_stage(&flags, "pruned", prune_history);
    if (flags.json)
        json_close('}');
    return ended && pruned ? EXIT_SUCCESS : EXIT_FAILURE;
}
