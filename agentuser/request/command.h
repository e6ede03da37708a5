/* The agent's end of broker/run/commands.h. */
#pragma once

/* Asks for it to run as the user. Gives its status, or fails with a message. */
int command_ask(char *const *words, const char *reason);
/* Stands in for the program that argv[0] names. Gives the status to exit with. */
int command_stand_in(char **argv);
