#include "warden/grant/programs.h"

#include "base/error.h"
#include "base/file.h"
#include "warden/access/ids.h"
#include "warden/access/monitor.h"

#include <fcntl.h>
#include <sys/statvfs.h>

static struct approval {
    int file, mount_id;
    struct node node;
} * approvals;
static size_t count;

bool programs_are_approved(void)
{
    return count > 0;
}

bool program_needs_approval(int fd, struct node *ret)
{
    struct statvfs system;
    return node_stat(fd, "", ret) == 0 && S_ISREG(ret->mode) && fstatvfs(fd, &system) == 0 &&
           system.f_flag & ST_NOEXEC;
}

/* Not by the ctime, which a tag or a grant changes too. */
static bool is_same(int fd, const struct node *node)
{
    struct node now;
    return node_stat(fd, "", &now) == 0 && now.links > 0 && now.size == node->size &&
           now.mtime == node->mtime;
}

static int open_to_read(void *fd)
{
    return reopen(*(const int *)fd, O_RDONLY | O_NONBLOCK);
}

int program_approve(int fd, const struct node *seen)
{
    if (!is_same(fd, seen))
        return fail(ESTALE, "the program has changed since the question");
    AUTO_CLOSE int file = or_errno(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    AUTO_CLOSE int source = file < 0 ? file : as_agent(open_to_read, &fd);
    if (source < 0)
        return fail(source, "cannot copy the program: %m");
    const int mount_id =
        ASK("cover", seen->changed, .fds = (const int[]){fd, source}, .fd_count = 2);
    TRY(mount_id);
    *PUSH(approvals, count) = (struct approval){TAKE_FD(file), mount_id, *seen};
    return 0;
}

static void revoke_at(size_t index)
{
    ASK("uncover", approvals[index].mount_id);
    close_at(&approvals[index].file);
    approvals[index] = approvals[--count];
}

void program_revoke(uint64_t mount_id)
{
    for (size_t i = count; i-- > 0;)
        if ((uint64_t)approvals[i].mount_id == mount_id)
            revoke_at(i);
}

void programs_check(void)
{
    for (size_t i = count; i-- > 0;)
        if (!is_same(approvals[i].file, &approvals[i].node))
            revoke_at(i);
}
