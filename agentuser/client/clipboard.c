#include "client/clipboard.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { IMAGE_BYTES = 64 << 20, CHUNK = 65536, PATIENCE_SECONDS = 3 };

static const struct {
    const char *display, *program, *options[5];
} readers[] = {
    {"WAYLAND_DISPLAY", "wl-paste", {"--no-newline", "--type"}},
    {"DISPLAY", "xclip", {"-selection", "clipboard", "-out", "-target"}},
};

/* Some owners of a clipboard answer with their text, whatever type is asked for. */
static const struct {
    const char *type, *ending, *magic;
} formats[] = {
    {"image/png", ".png", "\x89PNG\r\n\x1a\n"},
    {"image/jpeg", ".jpg", "\xff\xd8\xff"},
};

static pid_t spawn(char *const *argv, const char *search, int output)
{
    static const char *const kept[] = {"DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY",
                                       "XDG_RUNTIME_DIR", "HOME"};
    CLEANUP(strings_free) struct strings variables = {0};
    AUTO_FREE char *path = xconcat("PATH=", search);
    strings_add(&variables, path);
    for (size_t i = 0; i < COUNT(kept); i++) {
        const char *value = getenv(kept[i]);
        AUTO_FREE char *entry = value ? xprintf("%s=%s", kept[i], value) : NULL;
        if (entry)
            strings_add(&variables, entry);
    }
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return -1;
    pid_t pid;
    const bool failed =
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0) ||
        posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO) ||
        posix_spawn_file_actions_addchdir_np(&actions, "/") ||
        posix_spawn(&pid, argv[0], &actions, NULL, argv, variables.item);
    posix_spawn_file_actions_destroy(&actions);
    return failed ? -1 : pid;
}

/* Whether all came in time. */
static bool collect(int from, int64_t deadline, struct buf *out)
{
    char chunk[CHUNK];
    for (int64_t left; (left = deadline - time_steady()) > 0 && out->size <= IMAGE_BYTES;) {
        if (poll(&(struct pollfd){from, POLLIN, 0}, 1, (int)(left / (NANOSECONDS / 1000)) + 1) <= 0)
            continue;
        const ssize_t size = read(from, chunk, sizeof chunk);
        if (size <= 0)
            return size == 0;
        buf_add(out, chunk, (size_t)size);
    }
    return false;
}

static bool fetch(char *const *argv, const char *search, int64_t deadline, struct buf *out)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    AUTO_CLOSE int from = ends[0], to = ends[1];
    const pid_t pid = spawn(argv, search, to);
    close_at(&to);
    if (pid < 0)
        return false;
    const bool whole = collect(from, deadline, out);
    kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return whole;
}

const char *clipboard_image(const struct trust *trust, struct buf *ret, const char **ret_missing)
{
    const int64_t deadline = time_steady() + PATIENCE_SECONDS * NANOSECONDS;
    AUTO_FREE char *search = trust_search_path(trust, getenv("PATH") ?: "");
    AUTO_FREE char *program = NULL;
    CLEANUP(strings_free) struct strings words = {0};
    const char *missing = NULL;
    for (size_t i = 0; !program && i < COUNT(readers); i++) {
        const char *display = getenv(readers[i].display);
        if (!display || !*display)
            continue;
        missing = missing ?: readers[i].program;
        if (!(program = trust_find_program(trust, search, readers[i].program)))
            continue;
        strings_add(&words, program);
        for (const char *const *option = readers[i].options; *option; option++)
            strings_add(&words, *option);
    }
    *ret_missing = program ? NULL : missing;
    for (size_t i = 0; program && i < COUNT(formats); i++) {
        CLEANUP(strings_free) struct strings argv = {0};
        for (size_t j = 0; j < words.count; j++)
            strings_add(&argv, words.item[j]);
        strings_add(&argv, formats[i].type);
        buf_free(ret);
        if (fetch(argv.item, search, deadline, ret) && ret->size &&
            strncmp(ret->data, formats[i].magic, strlen(formats[i].magic)) == 0)
            return formats[i].ending;
    }
    return NULL;
}
