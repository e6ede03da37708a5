/* speak STEP ARGUMENT [STEP ARGUMENT...]
 * Speaks to the helper, or to one of a context's sockets, with none of the checks that agentuser
 * makes first. It prints the answers, and stops with status 1 at a refusal or a hang-up.
 *
 *   spawn SCRIPT    starts a shell script whose standard input is the other end
 *   connect PATH
 *   parcel FILE     the next message is to carry a sealed copy of the file,
 *   unsealed FILE   an unsealed copy,
 *   open FILE       or the file itself
 *   tell LINE       sends a message
 *   ask LINE        sends it, and reads up to the last answer
 *   clog WORD       fills the spawned process's end with that word, so that it can send nothing
 *   run SCRIPT      runs a shell script, where $SPAWNED is that process; it must succeed */
#include "base/channel.h"
#include "base/file.h"

#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_MISUSE = 125 };

static int connection = -1, other_end = -1, carried[MESSAGE_FDS];
static size_t carried_count;
static pid_t spawned;

static int need(int result, const char *what)
{
    if (result < 0)
        err(EXIT_MISUSE, "%s", what);
    return result;
}

static pid_t start_shell(const char *script, int input)
{
    pid_t pid = need(fork(), "fork");
    if (pid == 0) {
        dup2(input, STDIN_FILENO);
        _exit(need(execl("/bin/bash", "bash", "-ec", script, NULL), "bash"));
    }
    return pid;
}

static bool step_spawn(const char *script)
{
    int pair[2];
    need(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair), "socketpair");
    connection = pair[0];
    spawned = start_shell(script, other_end = pair[1]);
    AUTO_FREE char *pid = xprintf("%d", spawned);
    return setenv("SPAWNED", pid, 1) == 0;
}

static bool step_connect(const char *path)
{
    connection = channel_connect(path);
    if (connection < 0)
        warn("%s", path);
    return connection >= 0;
}

static bool carry(int fd)
{
    if (carried_count == MESSAGE_FDS)
        errx(EXIT_MISUSE, "too many descriptors");
    carried[carried_count++] = fd;
    return true;
}

static bool step_open(const char *path)
{
    return carry(need(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), path));
}

static bool step_unsealed(const char *path)
{
    AUTO_CLOSE int file = need(open(path, O_RDONLY | O_CLOEXEC), path);
    int copy = need(memfd_create("plan", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create");
    need(copy_content(file, copy), path);
    return carry(copy);
}

static bool step_parcel(const char *path)
{
    step_unsealed(path);
    need(fcntl(carried[carried_count - 1], F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK),
         "seal");
    return true;
}

/* A peer that has left may have said why, so a failure here is for `ask` to find. */
static bool step_tell(const char *line)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%s\n", line);
    channel_send(connection, &text, carried, TAKE(carried_count, 0));
    return true;
}

static bool step_ask(const char *line)
{
    AUTO_MESSAGE struct message answer = {0};
    const struct record *record = &answer.record;
    close_at(&other_end);
    step_tell(line);
    while (channel_receive(connection, &answer) > 0) {
        fputs(record->key, stdout);
        for (size_t i = 0; i < record->count; i++)
            printf(" %s", record->field[i]);
        putchar('\n');
        if (record_is(record, "done") || record_is(record, "ready"))
            return true;
        if (record_is(record, "error") || record_is(record, "failed"))
            return false;
    }
    puts("hung up");
    return false;
}

static bool step_clog(const char *word)
{
    while (send(other_end, word, strlen(word), MSG_DONTWAIT) > 0)
        continue;
    return true;
}

static bool step_run(const char *script)
{
    int status;
    return waitpid(start_shell(script, STDIN_FILENO), &status, 0) > 0 && status == 0;
}

static bool take_step(const char *name, const char *argument)
{
    static const struct {
        const char *name;
        bool (*take)(const char *argument);
    } steps[] = {
        {"spawn", step_spawn},       {"connect", step_connect}, {"parcel", step_parcel},
        {"unsealed", step_unsealed}, {"open", step_open},       {"tell", step_tell},
        {"ask", step_ask},           {"clog", step_clog},       {"run", step_run},
    };
    for (size_t i = 0; argument && i < COUNT(steps); i++)
        if (strcmp(name, steps[i].name) == 0)
            return steps[i].take(argument);
    errx(EXIT_MISUSE, "%s: unknown step, or no argument", name);
}

int main(int argc, char **argv)
{
    bool going = true;
    setlinebuf(stdout);
    for (int i = 1; going && i < argc; i += 2)
        going = take_step(argv[i], argv[i + 1]);
    close_at(&connection);
    int status = 0;
    if (spawned && waitpid(spawned, &status, 0) > 0 && WIFSIGNALED(status))
        printf("killed by signal %d\n", WTERMSIG(status));
    return !going;
}
