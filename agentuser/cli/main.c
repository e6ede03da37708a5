/* agentuser: finds the command, and does what all commands need before and after. */
#include "base/error.h"
#include "cli/child.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/inside.h"
#include "cli/invoker.h"
#include "cli/run_options.h"
#include "client/sight.h"
#include "format/broker.h"
#include "terminal/output.h"
#include "terminal/streams.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *arguments, *purpose;
    const char *options; /* lines of help, or NULL */
};

#define SINCE_HELP                                                                                 \
    "      --since CHECKPOINT   only what came after that checkpoint\n"                            \
    "      --turn N[..M]        only what those turns changed\n"
#define FOLD_HELP                                                                                  \
    "  -a, --all                on a terminal too, show each ignored file\n"                       \
    "      --no-ignored         leave out ignored files, and git's own\n"                          \
    "      --exclude PATTERN    leave out what matches, as in .gitignore\n"
#define REDO_HELP                                                                                  \
    "      --dry-run            only show what it would do\n"                                      \
    "  -y, --yes                do not ask first\n"                                                \
    "      --force              also where you have changed a file since\n"                        \
    "      --work-tree          leave git's own state as it is\n"                                  \
    "      --keep-times         give every file its old time, even if a build may miss it\n"

static const char gc_help[] =
    "      --dry-run            only list them\n"
    "      --older-than AGE     prune what is older than that, such as 12h; default: 30d\n";
static const char list_help[] =
    "  -a, --all                also those with nothing to revert or redo\n";
static const char diff_help[] = SINCE_HELP FOLD_HELP
    "      --stat               count lines instead\n"
    "      --binary             include the content of binary files\n"
    "      --tool COMMAND       open each file in a diff tool, such as vimdiff\n"
    "  -y, --yes                do not ask before each of those\n";
static const char revert_help[] =
    "      --to CHECKPOINT      only what came after that checkpoint\n"
    "      --turn N[..M]        only what those turns changed\n"
    "      --merge              take out only the agent's lines where others wrote too\n"
    "  -p, --patch              ask about each hunk, as git add -p does\n" REDO_HELP;
static const char revoke_help[] =
    "      --write PATH         go back to before the grant, or else make it read-only\n"
    "      --read PATH          hide it\n";
static const char approve_help[] =
    "      --list               only list the open questions, with their numbers\n"
    "      --answer ANSWER      give all of them that answer\n"
    "      --number N           only that question\n"
    "      --wait               first wait until there is one\n"
    "      --exec PATH          let it run that file, until the file changes\n";

