#include "cli/flags.h"

#include "cli/output.h"

#include <string.h>

bool flags_parse(char **argv, unsigned accepted, struct flags *ret)
{
    *ret = (struct flags){0};
    for (char **word = argv + 1; *word; word++) {
        if (strcmp(*word, "--json") == 0) {
            ret->json = true;
        } else if (accepted & TAKES_DRY_RUN && strcmp(*word, "--dry-run") == 0) {
            ret->dry_run = true;
        } else if (accepted & TAKES_YES && (!strcmp(*word, "--yes") || !strcmp(*word, "-y"))) {
            ret->yes = true;
        } else if (accepted & TAKES_FORCE && strcmp(*word, "--force") == 0) {
            ret->force = true;
        } else if (accepted & TAKES_ALL && (!strcmp(*word, "--all") || !strcmp(*word, "-a"))) {
            ret->all = true;
        } else if (accepted & TAKES_PATHS && strcmp(*word, "--") == 0) {
            ret->paths = word + 1;
            break;
        } else if (accepted & (NEEDS_CONTEXT | TAKES_CONTEXT) && !ret->context && **word != '-') {
            ret->context = *word;
        } else if (strcmp(*word, "--") != 0) {
            say("%s does not take \"%s\" (try agentuser %s --help)", argv[0], *word, argv[0]);
            return false;
        }
    }
    if (ret->paths && !*ret->paths) { /* an empty list in a script must not mean everything */
        say("%s needs a path after \"--\" (leave that out for all paths)", argv[0]);
        return false;
    }
    if (accepted & NEEDS_CONTEXT && !ret->context) {
        say("%s needs a context (see agentuser list)", argv[0]);
        return false;
    }
    return true;
}
