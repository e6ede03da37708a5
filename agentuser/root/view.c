#include "root/view.h"

#include "base/error.h"
#include "base/file.h"
#include "root/mount_calls.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

struct pair {
    uint32_t on_disk, shown;
};

/* The stand-in of the user's group number `index` is that far below the uid range. */
static gid_t stand_in(const struct live *live, size_t index)
{
    return live->first_uid - 1 - (gid_t)index;
}

static bool needs_stand_in(const struct user *owner, size_t index)
{
    return owner->groups[index] != owner->gid &&
           (index == 0 || owner->groups[index] != owner->groups[index - 1]);
}

int view_check_groups(struct live *live, int (*is_taken)(gid_t gid))
{
    const struct user *owner = &live->owner;
    int taken = owner->group_count > VIEW_GROUPS;
    live->first_uid = live->config->first_uid;
    for (size_t i = 0; !taken && i < owner->group_count; i++)
        taken = needs_stand_in(owner, i) ? is_taken(stand_in(live, i)) : 0;
    if (taken)
        live->first_uid = 0;
    return taken < 0 ? taken : 0;
}

void view_choose_groups(struct live *live)
{
    const struct user *owner = &live->owner;
    for (size_t i = 0; live->first_uid && i < owner->group_count; i++)
        if (needs_stand_in(owner, i))
            *PUSH(live->view_groups, live->view_group_count) = stand_in(live, i);
}

gid_t view_real_group(const struct live *live, gid_t gid)
{
    const struct user *owner = &live->owner;
    const size_t index = live->first_uid - 1 - gid;
    if (gid == live->account.uid)
        return owner->gid;
    return gid < live->first_uid && index < owner->group_count && needs_stand_in(owner, index)
               ? owner->groups[index]
               : gid;
}

/* Every other id shows as itself. The shown ids have no meaning on disk, so no file or ACL entry
 * made through the view can name the account. */
static int write_map(pid_t pid, const char *file, const struct pair *pairs, size_t count)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < count; i++)
        buf_printf(&text, "%u %u 1\n", pairs[i].on_disk, pairs[i].shown);
    for (uint64_t from = 0; from < UINT32_MAX;) {
        uint64_t stop = UINT32_MAX;
        for (size_t i = 0; i < count; i++) {
            stop = pairs[i].on_disk >= from && pairs[i].on_disk < stop ? pairs[i].on_disk : stop;
            stop = pairs[i].shown >= from && pairs[i].shown < stop ? pairs[i].shown : stop;
        }
        if (stop > from)
            buf_printf(&text, "%u %u %u\n", (unsigned)from, (unsigned)from,
                       (unsigned)(stop - from));
        from = stop + 1;
    }
    AUTO_FREE char *path = xprintf("/proc/%d/%s", pid, file);
    AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CLOEXEC));
    return fd < 0 ? fd : write_all(fd, text.data, text.size);
}

static int describe(const struct live *live, pid_t pid)
{
    const struct user *owner = &live->owner;
    AUTO_FREE struct pair *groups = NULL;
    size_t count = 0;
    *PUSH(groups, count) = (struct pair){owner->gid, live->account.uid};
    for (size_t i = 0; i < owner->group_count; i++)
        if (needs_stand_in(owner, i))
            *PUSH(groups, count) = (struct pair){owner->groups[i], stand_in(live, i)};
    TRY(write_map(pid, "uid_map", &(struct pair){owner->uid, live->account.uid}, 1));
    TRY(write_map(pid, "gid_map", groups, count));
    AUTO_FREE char *path = xprintf("/proc/%d/ns/user", pid);
    return or_errno(open(path, O_RDONLY | O_CLOEXEC));
}

static int leave_at_once(void *unused)
{
    return unused != NULL;
}

/* The kernel takes the mapping as a user namespace. Nothing ever runs in this one: its only process
 * is a zombie before it is described. */
static int make_mapping(const struct live *live)
{
    _Alignas(16) char stack[16384];
    ACTING_AS(ROOT);
    pid_t pid = clone(leave_at_once, stack + sizeof stack,
                      CLONE_NEWUSER | CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, NULL);
    TRY(or_errno(pid));
    int mapping = describe(live, pid);
    waitpid(pid, NULL, 0);
    return mapping;
}

int view_apply(struct live *live, int mount)
{
    if (!live->first_uid)
        return -E2BIG;
    if (live->mapping < 0)
        live->mapping = make_mapping(live);
    return live->mapping < 0 ? live->mapping : mount_idmap(mount, live->mapping);
}
