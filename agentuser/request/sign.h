/* The agent's end of broker/run/sign.h. Git runs this program as its gpg.program, and takes a
 * signature of any format from that. */
#pragma once

#include <stdbool.h>

/* Whether these are the arguments that git gives to gpg. */
bool sign_is_meant(char *const *argv);
/* Has the broker sign the input, or leaves a verification to gpg. Gives the status to exit with. */
int sign_stand_in(char **argv);
