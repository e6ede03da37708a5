#include "broker/ask/asker.h"

#include "base/error.h"
#include "base/pidfd.h"
#include "base/text.h"
#include "broker/paths.h"
#include "broker/spawn.h"
#include "client/inbox.h"
#include "survey/user_dirs.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STRINGS CLEANUP(strings_free) struct strings

/* An argument may be a script, so each path is held to the same rule as the program. */
static int add_path(const struct trust *trust, const struct term *term, const char *word,
                    struct strings *argv)
{
    AUTO_USER_DIRS struct user_dirs user = {0};
    TRY(user_dirs_find(&user));
    AUTO_FOUND struct found found = user_dirs_resolve(&user, "/", word);
    if (!trust_holds(trust, &found))
        return fail(EPERM, "%s: ask-with: the agent can write %s (move it out of the zones)",
                    term->origin, word);
    AUTO_FREE char *path = xprintf("%s%s", *word == '~' ? user.home : "", word + (*word == '~'));
    if (!argv->count && access(path, X_OK) < 0)
        return fail(errno, "%s: ask-with: cannot run %s: %m", term->origin, word);
    strings_add(argv, path);
    return 0;
}

static int read_command(const struct broker *broker, const struct trust *trust,
                        struct strings *argv)
{
    const struct term *term = terms_last(&broker->terms, "profile", "ask-with");
    AUTO_FREE char *line = xstrdup(term->value);
    char *rest = NULL;
    for (char *word = strtok_r(line, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
        if (*word == '/' || strncmp(word, "~/", 2) == 0)
            TRY(add_path(trust, term, word, argv));
        else if (argv->count)
            strings_add(argv, word);
        else
            break;
    }
    return argv->count
               ? 0
               : fail(EINVAL, "%s: ask-with needs a program's path, from / or ~/", term->origin);
}

static void add_variable(struct strings *out, const char *name, const char *value)
{
    AUTO_FREE char *escaped = text_escape(value);
    AUTO_FREE char *entry = xprintf("AGENTUSER_%s=%s", name, escaped);
    strings_add(out, entry);
}

static void make_environment(const struct asked *asked, struct strings *out)
{
    AUTO_FREE char *wish = asked_wish(asked);
    AUTO_FREE char *sentence =
        xprintf(ACCOUNT_PREFIX "%.8s asks to %s: %s", asked->context, wish, asked->subject);
    add_variable(out, "QUESTION", sentence);
    add_variable(out, "ASKER", asked->context);
    add_variable(out, "TOPIC", asked->topic);
    add_variable(out, "SUBJECT", asked->subject);
    add_variable(out, "ACT", asked->act);
    add_variable(out, "REASON", asked->reason);
    /* The user's own may lead into the project. */
    strings_add(out, "PATH=/usr/local/bin:/usr/bin:/bin");
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "PATH=", strlen("PATH=")) != 0 &&
            strncmp(*entry, "AGENTUSER_", strlen("AGENTUSER_")) != 0)
            strings_add(out, *entry);
}

static int spawn(struct broker *broker, const struct asked *asked, int output)
{
    STRINGS argv = {0};
    STRINGS environment = {0};
    AUTO_TRUST struct trust trust = {0};
    TRY(paths_survey(broker, &trust));
    TRY(read_command(broker, &trust, &argv));
    make_environment(asked, &environment);
    const int pid = spawn_program(
        &(struct spawning){argv.item[0], "/", argv.item, environment.item, output, STDERR_FILENO});
    return pid < 0 ? fail(pid, "ask-with: %s", failure()) : pid;
}

/* Whether it ended with success. It is killed once its question is closed. */
static bool await_program(struct inbox *inbox, int64_t number, pid_t pid)
{
    AUTO_CLOSE int process = open_pidfd(pid);
    struct pollfd watch[] = {{process, POLLIN, 0}, {inbox->broker, POLLIN, 0}};
    while (process >= 0 && TEMP_FAILURE_RETRY(poll(watch, COUNT(watch), -1)) > 0 &&
           !watch[0].revents && inbox_receive(inbox) >= 0 && inbox_find(inbox, number))
        continue;
    if (!watch[0].revents)
        kill(-pid, SIGKILL);
    int status;
    return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
}

static const char *ask(struct broker *broker, struct inbox *inbox)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return "no";
    AUTO_CLOSE int from = ends[0];
    AUTO_CLOSE int to = ends[1];
    const int pid = spawn(broker, inbox->item, to);
    if (pid < 0)
        broker_note(broker, "%s", failure());
    if (pid < 0 || !await_program(inbox, inbox->item->number, pid))
        return "no";
    char text[16] = "";
    if (read(from, text, sizeof text - 1) <= 0)
        return "once";
    text[strcspn(text, "\r\n")] = '\0';
    const char *word = answer_word(text);
    return word ? word : "no";
}

static void *attend(void *data)
{
    struct broker *broker = data;
    AUTO_CLOSE int connection = inbox_connect(&broker->account);
    AUTO_INBOX struct inbox inbox = {0};
    int result = connection < 0 ? connection : inbox_listen(&inbox, connection);
    while (result >= 0) {
        const int64_t number = inbox.count ? inbox.item->number : 0;
        result = number ? inbox_answer(&inbox, number, ask(broker, &inbox)) : inbox_receive(&inbox);
    }
    return NULL;
}

int asker_start(struct broker *broker, struct strings *variables)
{
    STRINGS argv = {0};
    (void)variables;
    /* A child's terms are an agent's words. */
    if (broker->parent || !terms_last(&broker->terms, "profile", "ask-with"))
        return 0;
    AUTO_TRUST struct trust trust = {0};
    trust_add(&trust, &broker->plan);
    TRY(read_command(broker, &trust, &argv));
    return broker_thread(attend, broker);
}
