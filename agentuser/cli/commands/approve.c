/* agentuser approve: answers a live context's questions, from another terminal or a script. */
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/dialog.h"
#include "cli/flags.h"
#include "client/keeper.h"
#include "store/lookup.h"
#include "terminal/output.h"

#include <inttypes.h>
#include <unistd.h>

static int approve_program(const struct account *account, const struct flags *flags)
{
    /* The context's own /tmp and home are not ours to resolve. */
    AUTO_FREE char *path = *flags->exec == '/' ? xstrdup(flags->exec) : realpath(flags->exec, NULL);
    if (!path)
        return fail(errno, "cannot approve %s: %m", flags->exec);
    AUTO_CLOSE int keeper = keeper_connect(account);
    TRY(keeper);
    AUTO_MESSAGE struct message reply = {0};
    int result = channel_say(keeper, "approve", "sl", path, time_now());
    TRY(result < 0 ? fail(result, "cannot approve %s: %m", path) : keeper_next(keeper, &reply));
    if (flags->json) {
        json_open(NULL, '{');
        json_text("context", account->context);
        json_text("approved", path);
        json_close('}');
    }
    return 0;
}

static void print_question(const struct asked *asked, const char *answer, bool json)
{
    if (!json) {
        AUTO_FREE char *wish = asked_wish(asked);
        print_line("%" PRId64 "  %s%s%s: %s", asked->number, answer ? answer : "",
                   answer ? "  " : "", wish, asked->subject);
        if (*asked->reason)
            print_line("   in the agent's own words: %s", asked->reason);
        return;
    }
    json_open(NULL, '{');
    json_number("number", asked->number);
    json_text("context", asked->context);
    json_text("topic", asked->topic);
    json_text("subject", asked->subject);
    json_text("act", *asked->act ? asked->act : NULL);
    json_text("reason", *asked->reason ? asked->reason : NULL);
    json_text("answer", answer);
    json_close('}');
}

/* Lists the questions from `first` to `last`, and gives them the answer unless that is NULL. */
static int go_through(struct inbox *inbox, int64_t first, int64_t last, const char *answer,
                      bool json)
{
    int result = 0;
    if (json) {
        json_open(NULL, '{');
        json_open("questions", '[');
    }
    for (int64_t number = first; number <= last && result == 0; number++) {
        const struct asked *asked = inbox_find(inbox, number);
        if (asked)
            print_question(asked, answer, json);
        if (asked && answer)
            result = inbox_answer(inbox, number, answer);
    }
    if (json) {
        json_close(']');
        json_close('}');
    }
    return result;
}

static int serve_script(struct inbox *inbox, const struct flags *flags, int64_t number)
{
    const char *answer = flags->answer ? answer_word(flags->answer) : NULL;
    if (number && !inbox_find(inbox, number))
        return fail(ENOENT, "question %" PRId64 " is not open (see agentuser approve --list)",
                    number);
    if (answer && !inbox->count)
        return fail(ENOENT, "no question is open (try --wait)");
    if (number || !inbox->count)
        return go_through(inbox, number, number, answer, flags->json);
    return go_through(inbox, inbox->item->number, inbox->item[inbox->count - 1].number, answer,
                      flags->json);
}

static int converse(struct inbox *inbox, bool wait)
{
    AUTO_FREE struct terminal *terminal = xcalloc(1, sizeof *terminal);
    terminal_open(terminal);
    if (!inbox->count)
        say(wait ? "waiting for questions" : "no question is open (try --wait)");
    int result;
    do
        result = inbox->count ? dialog_run(inbox, terminal, -1) : 0;
    while (result == 0 && wait && inbox_receive(inbox) >= 0);
    terminal_close(terminal);
    return result;
}

static int approve(const struct flags *flags, int64_t number)
{
    AUTO_CONTEXT struct context context = {0};
    struct account account;
    TRY(context_find(flags->context, &context));
    AUTO_FREE char *label = context_label(&context);
    if (!context_is_live(&context, &account))
        return fail(ESRCH, "%s is not live (see agentuser list)", label);
    if (flags->exec)
        return approve_program(&account, flags);
    AUTO_CLOSE int broker = inbox_connect(&account);
    TRY(broker);
    AUTO_INBOX struct inbox inbox = {0};
    TRY(inbox_listen(&inbox, broker));
    if (!flags->list && !flags->json && !flags->answer && !number && isatty(STDIN_FILENO) &&
        isatty(STDOUT_FILENO))
        return converse(&inbox, flags->wait);
    while (flags->wait && !inbox.count)
        TRY(inbox_receive(&inbox));
    return serve_script(&inbox, flags, number);
}

static int check_flags(const struct flags *flags, int64_t *ret_number)
{
    if (flags->answer && !answer_word(flags->answer))
        return fail(EINVAL, "\"%s\" is no answer (write no, once, context, folder or always)",
                    flags->answer);
    if (flags->number && (parse_count(flags->number, ret_number) < 0 || !*ret_number))
        return fail(EINVAL, "\"%s\" is not a question's number (see --list)", flags->number);
    if (flags->list + !!flags->answer + !!flags->exec > 1 ||
        (flags->exec && (flags->wait || flags->number)))
        return fail(EINVAL, "approve takes one of --list, --answer and --exec, and --exec stands "
                            "alone");
    return 0;
}

int command_approve(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    int64_t number = 0;
    if (!flags_parse(argv, TAKES_CONTEXT | TAKES_ANSWER, &flags))
        return EXIT_USAGE;
    if (check_flags(&flags, &number) < 0) {
        report_failure();
        return EXIT_USAGE;
    }
    return approve(&flags, number) < 0 ? report_failure() : EXIT_SUCCESS;
}
