#include "root/self/state.h"

#include "base/acting.h"
#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each lock is one byte of this file, whose content is the last uid. */
#define LOCK_PATH STATE_DIR "/lock"
static int lock_fd = -1;

static int own_directory(const char *path, mode_t mode)
{
    struct stat status;
    if (stat(path, &status) < 0 &&
        ((mkdir(path, mode) < 0 && errno != EEXIST) || stat(path, &status) < 0))
        return fail(errno, "cannot make %s: %m", path);
    if (!S_ISDIR(status.st_mode) || status.st_uid != ROOT || status.st_mode & (S_IWGRP | S_IWOTH))
        return fail(EPERM, "%s is not root's alone (chown root and chmod go-w it)", path);
    return 0;
}

int state_open(void)
{
    TRY(own_directory(STATE_DIR, 0755));
    TRY(own_directory(ACCOUNTS_DIR, 0755));
    TRY(own_directory(LIVE_DIR, 0755));
    TRY(own_directory(LEDGERS_DIR, 0700));
    TRY(own_directory(LOG_DIR, 0755));
    lock_fd = open(LOCK_PATH, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    return lock_fd < 0 ? fail(errno, "cannot open " LOCK_PATH ": %m") : 0;
}

static void set_lock(int lock, short type)
{
    struct flock range = {.l_type = type, .l_start = lock, .l_len = 1};
    /* EDEADLK is a false alarm here: we never wait for a ledger while holding one of these. */
    while (fcntl(lock_fd, F_SETLKW, &range) < 0)
        if (errno != EINTR && errno != EDEADLK)
            abort();
}

int state_lock(enum state_lock lock)
{
    set_lock((int)lock, F_WRLCK);
    return (int)lock;
}

void state_unlock(const int *lock)
{
    int saved = errno;
    set_lock(*lock, F_UNLCK);
    errno = saved;
}

uid_t state_last_uid(void)
{
    char text[16] = "";
    return pread(lock_fd, text, sizeof text - 1, 0) > 0 ? (uid_t)strtoul(text, NULL, 10) : 0;
}

int state_set_last_uid(uid_t uid)
{
    char text[16];
    int size = snprintf(text, sizeof text, "%010u\n", uid);
    if (pwrite(lock_fd, text, (size_t)size, 0) != size)
        return fail(errno, "cannot write " LOCK_PATH ": %m");
    return 0;
}

int state_write(const char *path, mode_t mode, const void *bytes, size_t size)
{
    AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    return fd < 0 ? fd : write_all(fd, bytes, size);
}

char *state_live_path(const struct account *account, const char *file)
{
    return xprintf(LIVE_DIR "/%s%s%s", account->name, *file ? "/" : "", file);
}
