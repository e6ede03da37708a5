/* beside-save FILE
 * One thread creates, renames and unlinks files in the current directory: first alone, then while
 * another opens FILE for writing and changes it. Prints the mean time of a call in each, in
 * nanoseconds. A median would hide one call that waits for the whole save. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { CALLS_A_ROUND = 3, REST_MICROSECONDS = 500000, NAME_SIZE = 32 };

static atomic_bool done;

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void change_files(void)
{
    static unsigned number;
    char first[NAME_SIZE], second[NAME_SIZE];
    snprintf(first, sizeof first, "first.%u", number);
    snprintf(second, sizeof second, "second.%u", number++);
    const int fd = open(first, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0 || close(fd) < 0 || rename(first, second) < 0 || unlink(second) < 0)
        err(1, "cannot change %s", first);
}

static void *rest(void *unused)
{
    usleep(REST_MICROSECONDS);
    done = true;
    return unused;
}

static void *overwrite(void *path)
{
    const int64_t fresh = nanoseconds();
    const int fd = open(path, O_WRONLY);
    if (fd < 0 || write(fd, &fresh, sizeof fresh) < 0 || close(fd) < 0)
        err(1, "cannot write %s", (const char *)path);
    done = true;
    return NULL;
}

static long long time_calls_beside(void *(*work)(void *), char *path)
{
    pthread_t thread;
    int64_t calls = 0;
    done = false;
    const int64_t start = nanoseconds();
    if (pthread_create(&thread, NULL, work, path) != 0)
        errx(1, "cannot start a thread");
    do {
        change_files();
        calls += CALLS_A_ROUND;
    } while (!done);
    const int64_t spent = nanoseconds() - start;
    pthread_join(thread, NULL);
    return spent / calls;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: beside-save FILE");
    const long long alone = time_calls_beside(rest, NULL);
    const long long beside = time_calls_beside(overwrite, argv[1]);
    printf("%lld %lld\n", alone, beside);
    return 0;
}
