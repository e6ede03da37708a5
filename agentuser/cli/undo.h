/* What revert and redo share: preview, question, progress and report. */
#pragma once

#include "cli/flags.h"
#include "client/subject.h"

/* Takes back the changes in `scope`, as the flags say. Returns the exit status. */
int undo(struct subject *subject, const struct flags *flags, struct scope scope);
