#include "cli/flags.h"

#include "base/error.h"
#include "client/sight.h"
#include "history/turns.h"
#include "store/lookup.h"
#include "terminal/options.h"
#include "terminal/output.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

bool flags_is_no_value(const char *word)
{
    return !word || strncmp(word, "--", 2) == 0;
}

/* An option that some commands take. With neither field, it adds a right or a pattern. */
struct flag {
    const char *name;
    unsigned need; /* one of these must be accepted, if there are any */
    char letter;
    bool *given;
    const char **value;
};

static bool take_value(const struct flag *flag, const struct option_reader *reader,
                       struct flags *flags)
{
    const char *value = reader->value;
    const bool repeated = flag->value && *flag->value, joined = strchr(reader->word, '=');
    if (!value || !*value || repeated || (!joined && flags_is_no_value(value))) {
        say("--%s takes one value%s", flag->name, repeated ? ", once" : "");
        return false;
    }
    if (flag->value) {
        *flag->value = value;
        return true;
    }
    if (strcmp(flag->name, "exclude") == 0) {
        const bool fits = flags->exclude_count < MOST_EXCLUDES;
        if (fits)
            flags->excludes[flags->exclude_count++] = value;
        else
            say("one command takes at most %d patterns (use wildcards)", MOST_EXCLUDES);
        return fits;
    }
    if (flags->right_count == MOST_RIGHTS) {
        say("one command takes at most %d paths (name their parents instead)", MOST_RIGHTS);
        return false;
    }
    flags->rights[flags->right_count++] = (struct right){strcmp(flag->name, "write") == 0, value};
    return true;
}

/* Fills zeroed `options` and `letters` with the flags that are accepted. */
static void offer(const struct flag *all, size_t count, unsigned accepted, struct option *options,
                  char *letters)
{
    for (size_t i = 0; i < count; i++) {
        const struct flag *flag = &all[i];
        if (flag->need && !(flag->need & accepted))
            continue;
        *options++ = (struct option){flag->name, flag->given ? no_argument : required_argument,
                                     NULL, flag->letter ? flag->letter : OPTION_OWN + (int)i};
        if (flag->letter)
            *letters++ = flag->letter;
    }
}

static void say_not_taken(const char *command, const char *word, unsigned accepted)
{
    if (accepted & TAKES_PATHS && !(accepted & TAKES_CONTEXT) && *word != '-')
        say("%s does not take \"%s\" (put \"--\" before paths)", command, word);
    else if (accepted & TAKES_PATHS && *word != '-')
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

static bool take_words(char **argv, unsigned accepted, struct flags *ret)
{
    const struct flag all[] = {
        {"json", 0, .given = &ret->json},
        {"dry-run", TAKES_DRY_RUN, .given = &ret->dry_run},
        {"yes", TAKES_YES, 'y', .given = &ret->yes},
        {"force", TAKES_FORCE, .given = &ret->selection.force},
        {"merge", TAKES_TO, .given = &ret->merge},
        {"patch", TAKES_TO, 'p', .given = &ret->patch},
        {"work-tree", TAKES_FORCE, .given = &ret->work_tree},
        {"keep-times", TAKES_FORCE, .given = &ret->selection.keep_times},
        {"all", TAKES_ALL, 'a', .given = &ret->all},
        {"stat", TAKES_FORM, .given = &ret->stat},
        {"binary", TAKES_FORM, .given = &ret->binary},
        {"tool", TAKES_FORM, .value = &ret->tool},
        {"no-ignored", TAKES_SIEVE, .given = &ret->no_ignored},
        {"exclude", .need = TAKES_SIEVE},
        {"follow", TAKES_FOLLOW, 'f', .given = &ret->follow},
        {"list", TAKES_NAME | TAKES_ANSWER, .given = &ret->list},
        {"wait", TAKES_ANSWER, .given = &ret->wait},
        {"to", TAKES_TO, .value = &ret->selection.checkpoint},
        {"since", TAKES_SINCE, .value = &ret->selection.checkpoint},
        {"turn", TAKES_TO | TAKES_SINCE, .value = &ret->selection.turns},
        {"name", TAKES_NAME, .value = &ret->name},
        {"older-than", TAKES_AGE, .value = &ret->older_than},
        {"answer", TAKES_ANSWER, .value = &ret->answer},
        {"number", TAKES_ANSWER, .value = &ret->number},
        {"exec", TAKES_ANSWER, .value = &ret->exec},
        {"read", .need = TAKES_RIGHTS},
        {"write", .need = TAKES_RIGHTS},
    };
    struct option options[COUNT(all) + 1] = {0};
    char letters[COUNT(all) + 1] = "";
    offer(all, COUNT(all), accepted, options, letters);
    struct option_reader reader = {.next = argv + 1, .options = options, .letters = letters};
    for (int code; (code = option_next(&reader)) != OPTION_END;) {
        if (reader.name) {
            const struct flag *flag = all;
            while (flag->name != reader.name)
                flag++;
            if (flag->given)
                *flag->given = true;
            else if (!take_value(flag, &reader, ret))
                return false;
        } else if (code == OPTION_DASHES && accepted & TAKES_PATHS) {
            ret->selection.paths = reader.next;
            break;
        } else if (code == OPTION_OPERAND && accepted & TAKES_FILE && !ret->file) {
            ret->file = reader.word;
        } else if (code == OPTION_OPERAND && accepted & (NEEDS_CONTEXT | TAKES_CONTEXT) &&
                   !ret->context) {
            ret->context = reader.word;
        } else if (code != OPTION_DASHES) {
            say_not_taken(argv[0], reader.word, accepted);
            return false;
        }
    }
    return true;
}

static bool check_turns(const struct selection *selection)
{
    struct turn_range range;
    if (!selection->turns ||
        (!selection->checkpoint && turn_range_parse(selection->turns, &range) == 0))
        return true;
    say("%s", selection->checkpoint ? "--turn and a checkpoint exclude each other" : failure());
    return false;
}

bool flags_parse(char **argv, unsigned accepted, struct flags *ret)
{
    *ret = (struct flags){0};
    if (!take_words(argv, accepted, ret) || !check_turns(&ret->selection))
        return false;
    if (ret->selection.paths &&
        !*ret->selection.paths) { /* an empty list in a script must not mean everything */
        say("%s needs a path after \"--\" (leave that out for all paths)", argv[0]);
        return false;
    }
    if (sight_context()) {
        const bool is_own = sight_check_context(ret->context) == 0;
        if (!is_own)
            report_failure();
        ret->context = sight_context()->uuid;
        return is_own;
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