static const struct command commands[] = {
    {"run", command_run, "[OPTION...] [--] [COMMAND [ARG...]]",
     "run a command, or a shell, as a temporary user", request_help},
    {"create", command_create, "[OPTION...]",
     "start a context without a command, and print its account's name", request_help},
    {"destroy", command_destroy, "CONTEXT [--json]", "end a live context now", NULL},
    {"gc", command_gc, "[--dry-run] [--older-than AGE] [--json]",
     "end expired and orphaned contexts, and prune old history", gc_help},
    {"list", command_list, "[--all] [--json] [-- PATH...]",
     "list contexts, or those that changed a path", list_help},
    {"files", command_files,
     "[CONTEXT] [--since CHECKPOINT | --turn N[..M]] [--all] [--no-ignored]\n"
     "       [--exclude PATTERN] [--json] [-- PATH...]",
     "list what a context created, modified, deleted and renamed", SINCE_HELP FOLD_HELP},
    {"diff", command_diff,
     "[CONTEXT] [--since CHECKPOINT | --turn N[..M]] [--stat] [--binary]\n"
     "       [--tool COMMAND [--yes]] [--all] [--no-ignored] [--exclude PATTERN]\n"
     "       [--json] [-- PATH...]",
     "show a context's changes as a patch", diff_help},
    {"turns", command_turns, "[CONTEXT] [--json]", "list what a context changed prompt by prompt",
     "      --mark               for an agent's hook: begin a turn, with the prompt on stdin\n"},
    {"blame", command_blame, "FILE [--json]", "show which context and turn wrote each line", NULL},
    {"checkpoint", command_checkpoint, "[CONTEXT] [--name NAME | --list] [--json]",
     "mark a point that revert can go back to, or list the marks", NULL},
    {"revert", command_revert,
     "[CONTEXT] [--to CHECKPOINT | --turn N[..M]] [--dry-run] [--yes] [--force]\n"
     "       [--work-tree] [--merge] [--patch] [--keep-times] [--json] [-- PATH...]",
     "undo a context's changes", revert_help},
    {"redo", command_redo,
     "[CONTEXT] [--dry-run] [--yes] [--force] [--work-tree] [--keep-times] [--json]",
     "undo the last revert", REDO_HELP},
    {"keep", command_keep, "[CONTEXT] [--json] [-- PATH...]",
     "accept a context's changes: drop tags and saved versions", NULL},
    {"grant", command_grant, "CONTEXT [--read PATH]... [--write PATH]... [--json]",
     "let a live context read or write more", NULL},
    {"revoke", command_revoke, "CONTEXT [--read PATH]... [--write PATH]... [--json]",
     "take the right to read or write from a live context", revoke_help},
    {"approve", command_approve,
     "[CONTEXT] [--list | --answer no|once|context|folder|always] [--number N] [--wait] [--json]\n"
     "       agentuser approve [CONTEXT] --exec PATH [--json]",
     "answer a live context's questions, or let it run a new program", approve_help},
    {"log", command_log, "[CONTEXT] [--follow] [--json]",
     "show the audit trail, of all your contexts or of one", NULL},
    {"explain", command_explain,
     "[OPTION...] PATH | --host HOST | --credential NAME | --service NAME\n"
     "       agentuser explain [OPTION...] --children | --command ARG...\n"
     "       agentuser explain [--json]      (inside a context: list its zones)",
     "say what an agent could do at a path, and which rule says so", request_help},
    {"profile", command_profile, "list | show [PROFILE] | check [PROFILE] [--json]",
     "list, show or check profiles", NULL},
    {"doctor", command_doctor, "[--json]",
     "say what this machine supports, and how to mend the rest", NULL},
};

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    return NULL;
}

static void print_overview(FILE *to)
{
    fputs("usage: agentuser COMMAND [ARG...]\n"
          "       agentuser -C DIR COMMAND [ARG...]      as if started in DIR\n\n"
          "Runs an agent as a temporary user with a subset of your rights.\n\n",
          to);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(to, "  %-11s %s\n", commands[i].name, commands[i].purpose);
    fputs("\nCONTEXT is a name, an account's name, a UUID or its start. Left out, it is the\n"
          "latest one started in this directory.\n"
          "See \"agentuser COMMAND --help\" and agentuser(1).\n",
          to);
}

static int command_help(const char *name)
{
    const struct command *command = find_command(name);
    if (!command && *name == '-') {
        say("a command comes before \"%s\", as in agentuser run %s ... (try agentuser --help)",
            name, name);
        return EXIT_USAGE;
    }
    if (!command) {
        say("unknown command \"%s\" (try agentuser --help, or for a program: agentuser run -- %s)",
            name, name);
        return EXIT_USAGE;
    }
    printf("usage: agentuser %s %s\n\n%s\n", name, command->arguments, command->purpose);
    if (command->options)
        printf("\n%s", command->options);
    return EXIT_SUCCESS;
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* After the options of run, a --help belongs to the agent's command. */
static bool asks_for_help(const struct command *command, char **argv)
{
    if (command->options == request_help)
        return argv[1] && is_help(argv[1]);
    for (char **word = argv + 1; *word && strcmp(*word, "--") != 0; word++)
        if (is_help(*word))
            return true;
    return false;
}

/* What an agent may run. The broker runs a command that `inspects` as the user, with the agent's
 * words: so it must change nothing, start no program that those words or the project can choose,
 * and show only what client/sight.h allows. */
static const struct agents_command {
    const char *name;
    int (*run)(int argc, char **argv);
    bool inspects;
} agents_commands[] = {
    {"run", command_run, false},           {"checkpoint", command_checkpoint, false},
    {"profile", command_profile, false},   {"explain", command_explain, true},
    {"files", inside_inspect, true},       {"diff", inside_inspect, true},
    {"turns", command_turns_inside, true},
};

static const struct agents_command *find_agents_command(const char *name)
{
    for (size_t i = 0; i < COUNT(agents_commands); i++)
        if (strcmp(agents_commands[i].name, name) == 0)
            return &agents_commands[i];
    return NULL;
}

/* An agent has neither the user's records nor the helper, so what it is told would mislead. */
static int serve_agent(const struct command *command, int argc, char **argv)
{
    const struct agents_command *own = find_agents_command(command->name);
    if (own)
        return own->run(argc, argv);
    const bool futile = command->run == command_create || command->run == command_doctor ||
                        command->run == command_blame;
    const int status = futile ? EXIT_FAILURE : command->run(argc, argv);
    if (status == EXIT_FAILURE)
        say_failure("%s is for use outside a context (leave this one, or use another terminal)",
                    command->name);
    return status;
}

/* UUID DIRECTORY COMMAND [ARG...], from the broker. What we print is kept in memory. */
static int serve_broker(int argc, char **argv)
{
    const struct agents_command *own = argc > 2 ? find_agents_command(argv[2]) : NULL;
    const struct command *command = own && own->inspects ? find_command(own->name) : NULL;
    if (!command) {
        say("that is no command for an agent");
        return EXIT_USAGE;
    }
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){INSPECT_BYTES, INSPECT_BYTES});
    if (sight_limit(argv[0], argv[1]) < 0)
        return report_failure();
    const int status = command->run(argc - 2, argv + 2);
    return status == WANTS_HELP ? command_help(command->name) : status;
}

