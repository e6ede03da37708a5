/* A process by descriptor, for which older C libraries have no wrappers. -errno, with no message.
 */
#pragma once

#include <sys/types.h>

int open_pidfd(pid_t pid);
int signal_pidfd(int pidfd, int number);
