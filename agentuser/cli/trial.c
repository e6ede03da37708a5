#include "cli/trial.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/walk.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_PREFIX "agentuser: "
#define BEFORE "before\n"
#define AFTER "after\n"
enum { OUTPUT_BYTES = 1 << 16 };

struct trial {
    char *project, *state;
    sigset_t signals; /* those that the caller had blocked */
};

static _Noreturn void execute(const struct trial *trial, char *const *words, int output)
{
    sigprocmask(SIG_SETMASK, &trial->signals, NULL);
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 &&
        dup2(nothing, STDIN_FILENO) >= 0 && chdir(trial->project) == 0 &&
        setenv("XDG_STATE_HOME", trial->state, 1) == 0)
        execv("/proc/self/exe", words);
    dprintf(output, "cannot run agentuser: %m\n");
    _exit(EXIT_OWN_FAILURE);
}

/* Fails with the last line that the command printed. */
static int command(const struct trial *trial, char *const *words)
{
    int ends[2], status = -1;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail(errno, "cannot make a pipe: %m");
    AUTO_CLOSE int from_child = ends[0], to_parent = ends[1];
    const pid_t child = fork();
    if (child < 0)
        return fail(errno, "cannot start a process: %m");
    if (child == 0)
        execute(trial, words, to_parent);
    close_at(&to_parent);
    AUTO_BUF struct buf output = {0};
    (void)read_all(from_child, OUTPUT_BYTES, &output);
    close_at(&from_child);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (status == 0)
        return 0;
    while (output.size && output.data[output.size - 1] == '\n')
        buf_cut(&output, output.size - 1);
    const char *line = output.size ? output.data : "it gave no reason";
    const char *newline = strrchr(line, '\n');
    line = newline ? newline + 1 : line;
    line += strncmp(line, OWN_PREFIX, strlen(OWN_PREFIX)) == 0 ? strlen(OWN_PREFIX) : 0;
    return fail(EIO, "agentuser %s failed: %s", words[1], line);
}

static bool holds(const char *path, const char *text)
{
    AUTO_BUF struct buf content = {0};
    return read_file(AT_FDCWD, path, OUTPUT_BYTES, &content) == 0 && content.size &&
           strcmp(content.data, text) == 0;
}

static int make_project(const char *project, const char *file)
{
    TRY(or_errno(mkdir(project, 0700)));
    AUTO_CLOSE int fd = or_errno(open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    return fd < 0 ? fd : write_all(fd, BEFORE, strlen(BEFORE));
}

static int change_and_revert(const struct trial *trial)
{
    AUTO_FREE char *old = path_join(trial->project, "old"), *new = path_join(trial->project, "new");
    const int made = make_project(trial->project, old);
    if (made < 0)
        return fail(made, "cannot make %s: %m", old);
    TRY(command(trial, (char *[]){"agentuser", "run", "--quiet", "--write", ".", "--", "/bin/sh",
                                  "-ec", "echo after >old; echo after >new", NULL}));
    if (!holds(old, AFTER) || !holds(new, AFTER))
        return fail(EIO, "a run's changes did not reach your files (please report this)");
    const int reverted = command(trial, (char *[]){"agentuser", "revert", "--yes", NULL});
    if (access(new, F_OK) < 0)
        return holds(old, BEFORE);
    return reverted < 0 ? reverted : fail(EIO, "a revert left a new file (please report this)");
}

int trial_run(const char *place)
{
    /* These act once the directory is gone. */
    struct trial trial;
    sigset_t held;
    sigemptyset(&held);
    const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < COUNT(numbers); i++)
        sigaddset(&held, numbers[i]);
    sigprocmask(SIG_BLOCK, &held, &trial.signals);

    AUTO_FREE char *top = path_join(place, ".agentuser-doctor.XXXXXX");
    int result = mkdtemp(top) ? 0 : fail(errno, "cannot make a directory in %s: %m", place);
    if (result == 0) {
        AUTO_FREE char *project = path_join(top, "project"), *state = path_join(top, "state");
        trial.project = project;
        trial.state = state;
        result = change_and_revert(&trial);
        const int removed = remove_tree(AT_FDCWD, top);
        if (removed < 0 && result >= 0)
            result = fail(removed, "cannot remove %s: %m", top);
    }
    sigprocmask(SIG_SETMASK, &trial.signals, NULL);
    return result;
}
