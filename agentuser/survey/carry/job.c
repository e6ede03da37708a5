#include "survey/carry/job.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <stdarg.h>
#include <string.h>

void job_push(struct job *job, const char *source, const char *target, int how, int depth)
{
    *PUSH(job->pending, job->pending_count) =
        (struct pending){xstrdup(source), xstrdup(target), how, depth};
}

void job_leave_out(struct job *job, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    job->findings++;
    if (!strings_has(&job->left_out, text))
        strings_add(&job->left_out, text);
}

char *job_shown(const struct job *job, const char *path)
{
    const char *rest = path_below(job->carrier->survey->user->home, path);
    return rest ? xprintf("~/%s", rest) : xstrdup(path);
}

int job_read_copy(const struct job *job, const char *target, struct stat *status, struct buf *out)
{
    const char *home = job->carrier->launch->plan.home;
    if (!home)
        return -ENOENT;
    AUTO_FREE char *path = path_join(home, target);
    AUTO_CLOSE int place = path_open(AT_FDCWD, path, O_PATH);
    TRY(place);
    TRY(or_errno(fstat(place, status)));
    if (!S_ISREG(status->st_mode))
        return -EINVAL;
    if (!out)
        return 0;
    AUTO_CLOSE int fd = reopen(place, O_RDONLY | O_NONBLOCK);
    const int result = fd < 0 ? fd : read_all(fd, 2 * CARRY_FILE_LIMIT, out);
    buf_cut(out, result < 0 ? 0 : out->size);
    return result;
}

int job_deliver(struct job *job, const char *target, const struct buf *content, bool program)
{
    struct launch *launch = job->carrier->launch;
    struct memo *memo = cargo_memo(&launch->cargo, target);
    memo->fresh = true;
    cargo_note(&memo->owner, launch->plan.home ? job->line.target : "");
    cargo_note(&memo->stamp, "");
    struct stat status = {0};
    AUTO_BUF struct buf copy = {0};
    if (job_read_copy(job, target, &status, &copy) == 0 && copy.size == content->size &&
        (status.st_mode & 0500) == (program ? 0500 : 0400) &&
        (!copy.size || memcmp(copy.data, content->data, copy.size) == 0))
        return 0;
    cargo_add(&launch->cargo, target, program ? CARRIED_PROGRAM : CARRIED_FILE, content->data,
              content->size);
    return 1;
}
