/* The git command lines that the broker can run safely. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Fails with a message for any other. Gives the index of the word that names the remote, or 0. */
int gitcall_check(char *const *argv, size_t *ret_remote);
/* Whether it is a git command that talks to a repository's remote. */
bool gitcall_connects(char *const *argv);
