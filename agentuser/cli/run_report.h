/* What run --report says: one JSON object, with the outcome and the summary. */
#pragma once

#include "cli/report_file.h"
#include "store/store.h"

/* Why a run has that exit status, if we are the cause; NULL if it is the command's. */
const char *run_error(int status);
/* Writes it, if there is a file. `context` is NULL if none was started. Fails with a message. */
int run_report(struct report_file *file, const struct context *context, int status);
