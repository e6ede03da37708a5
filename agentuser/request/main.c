/* agentuser-request: with this, an agent asks its user for more. It has no rights of its own. */
#include "base/error.h"
#include "base/path.h"
#include "client/broker_request.h"
#include "request/command.h"
#include "request/sign.h"
#include "terminal/options.h"
#include "terminal/output.h"

#include <string.h>
#include <unistd.h>

static const char usage[] =
    "usage: agentuser-request read PATH | write PATH | exec PATH | host HOST[:PORT]\n"
    "                         [--reason TEXT] [--json]\n"
    "       agentuser-request command [--reason TEXT] [--json] [--] ARG...\n\n"
    "Asks the user for something that this context lacks, and waits for the answer.\n"
    "Exits with 0 if it is granted, 1 if it is refused and 2 for a usage error.\n";

struct wish {
    const char *verb, *reason;
    bool json;
    struct strings operands;
};

static int send_and_wait(const struct buf *request)
{
    AUTO_CLOSE int broker = client_send(request, NULL, 0);
    AUTO_MESSAGE struct message message = {0};
    int result = broker;
    while (result >= 0 && (result = client_next(broker, &message)) > 0)
        continue;
    return result;
}

/* The broker resolves it, since we may not see what it names. */
static int ask_for_path(const struct wish *wish)
{
    const char *typed = wish->operands.item[0];
    const bool anchored = *typed == '/' || strcmp(typed, "~") == 0 || strncmp(typed, "~/", 2) == 0;
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!anchored && !here)
        return fail(ENOENT, "cannot find the current directory (give %s in full)", typed);
    AUTO_FREE char *path = anchored ? xstrdup(typed) : path_join(here, typed);
    AUTO_BUF struct buf request = {0};
    record_add(&request, "path", "sss", wish->verb, path, wish->reason);
    return send_and_wait(&request);
}

static int ask_for_exec(const struct wish *wish)
{
    AUTO_FREE char *path = realpath(wish->operands.item[0], NULL);
    if (!path)
        return fail(errno, "cannot find %s: %m", wish->operands.item[0]);
    AUTO_BUF struct buf request = {0};
    record_add(&request, "exec", "ss", path, wish->reason);
    return send_and_wait(&request);
}

static int ask_for_host(const struct wish *wish)
{
    AUTO_BUF struct buf request = {0};
    record_add(&request, "host", "ss", wish->operands.item[0], wish->reason);
    return send_and_wait(&request);
}

static int ask_for_command(const struct wish *wish)
{
    return command_ask(wish->operands.item, wish->reason);
}

/* `ask` fails with a message, or gives the status to exit with. */
static const struct verb {
    const char *name;
    int (*ask)(const struct wish *wish);
    bool takes_command; /* options end at the first of any number of operands */
} verbs[] = {
    {"read", ask_for_path, false},      {"write", ask_for_path, false},
    {"exec", ask_for_exec, false},      {"host", ask_for_host, false},
    {"command", ask_for_command, true},
};

static int parse(const struct verb *verb, char **words, struct wish *ret)
{
    enum { JSON = OPTION_OWN, REASON };
    static const struct option options[] = {
        {"json", no_argument, NULL, JSON},
        {"reason", required_argument, NULL, REASON},
        {0},
    };
    struct option_reader reader = {.next = words, .options = options};
    for (int code; (code = option_next(&reader)) != OPTION_END && code != OPTION_DASHES;) {
        if (code == JSON) {
            ret->json = true;
        } else if (code == REASON && reader.value) {
            ret->reason = reader.value;
        } else if (code == OPTION_OPERAND) {
            strings_add(&ret->operands, reader.word);
            if (verb->takes_command)
                break;
        } else {
            return fail(EINVAL, "\"%s\" is no option, or lacks its value", reader.word);
        }
    }
    for (char **word = reader.next; *word; word++)
        strings_add(&ret->operands, *word);
    if (!ret->operands.count || !*ret->operands.item[0] ||
        (ret->operands.count > 1 && !verb->takes_command))
        return fail(EINVAL, "%s takes %s", verb->name,
                    verb->takes_command ? "a command" : "one operand");
    return 0;
}

static void report(const struct wish *wish, int result)
{
    if (!wish->json) {
        if (result < 0)
            report_failure();
        return;
    }
    json_open(NULL, '{');
    json_text("request", wish->verb);
    json_text("subject", wish->operands.item[0]);
    json_bool("granted", result >= 0);
    json_text("error", result < 0 ? failure() : NULL);
    json_close('}');
}

static int serve(const struct verb *verb, char **words)
{
    struct wish wish = {.verb = verb->name};
    int status = EXIT_USAGE;
    if (parse(verb, words, &wish) < 0) {
        say("%s (try agentuser-request --help)", failure());
        json_aside(verb->takes_command);
        if (json_is_asked(words, NULL))
            json_error(failure(), status);
    } else {
        int result = verb->ask(&wish);
        json_aside(verb->takes_command);
        report(&wish, result);
        status = result < 0 ? EXIT_FAILURE : result;
    }
    strings_free(&wish.operands);
    return status;
}

int main(int argc, char **argv)
{
    if (argc > 0 && strcmp(path_name(argv[0]), "agentuser-request") != 0)
        return command_stand_in(argv);
    if (argc > 0 && sign_is_meant(argv))
        return sign_stand_in(argv);
    const char *first = argc > 1 ? argv[1] : "";
    if (strcmp(first, "--version") == 0)
        return puts("agentuser-request " VERSION) < 0;
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
        return fputs(usage, stdout) < 0;
    for (size_t i = 0; i < COUNT(verbs); i++)
        if (strcmp(first, verbs[i].name) == 0)
            return serve(&verbs[i], argv + 2);
    fputs(usage, stderr);
    if (json_is_asked(argv, NULL))
        json_error("that is no request (try agentuser-request --help)", EXIT_USAGE);
    return EXIT_USAGE;
}
