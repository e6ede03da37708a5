/* Processes that the helper starts. */
#pragma once

#include "base/mem.h"
#include "base/pidfd.h"

#include <sys/types.h>

struct process {
    pid_t pid;
    int pidfd; /* -1 if there is none */
};

/* Takes what fork gave. Fails with a message. */
int child_watch(struct process *child, pid_t pid);
/* Returns whether it was dead within that time; -1 is no limit. */
bool child_kill(const struct process *child, int milliseconds);
/* Runs `job` in a child process, and fails with the child's message if the job does; or if it runs
 * a program that fails, with what that wrote to its standard error. */
int in_child(int (*job)(const void *data), const void *data);
/* Before an exec: moves these to the numbers from 3 on, and closes all others. Only the first
 * `inherited` outlive the exec. Fails with a message. */
int place_descriptors(int *fds, int count, int inherited);

/* All signals are blocked. This lets one through to a handler, or with NULL blocks it again. */
void signal_hear(int number, void (*handler)(int number));
