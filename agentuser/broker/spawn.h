/* Starts a program as the user: a key's command, the program of `ask-with`, or an agent's command.
 */
#pragma once

struct spawning {
    const char *program, *directory;
    char *const *argv, *const *environment;
    int output, errors;
};

/* Its input is /dev/null, and it has no other descriptor or signal setting of ours. In a session
 * of its own it has no terminal, and can be killed with all that it starts. Returns its pid, or
 * fails with a message. */
int spawn_program(const struct spawning *it);
/* The same with this file as its input. */
int spawn_program_fed(const char *input, const struct spawning *it);
