/* The processes of an account. Call these only while holding its ledger, which is the proof that
 * the uid is ours to signal. */
#pragma once

#include "base/mem.h"

#include <sys/types.h>

/* How many run as `uid`, or -errno. This one signals nothing. */
int processes_count(uid_t uid);
/* Kills them all and waits until they are gone. `may_hide` says that some can have run outside a
 * pid namespace of ours. Fails with a message. */
int processes_kill(uid_t uid, bool may_hide);

struct frozen {
    struct {
        pid_t pid;
        int pidfd;
    } * process;
    size_t count;
};
/* Stops those that are running, and waits until they have stopped. Fails with a message. */
int processes_freeze(uid_t uid, struct frozen *ret);
/* Continues just those. */
void processes_thaw(struct frozen *frozen);

/* Runs `job` in a child process, and fails with the child's message if the job does. */
int in_child(int (*job)(const void *data), const void *data);
int open_pidfd(pid_t pid);
int signal_pidfd(int pidfd, int number);
