/* Runs a command for a context and for each of its children that has something for it. */
#pragma once

#include "cli/flags.h"

enum family_purpose { FAMILY_LOOK, FAMILY_REVERT, FAMILY_REDO };

/* `one` does the command for flags->context, and gives its exit status; this gives the worst. To
 * revert and redo, a member whose files no other has changed since goes first. A checkpoint belongs
 * to one context, so with one the children are left out. */
int family_each(const struct flags *flags, enum family_purpose purpose,
                int (*one)(const struct flags *flags));
