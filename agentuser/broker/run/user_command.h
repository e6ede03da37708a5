/* One command on its way to being run as the user. All fail with a message. */
#pragma once

#include "broker/broker.h"
#include "survey/trust.h"

struct user_command {
    struct broker *broker;
    int connection;
    struct strings words;
    const char *pattern;   /* the user's own that matches, or NULL */
    bool after_sensitive;  /* it was ruled on after the family had read a sensitive file */
    bool needs_repository; /* it runs in a private git directory */
    struct trust trust;    /* see paths_survey */
    char *program;
    const char *input; /* a file, or NULL for none */
    struct strings environment;
};
void user_command_free(struct user_command *command);

/* Whether it runs that program, and unless NULL that subcommand. */
bool user_command_is(const struct user_command *command, const char *program,
                     const char *subcommand);
/* Adds the words that an agent has sent, each ended by a NUL. */
int user_command_read_words(struct user_command *command, int sealed, size_t limit);
/* Calls `job`, unless too many of the context's are under way. */
int user_command_counted(struct user_command *command, int (*job)(struct user_command *command));
/* Finds the program unless it is set, and takes the user's environment with a PATH that no agent
 * can write to. */
int user_command_equip(struct user_command *command);
/* Fails once the agent has hung up, the context has ended, or a sensitive read has outdated the
 * ruling. Waits for that a little, if asked. */
int user_command_is_wanted(const struct user_command *command, int milliseconds);
/* Runs it, with `output` and `exited` for the agent. Returns its status. */
int user_command_run(const struct user_command *command, const char *directory);
/* Runs it in "/", with its output and errors in these files. Returns its status. */
int user_command_run_into(const struct user_command *command, const int output[2]);
/* Runs the same program with other words, and appends what it prints. It must succeed. */
int user_command_capture(const struct user_command *command, const char *directory,
                         char *const *words, struct buf *out);