/* Follows each "-C DIR" from `words` up to `end`. As in git, an empty one changes nothing. */
static int change_directory(char **words, char **end)
{
    for (; words < end; words += 2) {
        if (!*words[1])
            continue;
        if (chdir(words[1]) < 0)
            return fail(errno, "cannot change to %s: %m (-C takes a directory)", words[1]);
        AUTO_FREE char *here = getcwd(NULL, 0);
        if (!here || setenv("PWD", here, 1) < 0)
            return fail(errno, "cannot change to %s: %m", words[1]);
    }
    return 0;
}

/* The words from `moves` up to `argv` are the -C options. */
static int dispatch(char **moves, int argc, char **argv)
{
    if (strcmp(argv[0], "-C") == 0) {
        say("-C needs a directory, as in agentuser -C DIR list");
        return EXIT_USAGE;
    }
    if (strcmp(argv[0], FOR_AGENT_OPTION) == 0)
        return serve_broker(argc - 1, argv + 1);
    if (strcmp(argv[0], "--version") == 0) {
        puts("agentuser " VERSION);
        return EXIT_SUCCESS;
    }
    if (is_help(argv[0]) || strcmp(argv[0], "help") == 0) {
        if (argv[1] && strcmp(argv[1], "help") != 0 && !is_help(argv[1]))
            return command_help(argv[1]);
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    const struct command *command = find_command(argv[0]);
    if (!command || asks_for_help(command, argv))
        return command_help(argv[0]);
    const bool is_invoker = become_invoker() == 0;
    if (!is_invoker || change_directory(moves, argv) < 0)
        return command->run == command_run ? refuse_run(argc, argv, is_invoker) : report_failure();
    const int status = child_is_due() ? serve_agent(command, argc, argv) : command->run(argc, argv);
    return status == WANTS_HELP ? command_help(argv[0]) : status;
}

int main(int argc, char **argv)
{
    if (!streams_hold_closed())
        return EXIT_OWN_FAILURE;
    char **words = argv + (argc > 0);
    while (words[0] && words[1] && strcmp(words[0], "-C") == 0 && !flags_is_no_value(words[1]))
        words += 2;
    if (!*words) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    /* Only run knows where its own words end, and it tells of its failures itself. */
    const bool is_run = strcmp(*words, "run") == 0;
    const bool json = !is_run && json_is_asked(words, "--command");
    int status = dispatch(argv + 1, (int)(argv + argc - words), words);
    errno = EIO;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say_failure("cannot write the output: %s", strerror(errno));
        if (status == EXIT_SUCCESS)
            status = is_run ? EXIT_OWN_FAILURE : EXIT_FAILURE;
    }
    if (json && status != EXIT_SUCCESS)
        json_failure(status);
    return status;
}
