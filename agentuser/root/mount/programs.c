#include "root/mount/programs.h"

#include "base/error.h"
#include "base/file.h"
#include "root/mount/mount_calls.h"
#include "root/mount/tree.h"
#include "root/self/state.h"

enum { MOST_APPROVED = 256, LARGEST_PROGRAM = 1 << 30 };

static struct copy {
    char *path;
    int mount, mount_id;
} * copies;
static size_t count;

static int make_copy(int from, unsigned mode, struct copy *it)
{
    AUTO_CLOSE int to = or_errno(
        open(it->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & S_IXUSR ? 0555 : 0444));
    TRY(to);
    TRY(copy_content(from, to));
    TRY(it->mount = mount_clone(to, false, MOUNT_SAFE));
    close_at(&to);
    struct statx status;
    TRY(mount_set(it->mount, false, MOUNT_ATTR_RDONLY, MOUNT_ATTR_NOEXEC));
    TRY(or_errno(statx(it->mount, "", AT_EMPTY_PATH, STATX_MNT_ID, &status)));
    it->mount_id = (int)status.stx_mnt_id;
    return 0;
}

static void discard(struct copy *it)
{
    unlink(it->path);
    free(it->path);
    close_at(&it->mount);
}

static int check_unchanged(int source, int64_t changed, struct node *ret)
{
    if (node_stat(source, "", ret) < 0 || !S_ISREG(ret->mode) || ret->changed != changed)
        return fail(ESTALE, "the program has changed since the question");
    return 0;
}

static int cover(const struct keeper *keeper, int target, int source, int64_t changed,
                 struct copy *it)
{
    struct node node;
    TRY(check_unchanged(source, changed, &node));
    if (count >= MOST_APPROVED || node.size > LARGEST_PROGRAM)
        return fail(E2BIG, "a context has at most %d approved programs, of 1 GiB each",
                    MOST_APPROVED);
    const int result = make_copy(source, node.mode, it);
    if (result < 0)
        return fail(result, "cannot copy the program: %m");
    TRY(check_unchanged(source, changed, &node));
    return tree_cover(keeper, it->mount, target);
}

int program_cover(const struct keeper *keeper, int target, int source, int64_t changed)
{
    static unsigned serial;
    AUTO_FREE char *closed = state_live_path(&keeper->who.account, "programs");
    mkdir(closed, 0700);
    struct copy it = {xprintf("%s/%u", closed, serial++), .mount = -1};
    const int result = cover(keeper, target, source, changed, &it);
    if (result < 0) {
        discard(&it);
        return result;
    }
    *PUSH(copies, count) = it;
    return it.mount_id;
}

void program_uncover(const struct keeper *keeper, int64_t mount_id)
{
    for (size_t i = count; i-- > 0;) {
        if (copies[i].mount_id != mount_id)
            continue;
        tree_cover(keeper, copies[i].mount, -1); /* If the name is gone, so is the mount. */
        discard(&copies[i]);
        copies[i] = copies[--count];
    }
}
