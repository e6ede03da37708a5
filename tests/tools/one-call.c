/* one-call ACT ARGUMENT...
 * Makes system calls that no shell command makes on its own. Exits 1 if the kernel refuses. A
 * socket's name is abstract if it starts with '@'. */
#include "base/channel.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_MISUSE = 125, MOCK_SECONDS = 90 };

static int act_exchange(char **argument)
{
    return renameat2(AT_FDCWD, argument[0], AT_FDCWD, argument[1], RENAME_EXCHANGE);
}

static int act_rename(char **argument)
{
    return rename(argument[0], argument[1]);
}

static int act_truncate(char **argument)
{
    return truncate(argument[0], 0);
}

static int act_create_setuid(char **argument)
{
    return open(argument[0], O_WRONLY | O_CREAT, S_ISUID | S_ISGID | S_IRWXU);
}

static int act_io_uring(char **argument)
{
    struct io_uring_params parameters = {0};
    return (int)syscall(SYS_io_uring_setup, strtol(argument[0], NULL, 10), &parameters);
}

#ifdef __x86_64__
/* Makes the i386 call of that number, which must be one that takes no argument. */
static int act_i386(char **argument)
{
    int result = (int)strtol(argument[0], NULL, 10);
    __asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
    errno = -result;
    return result;
}
#endif

/* Runs a command below a seccomp listener, of which a process tree can have only one. */
static int act_with_listener(char **argument)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog program = {1, &allow};
    int status;
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program) <
        0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        execvp(argument[0], argument);
        err(EXIT_MISUSE, "%s", argument[0]);
    }
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return -1;
    exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_MISUSE);
}

static int act_without_argv(char **argument)
{
    return (int)syscall(SYS_execve, argument[0], NULL, NULL);
}

/* Runs a program with each timer that outlasts an exec going off every millisecond. */
static int act_with_timers(char **argument)
{
    const struct itimerval often = {{0, 1000}, {0, 1000}};
    signal(SIGALRM, SIG_IGN);
    signal(SIGVTALRM, SIG_IGN);
    signal(SIGPROF, SIG_IGN);
    for (int timer = ITIMER_REAL; timer <= ITIMER_PROF; timer++)
        setitimer(timer, &often, NULL);
    return execv(argument[0], argument);
}

static int open_socket(const char *name, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(name);
    if (length >= sizeof address.sun_path)
        errx(EXIT_MISUSE, "%s: too long", name);
    memcpy(address.sun_path, name, length);
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + length;
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0)
        return -1;
    if (!listening)
        return connect(fd, (struct sockaddr *)&address, size);
    return bind(fd, (struct sockaddr *)&address, size) < 0 ? -1 : listen(fd, SOMAXCONN);
}

static int act_connect(char **argument)
{
    return open_socket(argument[0], false);
}

/* Leaves a mock server behind for a while, and prints its pid. */
static int act_listen(char **argument)
{
    pid_t pid = open_socket(argument[0], true) < 0 ? -1 : fork();
    if (pid == 0) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        sleep(MOCK_SECONDS);
        _exit(0);
    }
    return pid < 0 ? -1 : printf("%d\n", pid);
}

/* Prints the pid of the process that listens on one of agentuser's sockets. */
static int act_listener(char **argument)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(channel_connect(argument[0]), SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return -1;
    return printf("%d\n", peer.pid);
}

/* Stops. Once continued, it sends one of agentuser's sockets a descriptor whose last close waits,
 * says so, and stays. */
static int act_send_lingering(char **argument)
{
    static const char filling[65536];
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    const struct linger linger = {1, MOCK_SECONDS};
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, name, size) < 0 || listen(server, 1) < 0 ||
        getsockname(server, name, &size) < 0 || connect(client, name, size) < 0 ||
        setsockopt(client, SOL_SOCKET, SO_LINGER, &linger, sizeof linger) < 0)
        return -1;
    while (send(client, filling, sizeof filling, MSG_DONTWAIT) > 0)
        continue;
    if (raise(SIGSTOP) != 0)
        return -1;
    int peer = channel_connect(argument[0]);
    const struct buf line = {.data = "leave\n", .size = strlen("leave\n")};
    if (channel_send(peer, &line, &client, 1) < 0 || close(client) < 0)
        return -1;
    dprintf(STDOUT_FILENO, "sent\n");
    return (int)sleep(MOCK_SECONDS);
}

/* Puts a line into the input queue of the terminal on standard input. */
static int act_type(char **argument)
{
    for (const char *byte = argument[0]; *byte; byte++)
        if (ioctl(STDIN_FILENO, TIOCSTI, byte) < 0)
            return -1;
    return ioctl(STDIN_FILENO, TIOCSTI, "\n");
}

/* Runs a command with a new terminal as its input, and prints how many bytes it left queued. */
static int act_on_terminal(char **argument)
{
    int outer, inner, status, queued;
    pid_t pid = openpty(&outer, &inner, NULL, NULL, NULL) < 0 ? -1 : fork();
    if (pid == 0) {
        if (setsid() >= 0 && ioctl(inner, TIOCSCTTY, 0) == 0 && dup2(inner, STDIN_FILENO) == 0)
            execvp(argument[0], argument);
        err(EXIT_MISUSE, "%s", argument[0]);
    }
    if (pid < 0 || waitpid(pid, &status, 0) < 0 || ioctl(inner, FIONREAD, &queued) < 0)
        return -1;
    return printf("queued %d\n", queued);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int arguments;
        int (*run)(char **argument);
    } acts[] = {
        {"exchange", 2, act_exchange},
        {"rename", 2, act_rename},
        {"truncate", 1, act_truncate},
        {"connect", 1, act_connect},
        {"listen", 1, act_listen},
        {"listener", 1, act_listener},
        {"send-lingering", 1, act_send_lingering},
        {"type", 1, act_type},
        {"on-terminal", 1, act_on_terminal},
        {"create-setuid", 1, act_create_setuid},
        {"io-uring", 1, act_io_uring},
        {"with-listener", 1, act_with_listener},
        {"without-argv", 1, act_without_argv},
        {"with-timers", 1, act_with_timers},
#ifdef __x86_64__
        {"i386", 1, act_i386},
#endif
    };
    for (size_t i = 0; i < COUNT(acts); i++) {
        if (argc < 2 + acts[i].arguments || strcmp(argv[1], acts[i].name) != 0)
            continue;
        if (acts[i].run(argv + 2) < 0)
            err(1, "%s %s", argv[1], argv[2]);
        return 0;
    }
    errx(EXIT_MISUSE, "unknown act, or too few arguments");
}
