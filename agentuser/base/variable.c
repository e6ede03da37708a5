#include "base/variable.h"

#include <string.h>

bool variable_is_among(const char *entry, const char *const *names)
{
    for (; *names; names++) {
        const size_t length = strlen(*names);
        if (strncmp(entry, *names, length) == 0 &&
            (entry[length] == '=' || entry[length - 1] == '_'))
            return true;
    }
    return false;
}

bool variable_describes_terminal(const char *entry)
{
    static const char *const names[] = {
        "TERM", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES", NULL};
    return variable_is_among(entry, names);
}
