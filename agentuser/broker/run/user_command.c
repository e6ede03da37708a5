#include "broker/run/user_command.h"

#include "base/error.h"
#include "base/file.h"
#include "broker/provenance.h"
#include "broker/spawn.h"
#include "policy/environment.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 4, TICK_MILLISECONDS = 10, CAPTURE_BYTES = 64 << 20, KILLED_BY = 128 };

void user_command_free(struct user_command *command)
{
    strings_free(&command->words);
    strings_free(&command->environment);
    trust_free(&command->trust);
    free_at(&command->program);
}

bool user_command_is(const struct user_command *command, const char *program,
                     const char *subcommand)
{
    char *const *word = command->words.item;
    return strcmp(word[0], program) == 0 &&
           (!subcommand || (word[1] && strcmp(word[1], subcommand) == 0));
}

int user_command_read_words(struct user_command *command, int sealed, size_t limit)
{
    AUTO_BUF struct buf text = {0};
    if (sealed_file_read_unsealed(sealed, limit, &text) < 0 || !text.size ||
        text.data[text.size - 1])
        return fail(E2BIG, "a command must have 1 to %zu bytes", limit);
    for (size_t at = 0; at < text.size; at += strlen(text.data + at) + 1)
        strings_add(&command->words, text.data + at);
    return 0;
}

int user_command_counted(struct user_command *command, int (*job)(struct user_command *command))
{
    struct broker *broker = command->broker;
    int result = ++broker->commands > MOST_AT_ONCE
                     ? fail(EBUSY, "%d commands run as the user already (try again)", MOST_AT_ONCE)
                     : job(command);
    broker->commands--;
    return result < 0 ? result : 0;
}

int user_command_equip(struct user_command *command)
{
    const char *users = getenv("PATH"), *name = command->words.item[0];
    AUTO_FREE char *path = trust_search_path(&command->trust, users ? users : "");
    if (!command->program)
        command->program = trust_find_program(&command->trust, path, name);
    if (!command->program)
        return fail(ENOENT, "cannot find %s on the user's PATH, outside what the agent can write",
                    name);
    for (char **entry = environ; *entry; entry++)
        strings_add(&command->environment, *entry);
    AUTO_FREE char *entry = xprintf("PATH=%s", path);
    environment_put(&command->environment, entry);
    environment_put(&command->environment, "PWD=/");
    return 0;
}

int user_command_is_wanted(const struct user_command *command, int milliseconds)
{
    struct pollfd agent = {command->connection, POLLIN, 0};
    if (poll(&agent, 1, milliseconds) > 0 || command->broker->ended)
        return fail(ECANCELED, "the agent went away");
    if (provenance_has_narrowed() && !command->after_sensitive)
        return fail(ECANCELED,
                    "the command was ended, since a sensitive file was read (try again)");
    return 0;
}

static int spawn(const struct user_command *command, const char *directory, char *const *words,
                 const int output[2])
{
    return spawn_program_fed(command->input ?: "/dev/null",
                             &(struct spawning){command->program, directory, words,
                                                command->environment.item, output[0], output[1]});
}

/* The process is reaped last, so that its number still names its group when we kill that. */
static int await_exit(const struct user_command *command, pid_t pid)
{
    siginfo_t info = {0};
    int result = 0, status = 0;
    while (result == 0 && !info.si_pid)
        result = waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0
                     ? fail(errno, "cannot wait for %s: %m", command->program)
                     : user_command_is_wanted(command, info.si_pid ? 0 : TICK_MILLISECONDS);
    if (result != -ECHILD)
        kill(-pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    TRY(result);
    return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED_BY + WTERMSIG(status);
}

static int start_piped(const struct user_command *command, const char *directory)
{
    int out[2] = {-1, -1}, err[2] = {-1, -1};
    AUTO_BUF struct buf text = {0};
    record_add(&text, "output", "");
    int result = pipe2(out, O_CLOEXEC) < 0 || pipe2(err, O_CLOEXEC) < 0
                     ? or_errno(-1)
                     : channel_send(command->connection, &text, (int[]){out[0], err[0]}, 2);
    result = result < 0 ? fail(result, "cannot relay the command's output: %m")
                        : spawn(command, directory, command->words.item, (int[]){out[1], err[1]});
    for (size_t i = 0; i < COUNT(out); i++) {
        close_at(&out[i]);
        close_at(&err[i]);
    }
    return result;
}

int user_command_run(const struct user_command *command, const char *directory)
{
    TRY(user_command_is_wanted(command, 0));
    int pid = start_piped(command, directory);
    TRY(pid);
    int status = await_exit(command, pid);
    if (status >= 0)
        channel_say(command->connection, "exited", "i", status);
    return status;
}

int user_command_run_into(const struct user_command *command, const int output[2])
{
    int pid = spawn(command, "/", command->words.item, output);
    return pid < 0 ? pid : await_exit(command, pid);
}

int user_command_capture(const struct user_command *command, const char *directory,
                         char *const *words, struct buf *out)
{
    AUTO_CLOSE int printed = memfd_create("output", MFD_CLOEXEC);
    AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (printed < 0 || nowhere < 0)
        return fail(errno, "cannot run %s: %m", command->program);
    int pid = spawn(command, directory, words, (int[]){printed, nowhere});
    TRY(pid);
    int status = await_exit(command, pid);
    TRY(status);
    if (status || lseek(printed, 0, SEEK_SET) < 0 || read_all(printed, CAPTURE_BYTES, out) < 0)
        return fail(EIO, "%s %s failed (is the repository sound? try git fsck)", words[0],
                    words[1]);
    return 0;
}
