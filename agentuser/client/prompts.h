/* Tells a context's warden that a turn begins. Neither call fails or says anything, and each waits
 * for the mark only a short while: a prompt matters more than its turn. */
#pragma once

#include "format/account.h"

/* For an agent's hook. Standard input has the prompt: as text, or as "prompt" in a JSON object. */
void prompts_mark_from_hook(const struct account *account);
/* For a line that the user has entered, of which those are the words that may be kept. */
void prompts_mark_line(const struct account *account, const char *words);
