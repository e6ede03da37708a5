#include "broker/run/commands.h"

#include "base/error.h"
#include "base/path.h"
#include "broker/ask/questions.h"
#include "broker/paths.h"
#include "broker/provenance.h"
#include "broker/run/private_git.h"
#include "policy/commands.h"
#include "policy/gitcall.h"

#include <string.h>
#include <unistd.h>

#define NO_PATTERN "no pattern matches it (agentuser-request command -- ARG... asks the user)"

enum { STOP_TICKS = 500, TICK_MICROSECONDS = 10000, NEAR_SHOWN = 3 };

struct command_verdict {
    enum ruling ruling;
    const char *rule;
    bool matched; /* in the context and all its ancestors */
};

/* Only the user's own context has patterns that the user wrote. */
static struct command_verdict judge(const struct broker *broker, struct user_command *command,
                                    bool typed)
{
    struct command_verdict verdict = {RULING_ALLOW, "", true};
    for (; broker; broker = broker->parent) {
        const struct term *term = commands_find(&broker->terms, command->words.item);
        const enum ruling ruling = term    ? (enum ruling)ruling_parse(term->key)
                                   : typed ? RULING_ALLOW
                                           : terms_ruling(&broker->terms, "requests", RULING_ASK);
        verdict.matched &= term != NULL;
        if (ruling >= verdict.ruling) {
            verdict.ruling = ruling;
            verdict.rule = term ? term->origin : "the profile's key requests";
        }
        command->pattern = term ? term->value : NULL;
    }
    /* A command is outside the network's rules, so only the user can say what it may carry. */
    command->after_sensitive = provenance_has_narrowed();
    if (command->after_sensitive && verdict.ruling == RULING_ALLOW)
        verdict.ruling = RULING_ASK;
    return verdict;
}

/* Tells the agent to run it itself, and why if it may have expected otherwise. */
static int leave_to_agent(const struct user_command *command, bool matched, int astray)
{
    CLEANUP(strings_free) struct strings near = {0};
    AUTO_BUF struct buf text = {0};
    if (!matched)
        commands_list_near(&command->broker->terms, command->words.item, &near);
    const bool connects = !astray && gitcall_connects(command->words.item);
    size_t remote;
    const bool impossible =
        astray == -EXDEV || (connects && gitcall_check(command->words.item, &remote) < 0);
    if (impossible)
        record_add(&text, "local", "s", failure());
    else if (astray < 0 || (!near.count && !connects))
        record_add(&text, "local", "");
    else
        record_add(&text, "local", "s", near.count ? NO_PATTERN ". The nearest:" : NO_PATTERN);
    for (size_t i = 0; !astray && !impossible && i < near.count && i < NEAR_SHOWN; i++)
        record_extend(&text, "s", near.item[i]);
    return channel_send(command->connection, &text, NULL, 0);
}

static int run(struct user_command *command)
{
    trust_free(&command->trust); /* The zones may have grown while the user was asked. */
    TRY(paths_survey(command->broker, &command->trust));
    TRY(user_command_equip(command));
    /* An event of its own, which the agent cannot use up with others; and none, no command. */
    AUTO_FREE char *words = commands_quote(command->words.item);
    AUTO_BUF struct buf event = {0};
    record_add(&event, "audit", "sss", "run", command->words.item[0], words);
    TRY(broker_ask_keeper(command->broker, &event));
    if (command->needs_repository)
        return private_git_run(command);
    return user_command_run(command, "/");
}

int commands_serve(struct broker *broker, int connection, struct message *request)
{
    CLEANUP(user_command_free)
    struct user_command command = {.broker = broker, .connection = connection};
    const char *directory, *reason;
    int typed;
    if (record_get(&request->record, 0, "ssi", &directory, &reason, &typed) < 0 ||
        request->fd_count != 1)
        return fail(EBADMSG, "that is no request for a command");
    TRY(user_command_read_words(&command, request->fd[0], COMMAND_BYTES));
    const struct command_verdict verdict = judge(broker, &command, typed);
    AUTO_FREE char *subject = commands_quote(command.words.item);
    if (verdict.ruling != RULING_DENY) {
        TRY(paths_survey(broker, &command.trust));
        const bool is_git = user_command_is(&command, "git", NULL);
        const bool is_gh = user_command_is(&command, "gh", "pr");
        const int place = is_git || is_gh ? private_git_check_place(&command, directory) : 0;
        const int astray = is_git ? place : 0; /* gh can do without, given --repo */
        command.needs_repository =
            is_git || (is_gh && place == 0 && private_git_is_possible(&command));
        if (typed && (!verdict.matched || astray < 0))
            return leave_to_agent(&command, verdict.matched, astray);
        /* A pattern that the user wrote may let line breaks pass. */
        if (is_git || !verdict.matched)
            TRY(commands_check_pattern(subject));
        TRY(astray);
    }
    const char *act = command.after_sensitive ? "a sensitive file was read" : COMMANDS_ACT;
    const struct question question = {"command", subject, act, reason};
    if (!question_settle(broker, verdict.ruling, verdict.rule, &question))
        return fail(EPERM, "cannot run %s as the user: %s%s", subject,
                    verdict.ruling == RULING_DENY ? "denied by " : "the user did not agree",
                    verdict.ruling == RULING_DENY ? verdict.rule : "");
    return user_command_counted(&command, run);
}

void commands_stop(struct broker *broker)
{
    for (int tick = 0; broker->commands && tick < STOP_TICKS; tick++)
        usleep(TICK_MICROSECONDS);
}
