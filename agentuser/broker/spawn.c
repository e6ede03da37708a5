#include "broker/spawn.h"

#include "base/error.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

int spawn_program(const struct spawning *it)
{
    return spawn_program_fed("/dev/null", it);
}

int spawn_program_fed(const char *input, const struct spawning *it)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    pid_t pid = 0;
    int error = ENOMEM;
    if (!posix_spawn_file_actions_adddup2(&actions, it->output, STDOUT_FILENO) &&
        !posix_spawn_file_actions_adddup2(&actions, it->errors, STDERR_FILENO) &&
        !posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input, O_RDONLY, 0) &&
        !posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1) &&
        !posix_spawn_file_actions_addchdir_np(&actions, it->directory))
        error = posix_spawn(&pid, it->program, &actions, &attributes, it->argv, it->environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error ? fail(error, "cannot run %s: %m", it->program) : pid;
}
