/* A question on the user's own terminal, such as PAM's for a password. */
#pragma once

#include <stdbool.h>

enum { ANSWER_SIZE = 512 }; /* PAM's own limit */

/* Reads one line from /dev/tty, without its newline. Fails with a message. */
int prompt_ask(const char *question, bool echo, char ret[ANSWER_SIZE]);
