#include "root/mount/tree.h"

#include "base/error.h"
#include "base/path.h"
#include "base/reach.h"
#include "root/mount/mount_calls.h"
#include "root/mount/mounts.h"
#include "root/mount/view.h"
#include "root/self/child.h"

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

/* A directory that only root can reach, in the empty file system that hides our state. */
static int open_stage(void)
{
    const char *const stage = STATE_DIR "/closed/stage";
    const bool made = mkdir(STATE_DIR "/closed", 0700) == 0 ? !mkdir(stage, 0700) : errno == EEXIST;
    const int fd = made ? open(stage, O_PATH | O_CLOEXEC) : -1;
    return fd < 0 ? fail(errno, "cannot make a directory to mount on: %m") : fd;
}

/* Opens where a zone goes. What is missing on the way is made, but only in an empty file system
 * of our own: a lasting home has it from the user, and is entered as the user. No symlink is
 * followed. */
static int open_target(const struct keeper *keeper, const struct open_zone *zone)
{
    const struct open_zone *around = zones_around(&keeper->zones, zone->path);
    if (!around)
        return path_open(AT_FDCWD, zone->path, O_PATH);
    AUTO_FREE char *rest = xstrdup(path_below(around->path, zone->path));
    const bool empty = around->kind == ZONE_HIDE || around->kind == ZONE_SCRATCH;
    const bool home = zone_is_home(keeper->plan, around);
    const bool ours = empty && !(home && keeper->plan->home);
    ACTING_AS(!home ? ROOT : ours ? keeper->who.account.uid : keeper->who.owner.uid);
    /* By now its path may lead to another directory, in which root must make nothing. */
    AUTO_CLOSE int at = around->fresh || empty
                            ? or_errno(dup(around->mount))
                            : path_open(AT_FDCWD, around->path, O_PATH | O_DIRECTORY);
    for (char *next = rest; at >= 0 && next;) {
        const char *part = strsep(&next, "/");
        int made = 0;
        if (ours && (next || S_ISDIR(zone->node.mode)))
            made = or_errno(mkdirat(at, part, 0755));
        else if (ours)
            made = or_errno(mknodat(at, part, S_IFREG, 0));
        const int inner = reach_step(at, part);
        close(at);
        at = inner == -ENOENT && made < 0 ? made : inner;
    }
    return TAKE_FD(at);
}

static int attach(const struct keeper *keeper, const struct open_zone *zone)
{
    const struct open_zone *around = zones_around(&keeper->zones, zone->path);
    if (zone_is_home(keeper->plan, around) && around->fresh &&
        !zone_has_point_in_home(keeper->plan, &keeper->zones, zone))
        return 0;
    AUTO_CLOSE int target = open_target(keeper, zone);
    if (target == -ENOENT && node_is_deleted(zone->fd))
        return 0; /* One that was only moved would lie uncovered elsewhere. */
    int result = target < 0 ? target : mount_attach(zone->mount, target);
    return result < 0 ? fail(result, "cannot mount %s: %m", zone->path) : 0;
}

/* The kernel refuses to rename or remove a directory that is a mount point anywhere in the
 * namespace. We make it one in a copy that the agent never crosses, so that the agent can still
 * rename files into and out of it. */
static int pin(int stage, const char *path)
{
    AUTO_FREE char *parent_path = path_parent(path);
    AUTO_CLOSE int parent = path_open(AT_FDCWD, parent_path, O_PATH | O_DIRECTORY);
    TRY(parent);
    AUTO_CLOSE int copy = mount_clone(parent, false, MOUNT_ATTR_RDONLY);
    if (copy < 0)
        copy = mount_clone(parent, true, MOUNT_ATTR_RDONLY);
    TRY(copy);
    TRY(mount_attach(copy, stage));
    AUTO_CLOSE int directory = path_open(copy, path_name(path), O_PATH | O_DIRECTORY);
    TRY(directory);
    AUTO_CLOSE int weight = mount_clone(directory, true, 0);
    return weight < 0 ? weight : mount_attach(weight, directory);
}

/* Pins each directory between a write zone, or the home, and a zone in it. */
static int pin_parents(const struct keeper *keeper, int stage)
{
    const char *previous = "/";
    for (size_t i = 0; i < keeper->zones.count; i++) {
        const struct open_zone *inner = keeper->zones.item[i];
        const char *path = inner->path;
        const struct open_zone *zone = zones_around(&keeper->zones, path);
        if ((!zone_is_shown(zone) || zone->kind != ZONE_WRITE) &&
            !zone_has_point_in_home(keeper->plan, &keeper->zones, inner))
            continue;
        for (const char *slash = path + strlen(zone->path); (slash = strchr(slash + 1, '/'));) {
            AUTO_FREE char *parent = xmemdup(path, (size_t)(slash - path));
            int result = path_below(parent, previous) ? 0 : pin(stage, parent);
            if (result < 0 && (result != -ENOENT || (inner->fresh && !node_is_deleted(inner->fd))))
                return fail(result, "cannot hold %s in place: %m", parent);
        }
        previous = path;
    }
    return 0;
}

