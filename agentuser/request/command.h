/* The agent's end of broker/run/commands.h. */
#pragma once

/* Asks for it to run as the user. Gives its status, or fails with a message. */
int command_ask(char *const *words, const char *reason);
/* Runs the next program of that name on the PATH that is not this one. Returns only on failure,
 * with the status to exit with. */
int exec_real(char *const *argv);
/* Stands in for the program that argv[0] names. Gives the status to exit with. */
int command_stand_in(char **argv);
