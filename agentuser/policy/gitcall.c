#include "policy/gitcall.h"

#include "base/error.h"

#include <string.h>

/* None of these names a program, a file or a remote, or takes the next word as its value. */
static const struct {
    const char *name, *options;
} subcommands[] = {
    {"push", " -q --quiet -v --verbose --progress --porcelain -n --dry-run -f --force --all --tags"
             " --force-with-lease --force-with-lease= --follow-tags -d --delete --prune --atomic"
             " --force-if-includes --no-verify --push-option= -u --set-upstream "},
    {"fetch", " -q --quiet -v --verbose --progress -f --force --all -t --tags -n --no-tags -p"
              " --prune -P --prune-tags --atomic "},
    {"ls-remote", " -q --quiet --heads --branches -t --tags --refs --symref --exit-code "},
};

static int check_words(char *const *argv, const char *options, size_t *ret_remote)
{
    for (size_t i = 2; argv[i]; i++) {
        const char *word = argv[i];
        AUTO_FREE char *name = xprintf(" %.*s ", (int)strcspn(word, "=") + 1, word);
        if (*word == '-' && (strcspn(word, " ") < strcspn(word, "=") || !strstr(options, name)))
            return fail(EINVAL, "git %s cannot run as the user with %s (it can with:%.*s)", argv[1],
                        word, (int)strlen(options) - 1, options);
        if (*word != '-' && !*ret_remote)
            *ret_remote = i;
        else if (strcmp(argv[1], "fetch") == 0 && strchr(word, ':'))
            return fail(EINVAL, "git fetch as the user updates only tracking refs and tags (leave "
                                "out the colon, then use FETCH_HEAD)");
    }
    return 0;
}

int gitcall_check(char *const *argv, size_t *ret_remote)
{
    *ret_remote = 0;
    for (size_t i = 0; argv[1] && i < COUNT(subcommands); i++)
        if (strcmp(argv[1], subcommands[i].name) == 0)
            return check_words(argv, subcommands[i].options, ret_remote);
    return fail(EINVAL, "only git push, git fetch and git ls-remote can run as the user: the rest "
                        "would trust files that the agent writes (it can run them itself)");
}

bool gitcall_connects(char *const *argv)
{
    if (strcmp(argv[0], "git") != 0 || !argv[1])
        return false;
    for (size_t i = 0; i < COUNT(subcommands); i++)
        if (strcmp(argv[1], subcommands[i].name) == 0)
            return true;
    if (strcmp(argv[1], "remote") != 0 || !argv[2])
        return false;
    return strcmp(argv[2], "update") == 0 || strcmp(argv[2], "prune") == 0 ||
           (strcmp(argv[2], "show") == 0 && argv[3] && *argv[3] != '-');
}
