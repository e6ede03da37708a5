#include "cli/flags.h"

#include "store/lookup.h"
#include "terminal/output.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

bool flags_is_no_value(const char *word)
{
    return !word || strncmp(word, "--", 2) == 0;
}

static bool take_switch(const char *word, unsigned accepted, struct flags *flags)
{
    const struct {
        const char *name;
        unsigned need;
        bool *field;
    } switches[] = {
        {"--json", 0, &flags->json},
        {"--dry-run", TAKES_DRY_RUN, &flags->dry_run},
        {"--yes", TAKES_YES, &flags->yes},
        {"-y", TAKES_YES, &flags->yes},
        {"--force", TAKES_FORCE, &flags->selection.force},
        {"--work-tree", TAKES_FORCE, &flags->work_tree},
        {"--keep-times", TAKES_FORCE, &flags->selection.keep_times},
        {"--all", TAKES_ALL, &flags->all},
        {"-a", TAKES_ALL, &flags->all},
        {"--stat", TAKES_FORM, &flags->stat},
        {"--binary", TAKES_FORM, &flags->binary},
        {"--follow", TAKES_FOLLOW, &flags->follow},
        {"-f", TAKES_FOLLOW, &flags->follow},
        {"--list", TAKES_NAME, &flags->list},
        {"--list", TAKES_ANSWER, &flags->list},
        {"--wait", TAKES_ANSWER, &flags->wait},
    };
    for (size_t i = 0; i < COUNT(switches); i++)
        if (!(switches[i].need & ~accepted) && strcmp(word, switches[i].name) == 0)
            return *switches[i].field = true;
    return false;
}

/* Takes "--option VALUE" or "--option=VALUE". Gives how many words that is, 0 for another word, or
 * -1 after saying what is wrong. */
static int take_value(char **word, unsigned accepted, struct flags *flags)
{
    struct right right = {.write = strncmp(*word, "--write", strlen("--write")) == 0};
    const struct {
        const char *name;
        unsigned need;
        const char **field;
    } options[] = {
        {"--to", TAKES_TO, &flags->selection.checkpoint},
        {"--since", TAKES_SINCE, &flags->selection.checkpoint},
        {"--name", TAKES_NAME, &flags->name},
        {"--older-than", TAKES_AGE, &flags->older_than},
        {"--read", TAKES_RIGHTS, &right.path},
        {"--write", TAKES_RIGHTS, &right.path},
        {"--answer", TAKES_ANSWER, &flags->answer},
        {"--number", TAKES_ANSWER, &flags->number},
        {"--exec", TAKES_ANSWER, &flags->exec},
    };
    const size_t length = strcspn(*word, "=");
    for (size_t i = 0; i < COUNT(options); i++) {
        const char *name = options[i].name;
        if (!(accepted & options[i].need) || strncmp(*word, name, length) != 0 || name[length])
            continue;
        const char *value = (*word)[length] ? *word + length + 1 : word[1];
        if ((!(*word)[length] && flags_is_no_value(value)) || !*value || *options[i].field) {
            say("%s takes one value%s", name, *options[i].field ? ", once" : "");
            return -1;
        }
        *options[i].field = value;
        if (right.path && flags->right_count == MOST_RIGHTS) {
            say("one command takes at most %d paths (name their parents instead)", MOST_RIGHTS);
            return -1;
        }
        if (right.path)
            flags->rights[flags->right_count++] = right;
        return (*word)[length] ? 1 : 2;
    }
    return 0;
}

static void say_not_taken(const char *command, const char *word, unsigned accepted)
{
    if (accepted & TAKES_PATHS && *word != '-')
        say("%s takes one context, so not \"%s\" (put \"--\" before paths)", command, word);
    else
        say("%s does not take \"%s\" (try agentuser %s --help)", command, word, command);
}

/* Whether a word in the context's place is no context, and was meant as a path. */
static bool is_stray_path(const char *word)
{
    AUTO_CONTEXT struct context context = {0};
    struct stat status;
    return (strchr(word, '/') || lstat(word, &status) == 0) &&
           context_find(word, &context) == -ENOENT;
}

bool flags_parse(char **argv, unsigned accepted, struct flags *ret)
{
    *ret = (struct flags){0};
    for (char **word = argv + 1; *word; word++) {
        int taken = take_switch(*word, accepted, ret) ? 1 : take_value(word, accepted, ret);
        if (taken < 0)
            return false;
        if (taken) {
            word += taken - 1;
        } else if (accepted & TAKES_PATHS && strcmp(*word, "--") == 0) {
            ret->selection.paths = word + 1;
            break;
        } else if (accepted & (NEEDS_CONTEXT | TAKES_CONTEXT) && !ret->context && **word != '-') {
            ret->context = *word;
        } else if (strcmp(*word, "--") != 0) {
            say_not_taken(argv[0], *word, accepted);
            return false;
        }
    }
    if (ret->selection.paths &&
        !*ret->selection.paths) { /* an empty list in a script must not mean everything */
        say("%s needs a path after \"--\" (leave that out for all paths)", argv[0]);
        return false;
    }
    if (accepted & TAKES_PATHS && ret->context && !ret->selection.paths &&
        is_stray_path(ret->context)) {
        say("there is no context \"%s\" (for that path: agentuser %s -- %s)", ret->context, argv[0],
            ret->context);
        return false;
    }
    if (accepted & NEEDS_CONTEXT && !ret->context) {
        say("%s needs a context (see agentuser list)", argv[0]);
        return false;
    }
    return true;
}
