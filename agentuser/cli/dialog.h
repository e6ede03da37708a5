/* Puts a broker's questions to the user, on a terminal that an agent may have written to. */
#pragma once

#include "client/inbox.h"
#include "terminal/terminal.h"

/* Asks until no question is open; the caller relays nothing meanwhile. It gives up early, leaving
 * the rest open, at a signal to end or when `lifeline` (or -1) hangs up. Then it returns 1. Fails
 * with a message. */
int dialog_run(struct inbox *inbox, struct terminal *terminal, int lifeline);
/* Asks a question that no broker has, and gives a word of answer_word. Any failure is a no. */
NEVER_NULL const char *dialog_ask(struct asked asked, struct terminal *terminal, int lifeline);
