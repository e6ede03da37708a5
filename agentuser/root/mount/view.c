#include "root/mount/view.h"

#include "base/error.h"
#include "base/file.h"
#include "root/mount/mount_calls.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

struct pair {
    uint32_t on_disk, shown;
};

int view_choose_groups(struct keeper *keeper, int (*is_taken)(gid_t gid))
{
    struct identity *who = &keeper->who;
    int taken = who->owner.group_count > VIEW_GROUPS;
    who->first_uid = keeper->config->first_uid;
    for (size_t i = 0; !taken && i < who->owner.group_count; i++) {
        const gid_t stand_in = identity_stand_in(who, i);
        taken = stand_in ? is_taken(stand_in) : 0;
        if (stand_in && plan_wants_view(keeper->plan))
            *PUSH(who->view_groups, who->view_group_count) = stand_in;
    }
    if (taken)
        who->first_uid = who->view_group_count = 0;
    return taken < 0 ? taken : 0;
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

static int describe(const struct identity *who, pid_t pid)
{
    AUTO_FREE struct pair *groups = NULL;
    size_t count = 0;
    *PUSH(groups, count) = (struct pair){who->owner.gid, who->account.uid};
    for (size_t i = 0; i < who->view_group_count; i++)
        *PUSH(groups, count) =
            (struct pair){identity_real_group(who, who->view_groups[i]), who->view_groups[i]};
    TRY(write_map(pid, "uid_map", &(struct pair){who->owner.uid, who->account.uid}, 1));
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
static int make_mapping(const struct keeper *keeper)
{
    _Alignas(16) char stack[16384];
    pid_t pid = clone(leave_at_once, stack + sizeof stack,
                      CLONE_NEWUSER | CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, NULL);
    TRY(or_errno(pid));
    int mapping = describe(&keeper->who, pid);
    waitpid(pid, NULL, 0);
    return mapping;
}

int view_apply(struct keeper *keeper, int mount)
{
    if (!keeper->who.first_uid)
        return -E2BIG;
    if (keeper->mapping < 0)
        keeper->mapping = make_mapping(keeper);
    return keeper->mapping < 0 ? keeper->mapping : mount_idmap(mount, keeper->mapping);
}