static int mount_kernel(const char *type, const char *path, unsigned attributes,
                        const char *const *options)
{
    AUTO_CLOSE int target = path_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    if (target == -ENOENT)
        return 0;
    AUTO_CLOSE int mount = mount_new(type, attributes | MOUNT_ATTR_NOEXEC, options);
    int result = target < 0 ? target : mount < 0 ? mount : mount_attach(mount, target);
    return result < 0 ? fail(result, "cannot mount %s: %m", path) : 0;
}

int tree_build(const struct keeper *keeper)
{
    AUTO_CLOSE int root = path_open(AT_FDCWD, "/", O_PATH);
    int result = mount_set(root, true, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID, 0);
    if (result < 0)
        return fail(result, "cannot make the system read-only: %m");
    TRY(mount_kernel("proc", "/proc", MOUNT_SAFE, (const char *[]){NULL}));
    TRY(mount_kernel("mqueue", "/dev/mqueue", MOUNT_SAFE, (const char *[]){NULL}));
    TRY(mount_kernel("devpts", "/dev/pts", MOUNT_ATTR_NOSUID,
                     (const char *[]){"mode", "600", "ptmxmode", "666", NULL}));
    for (size_t i = 0; i < keeper->zones.count; i++)
        TRY(attach(keeper, keeper->zones.item[i]));
    AUTO_CLOSE int stage = open_stage();
    return stage < 0 ? stage : pin_parents(keeper, stage);
}

/* A job for a child that has entered the context's mount namespace. */
struct errand {
    const struct keeper *keeper;
    int (*job)(const struct errand *it);
    int mount, target;
    unsigned set, clear;
};

static int run_errand(const void *data)
{
    const struct errand *it = data;
    if (it->keeper->basic)
        return fail(EPERM, "this context has no mounts of its own");
    /* The context's own /proc does not show us, so ours becomes the working directory. */
    AUTO_CLOSE int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (setns(it->keeper->init.pidfd, CLONE_NEWNS) < 0 || fchdir(proc) < 0)
        return fail(errno, "cannot enter the context: %m");
    return it->job(it);
}

static int update(const struct errand *it)
{
    const struct keeper *keeper = it->keeper;
    AUTO_CLOSE int stage = open_stage();
    TRY(stage);
    for (size_t i = 0; i < keeper->zones.count;) {
        const struct open_zone *top = keeper->zones.item[i++];
        if (!top->fresh)
            continue;
        /* What hides things in it goes on first, out of the agent's sight. */
        bool staged = i < keeper->zones.count && path_below(top->path, keeper->zones.item[i]->path);
        int result = staged ? mount_attach(top->mount, stage) : 0;
        if (result < 0)
            return fail(result, "cannot mount %s: %m", top->path);
        while (i < keeper->zones.count && path_below(top->path, keeper->zones.item[i]->path))
            TRY(attach(keeper, keeper->zones.item[i++]));
        TRY(attach(keeper, top));
    }
    return pin_parents(keeper, stage);
}

int tree_update(const struct keeper *keeper)
{
    return in_child(run_errand, &(struct errand){keeper, .job = update});
}

static int change(const struct errand *it)
{
    enum { DETACH = 2 }; /* <sys/mount.h> and <linux/mount.h> do not go together everywhere. */
    AUTO_FREE char *name = xprintf("self/fd/%d", it->mount);
    const int result = it->set           ? mount_set(it->mount, false, it->set, it->clear)
                       : it->target >= 0 ? mount_attach(it->mount, it->target)
                                         : or_errno(syscall(SYS_umount2, name, DETACH));
    return result < 0 ? fail(result, "cannot change the context's mounts: %m") : 0;
}

int tree_set_writable(const struct keeper *keeper, const struct open_zone *zone, bool writable)
{
    const unsigned set = writable ? mounts_writable(keeper) : MOUNT_ATTR_RDONLY;
    const unsigned clear = writable ? MOUNT_ATTR_RDONLY : 0;
    return in_child(run_errand, &(struct errand){keeper, change, zone->mount, -1, set, clear});
}

int tree_cover(const struct keeper *keeper, int mount, int target)
{
    return in_child(run_errand, &(struct errand){keeper, change, mount, .target = target});
}

int tree_hold(struct keeper *keeper, const char *name, const char *path)
{
    const struct open_zone *zone = path_is_clean(path) ? zones_around(&keeper->zones, path) : NULL;
    AUTO_FREE char *source = xprintf("%s/" COPIES_NAME "/%s", keeper->plan->store, name);
    if (!zone || zone->internal || zone->kind != ZONE_WRITE || !path_is_clean(source) ||
        zones_narrower_below(&keeper->zones, path))
        return -EPERM;
    const uid_t was = act_as(keeper->who.owner.uid);
    AUTO_CLOSE int copy = path_open(AT_FDCWD, source, O_PATH);
    act_as(keeper->who.account.uid);
    AUTO_CLOSE int target = path_open(zone->mount, path_below(zone->path, path), O_PATH);
    act_as(was);
    AUTO_CLOSE int mount = copy < 0 ? copy : mount_clone(copy, true, mounts_writable(keeper));
    TRY(mount < 0 ? mount : view_apply(keeper, mount));
    return target < 0 ? target : tree_cover(keeper, mount, target);
}
