#include "repository/git.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/pidfd.h"
#include "base/walk.h"
#include "survey/trust.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* An agent can leave a FIFO where git expects an object. */
enum { PATIENCE_SECONDS = 60 };

int git_start(const struct context *context, struct git *ret)
{
    AUTO_TRUST struct trust trust = {0};
    const char *path = getenv("PATH");
    const bool known = trust_add_context(&trust, context) == 0;
    AUTO_FREE char *users = trust_search_path(&trust, known && path ? path : "");
    AUTO_FREE char *search = xprintf("%s:/usr/bin:/bin", users);
    *ret = (struct git){.program = trust_find_program(&trust, search, "git"),
                        .patience = PATIENCE_SECONDS};
    if (!ret->program)
        return fail(ENOENT, "there is no git on your PATH (install it)");
    /* In memory, since the agent may have filled the disk. */
    ret->directory = xstrdup("/dev/shm/agentuser-git.XXXXXX");
    if (mkdtemp(ret->directory))
        return 0;
    free_at(&ret->directory);
    return fail(errno, "cannot make a directory in /dev/shm: %m");
}

void git_stop(struct git *git)
{
    if (git->directory)
        (void)remove_tree(AT_FDCWD, git->directory);
    free(git->directory);
    free(git->program);
    *git = (struct git){0};
}

static void make_environment(const struct git *git, const struct git_call *call,
                             struct strings *ret)
{
    static const char *const fixed[] = {
        "LC_ALL=C",
        "GIT_CONFIG_NOSYSTEM=1",
        "GIT_CONFIG_GLOBAL=/dev/null",
        "GIT_ALLOW_PROTOCOL=",
        "GIT_NO_LAZY_FETCH=1",
        "GIT_NO_REPLACE_OBJECTS=1",
    };
    for (size_t i = 0; i < COUNT(fixed); i++)
        strings_add(ret, fixed[i]);
    AUTO_FREE char *git_dir =
        xprintf("GIT_DIR=%s/%s", git->directory, call->checkout ? call->checkout : "");
    AUTO_FREE char *work_tree = xprintf("GIT_WORK_TREE=%s/empty", git->directory);
    strings_add(ret, git_dir);
    strings_add(ret, work_tree);
    for (size_t i = 0; call->more && i < call->more->count; i++)
        strings_add(ret, call->more->item[i]);
}

static int spawn(const struct git *git, const struct git_call *call, const char *const *words,
                 const int streams[3], pid_t *ret)
{
    CLEANUP(strings_free) struct strings argv = {0}, environment = {0};
    strings_add(&argv, git->program);
    for (; *words; words++)
        strings_add(&argv, *words);
    make_environment(git, call, &environment);
    AUTO_FREE char *empty = path_join(git->directory, "empty");
    posix_spawn_file_actions_t actions;
    TRY(-posix_spawn_file_actions_init(&actions));
    int error = posix_spawn_file_actions_addchdir_np(&actions, empty);
    for (int fd = 0; fd < 3 && !error; fd++)
        error = posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
    signal(SIGCHLD, SIG_DFL); /* if it was left ignored, there would be no status */
    if (!error)
        error = posix_spawn(ret, git->program, &actions, NULL, argv.item, environment.item);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

/* Gives its wait status. */
static int await(struct git *git, pid_t child)
{
    AUTO_CLOSE int pidfd = open_pidfd(child);
    struct pollfd ended = {pidfd, POLLIN, 0};
    int status = 0;
    git->broken = pidfd >= 0 && TEMP_FAILURE_RETRY(poll(&ended, 1, git->patience * 1000)) == 0;
    if (git->broken)
        kill(child, SIGKILL);
    TRY(or_errno(TEMP_FAILURE_RETRY(waitpid(child, &status, 0))));
    return status;
}

static int read_back(int fd, struct buf *out)
{
    buf_cut(out, 0);
    buf_text(out, "");
    return lseek(fd, 0, SEEK_SET) < 0 ? or_errno(-1) : read_all(fd, SIZE_MAX / 2, out);
}

int git_run(struct git *git, struct git_call call, const char *const *words)
{
    AUTO_BUF struct buf said = {0};
    buf_text(&said, "");
    AUTO_CLOSE int input = sealed_file_make(call.input && call.input->size ? call.input : &said);
    AUTO_CLOSE int output = or_errno(memfd_create("output", MFD_CLOEXEC));
    AUTO_CLOSE int errors = or_errno(memfd_create("errors", MFD_CLOEXEC));
    pid_t child = -1;
    int result = input < 0 ? input : output < 0 ? output : errors < 0 ? errors : 0;
    if (result == 0 && !git->broken && (result = or_errno(lseek(input, 0, SEEK_SET))) == 0)
        result = spawn(git, &call, words, (const int[]){input, output, errors}, &child);
    const int status = result < 0 || git->broken ? result : await(git, child);
    if (git->broken)
        return fail(ETIMEDOUT, "git gave no answer in %d seconds", git->patience);
    if (status < 0 || (call.output && (result = read_back(output, call.output)) < 0))
        return fail(status < 0 ? status : result, "cannot run %s: %m", git->program);
    if (status == 0)
        return 0;
    (void)read_back(errors, &said);
    if (strstr(said.data, "unknown repository extension"))
        return fail(ENOTSUP, "%s is too old for this repository: put a newer git on your PATH",
                    git->program);
    return fail(EIO, "git %s: %.*s", words[0], (int)strcspn(said.data, "\n"), said.data);
}

char *git_field(struct buf *text, size_t *offset, char end)
{
    if (*offset >= text->size)
        return NULL;
    char *start = text->data + *offset, *stop = memchr(start, end, text->size - *offset);
    if (!stop)
        stop = text->data + text->size;
    *stop = '\0';
    *offset = (size_t)(stop - text->data) + 1;
    return start;
}
