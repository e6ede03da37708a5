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
        } else if (accepted & NEEDS_CONTEXT && !ret->context && **word != '-') {
            ret->context = *word;
        } else if (strcmp(*word, "--") != 0) {
            say("%s does not take \"%s\" (try agentuser %s --help)", argv[0], *word, argv[0]);
            return false;
        }
    }
    if (accepted & NEEDS_CONTEXT && !ret->context) {
        say("%s needs a context (see agentuser list)", argv[0]);
        return false;
    }
    return true;
}
