#include "root/warden/thread.h"

#include "base/error.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE = 4096, SHORT_TEXT = 256 };
#define LONGEST_CALL (2 * NANOSECONDS)
#define LONGEST_RUN (NANOSECONDS / 200)

/* Root in a plain container has no CAP_SYS_PTRACE, so /proc needs the agent's gid as well. */
const struct live *enter_agent(const struct live *live)
{
    act_as(live->account.uid);
    if (live->basic)
        setfsgid(live->account.uid);
    return live;
}

void leave_agent(const struct live *const *live)
{
    act_as_before(&(*live)->owner.uid);
    if ((*live)->basic)
        setfsgid((*live)->owner.gid);
}

int proc_fd(void)
{
    static int fd = -1;
    if (fd < 0)
        fd = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd;
}

struct proc_name proc_name(pid_t thread, int fd)
{
    struct proc_name name;
    if (fd == AT_FDCWD)
        snprintf(name.text, sizeof name.text, "%d/cwd", thread);
    else
        snprintf(name.text, sizeof name.text, "%d/fd/%d", thread, fd);
    return name;
}

static int open_file(pid_t thread, const char *file)
{
    char name[40];
    snprintf(name, sizeof name, "%d/%s", thread, file);
    return or_errno(openat(proc_fd(), name, O_RDONLY | O_CLOEXEC));
}

int thread_read(const struct live *live, pid_t thread, uint64_t address, void *ret, size_t size)
{
    struct iovec here = {ret, size}, there = {(void *)address, size};
    ssize_t got = process_vm_readv(thread, &here, 1, &there, 1, 0);
    if (got < 0 && errno != EFAULT) {
        AS_AGENT(live);
        AUTO_CLOSE int memory = open_file(thread, "mem");
        if (memory < 0)
            return -EPERM;
        got = pread(memory, ret, size, (off_t)address);
    }
    return got == (ssize_t)size ? 0 : -EFAULT;
}

int thread_read_text(const struct live *live, pid_t thread, uint64_t address, char *ret)
{
    for (size_t done = 0; done < PATH_MAX;) {
        size_t size = PAGE - (address + done) % PAGE, room = done ? PATH_MAX - done : SHORT_TEXT;
        size = size < room ? size : room;
        TRY(thread_read(live, thread, address + done, ret + done, size));
        if (memchr(ret + done, '\0', size))
            return 0;
        done += size;
    }
    return -ENAMETOOLONG;
}

static bool read_line(pid_t thread, const char *file, char *ret, size_t size)
{
    AUTO_CLOSE int fd = open_file(thread, file);
    ssize_t got = fd < 0 ? -1 : read(fd, ret, size - 1);
    ret[got > 0 ? got : 0] = '\0';
    return got > 0;
}

bool flight_is_over(struct flight *flight)
{
    const pid_t thread = flight->thread;
    char line[128];
    const char *name_end = NULL;
    if (thread && read_line(thread, "stat", line, sizeof line))
        name_end = strrchr(line, ')');
    /* Within a call on a file, a thread either runs or waits uninterruptibly. */
    bool over = !name_end || !name_end[1] || (name_end[2] != 'R' && name_end[2] != 'D') ||
                time_steady() - flight->since > LONGEST_CALL;
    if (!over && read_line(thread, "schedstat", line, sizeof line)) {
        int64_t ran = strtoll(line, NULL, 10) + 1;
        flight->ran = flight->ran ? flight->ran : ran;
        over = ran - flight->ran > LONGEST_RUN;
    }
    if (over)
        flight->thread = 0;
    return over;
}
