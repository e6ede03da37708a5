#include "broker/keys/key.h"

#include "base/error.h"
#include "base/text.h"
#include "broker/spawn.h"
#include "policy/environment.h"
#include "survey/trust.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEY_LIMIT = 8192, SOURCE_LIMIT = 64 << 10, COMMAND_SECONDS = 120, TICK_MS = 20 };

/* The user's own, but for the directories of PATH in which the agent could plant a program. */
static void command_environment(const struct plan *plan, struct strings *out)
{
    const char *search = getenv("PATH");
    AUTO_TRUST struct trust trust = {0};
    trust_add(&trust, plan);
    AUTO_FREE char *safe = trust_search_path(&trust, search ? search : "");
    AUTO_FREE char *path = xprintf("PATH=%s", safe);
    for (char **entry = environ; *entry; entry++)
        environment_put(out, *entry);
    environment_put(out, path);
    environment_put(out, "PWD=/");
}

/* Waits for the exit, not for the end of the output: a key agent that it starts may keep that. */
static int collect(pid_t child, int output, struct buf *out, int *ret_status)
{
    const int64_t deadline = time_steady() + COMMAND_SECONDS * NANOSECONDS;
    struct pollfd watch = {.fd = output, .events = POLLIN};
    bool exited = false;
    while (out->size <= SOURCE_LIMIT && time_steady() < deadline) {
        if (poll(&watch, 1, exited ? 0 : watch.fd < 0 ? 1 : TICK_MS) > 0) {
            char piece[4096];
            const ssize_t got = read(output, piece, sizeof piece);
            if (got > 0)
                buf_add(out, piece, (size_t)got);
            else
                watch.fd = -1;
        } else if (exited) {
            return 0;
        } else {
            exited = waitpid(child, ret_status, WNOHANG) == child;
        }
    }
    if (!exited) {
        kill(-child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return fail(ETIMEDOUT, "its command may take %d seconds and print %d KiB, and did more",
                COMMAND_SECONDS, SOURCE_LIMIT >> 10);
}

static int run(const struct user_dirs *user, const struct plan *plan, const char *program,
               const struct strings *words, struct buf *out)
{
    CLEANUP(strings_free) struct strings environment = {0};
    CLEANUP(strings_free) struct strings argv = {0};
    command_environment(plan, &environment);
    if (!words->count)
        return fail(EINVAL, "its command is empty");
    for (size_t i = 0; i < words->count; i++) {
        const bool home = strncmp(words->item[i], "~/", 2) == 0;
        AUTO_FREE char *word = xprintf("%s%s", home ? user->home : "", words->item[i] + home);
        strings_add(&argv, word);
    }
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail(errno, "cannot make a pipe: %m");
    AUTO_CLOSE int output = ends[0];
    const int child = spawn_program(
        &(struct spawning){program, "/", argv.item, environment.item, ends[1], STDERR_FILENO});
    close(ends[1]);
    TRY(child);
    TRY(collect(child, output, out, &status));
    return status ? fail(ENOKEY, "%s failed (run it yourself to see why)", program) : 0;
}

static int read_source(const struct user_dirs *user, const struct plan *plan,
                       const struct credential *credential, struct buf *out)
{
    const char *name = credential->from.item[0];
    if (credential->source == KEY_FROM_ENV) {
        const char *value = getenv(name);
        if (!value)
            return fail(ENOKEY, "%s is not set (export it, or mark the line optional)", name);
        buf_text(out, value);
        return key_check_safe(user, plan, credential);
    }
    AUTO_FOUND struct found found = key_find(user, credential);
    if (found.error)
        return fail(found.error == -ENOENT ? ENOKEY : found.error, "%s: %s", name,
                    strerror(-found.error));
    TRY(key_check_safe(user, plan, credential));
    if (credential->source == KEY_FROM_COMMAND)
        return run(user, plan, found.path, &credential->from, out);
    const int result = disk_read("/", found.path, SOURCE_LIMIT, out);
    return result < 0 ? fail(result, "cannot read %s: %m (it must be a plain file of up to %d KiB)",
                             name, SOURCE_LIMIT >> 10)
                      : 0;
}

int key_fetch(const struct user_dirs *user, const struct plan *plan,
              const struct credential *credential, char **ret)
{
    AUTO_BUF struct buf text = {0};
    TRY(read_source(user, plan, credential, &text));
    const char *key = text.data ? text.data : "";
    const bool wide = strlen(key) < text.size;
    if (strncmp(key, "\xef\xbb\xbf", 3) == 0)
        key += 3;
    key += strspn(key, " \t\r\n");
    size_t length = strcspn(key, "\r\n"), plain = 0;
    while (length && strchr(" \t", key[length - 1]))
        length--;
    while (plain < length && key[plain] >= ' ' && key[plain] <= '~')
        plain++;
    if (wide || plain < length || length > KEY_LIMIT)
        return fail(EINVAL, "a key must be a line of at most %d printable ASCII characters",
                    KEY_LIMIT);
    if (!length)
        return fail(ENOKEY, "%s gives an empty key", credential->from.item[0]);
    *ret = xmemdup(key, length);
    return 0;
}
