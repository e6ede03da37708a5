/* Looks at a thread of the agent's from outside. All that it shows may be a lie by the time that
 * the kernel acts on it, so nothing but undo rests on it. */
#pragma once

#include "warden/access/state.h"

/* Says which trapped call is being judged, or with a listener of -1 that none is. Once that call
 * has stopped waiting, its thread's number may be a stranger's. */
void tracee_attend(int listener, uint64_t call_id);
/* Ask after taking anything by a thread's number and before using it. */
bool tracee_still_waits(void);

/* The host's /proc, opened once. */
int proc_fd(void);
/* A name in the thread's part of it. Act as the agent. */
int tracee_open_name(pid_t thread, const char *name, int flags);
/* A thread's root, working directory (AT_FDCWD) or descriptor, as O_PATH. Act as the agent. */
int tracee_open(pid_t thread, int fd, bool at_root);

/* statx of `path` from a thread's descriptor or working directory, or with an absolute path from
 * its root; "" is that starting point. Follows symlinks. It costs little, but may have the user's
 * groups: use the result only to recognise a file. -errno. */
int tracee_stat(pid_t thread, int fd, const char *path, struct statx *ret);

/* Closes the handles that the above keep. */
void tracee_forget(void);

/* Both return -errno, as the kernel would for the thread's own call, or -ESRCH if that call has
 * stopped waiting. */
int tracee_read(pid_t thread, uint64_t address, void *ret, size_t size);
/* `ret` has room for PATH_MAX bytes, the kernel's own limit for one argument. */
int tracee_read_text(pid_t thread, uint64_t address, char *ret);

/* The flags with which it has a descriptor open, or O_PATH if it has none such. */
unsigned tracee_flags(pid_t thread, int fd);
/* The letter that ps shows, or 0. */
char tracee_state(pid_t thread);
/* Its umask, or -errno. */
int tracee_umask(pid_t thread);
/* Whether its next open could fail for lack of a descriptor. */
bool tracee_may_be_full(pid_t thread);
/* Whether it surely will. */
bool tracee_is_full(pid_t thread);
/* Says, and asks, that it or a process that it stems from has applied Landlock rules of its own. */
void tracee_mark_confined(pid_t thread);
bool tracee_confines_itself(const struct warden *warden, pid_t thread);
/* Whether its process has a shared mapping of a file with this inode number. */
bool tracee_shares_mapping(pid_t thread, int64_t inode);

/* The kernel does not tell when a call that was let through has returned. */
struct flight {
    _Atomic pid_t thread; /* 0 once it is known to have returned */
    int64_t since, ran;
};
/* For a thread that is yet to get its answer, and so sleeps although its call is not over. Call
 * this under the lock, and clear what it points to after the answer. */
enum { MOST_ANSWERING = 16 };
_Atomic pid_t *flight_hold(pid_t thread);
/* Whether the thread has since slept, died, or run its own code for a while. */
bool flight_is_over(struct flight *flight);
