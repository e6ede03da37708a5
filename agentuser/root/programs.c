#include "root/programs.h"

#include "base/error.h"
#include "base/file.h"
#include "root/mount_calls.h"
#include "root/state.h"
#include "root/tree.h"
#include "root/warden/thread.h"

#include <sys/statvfs.h>

enum { MOST_APPROVED = 256, LARGEST_PROGRAM = 1 << 30 };

static struct approval {
    int file, mount;
    uint64_t mount_id;
    struct node node;
    char *copy;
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

static int make_copy(const struct live *live, struct approval *it)
{
    AUTO_CLOSE int from = -1;
    {
        AS_AGENT(live);
        from = reopen(it->file, O_RDONLY | O_NONBLOCK);
    }
    TRY(from);
    ACTING_AS(ROOT);
    AUTO_FREE char *closed = state_live_path(&live->account, "programs");
    mkdir(closed, 0700);
    AUTO_CLOSE int to = or_errno(open(it->copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                      it->node.mode & S_IXUSR ? 0555 : 0444));
    TRY(to);
    TRY(copy_content(from, to));
    TRY(it->mount = mount_clone(to, false, MOUNT_SAFE));
    close_at(&to);
    struct statx status;
    TRY(mount_set(it->mount, false, MOUNT_ATTR_RDONLY, MOUNT_ATTR_NOEXEC));
    TRY(or_errno(statx(it->mount, "", AT_EMPTY_PATH, STATX_MNT_ID, &status)));
    it->mount_id = status.stx_mnt_id;
    return 0;
}

static void discard(struct approval *it)
{
    ACTING_AS(ROOT);
    unlink(it->copy);
    free(it->copy);
    close_at(&it->file);
    close_at(&it->mount);
}

int program_approve(struct live *live, int fd, const struct node *seen)
{
    static unsigned serial;
    if (count >= MOST_APPROVED || seen->size > LARGEST_PROGRAM)
        return fail(E2BIG, "a context has at most %d approved programs, of 1 GiB each",
                    MOST_APPROVED);
    AUTO_FREE char *name = xprintf("programs/%u", serial++);
    struct approval it = {or_errno(dup(fd)), -1, .node = *seen,
                          .copy = state_live_path(&live->account, name)};
    struct node now;
    /* One that has grown meanwhile is not copied first. */
    int result = it.file < 0 ? it.file : is_same(fd, seen) ? make_copy(live, &it) : 0;
    if (result < 0)
        result = fail(result, "cannot copy the program: %m");
    else if (it.mount < 0 || node_stat(fd, "", &now) < 0 || now.changed != seen->changed ||
             !is_same(fd, seen))
        result = fail(ESTALE, "the program has changed since the question");
    else
        result = tree_cover(live, it.mount, fd);
    if (result < 0)
        discard(&it);
    else
        *PUSH(approvals, count) = it;
    return result;
}

static void revoke_at(const struct live *live, size_t index)
{
    tree_uncover(live, approvals[index].mount); /* If the name is gone, so is the mount. */
    discard(&approvals[index]);
    approvals[index] = approvals[--count];
}

void program_revoke(const struct live *live, uint64_t mount_id)
{
    for (size_t i = count; i-- > 0;)
        if (approvals[i].mount_id == mount_id)
            revoke_at(live, i);
}

void programs_check(const struct live *live)
{
    for (size_t i = count; i-- > 0;)
        if (!is_same(approvals[i].file, &approvals[i].node))
            revoke_at(live, i);
}
