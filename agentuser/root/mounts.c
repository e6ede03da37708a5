#include "root/mounts.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "root/caller.h"
#include "root/gate.h"
#include "root/mount_calls.h"
#include "root/places.h"
#include "root/processes.h"
#include "root/state.h"

#include <sched.h>
#include <string.h>

enum { SAFE = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

/* What stands in for a hidden file. */
static int clone_mask(const struct live *live)
{
    ACTING_AS(ROOT);
    AUTO_FREE char *path = state_live_path(&live->account, "mask");
    AUTO_CLOSE int fd = or_errno(open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0));
    return fd < 0 ? fd : mount_clone(fd, false, SAFE | MOUNT_ATTR_RDONLY);
}

static int make_mount(struct live *live, struct place *place)
{
    if (place->kind == ZONE_SCRATCH)
        return mount_new("tmpfs", SAFE, (const char *[]){"mode", "1777", NULL});
    if (place->kind == ZONE_HIDE && S_ISDIR(place->node.mode))
        return mount_new("tmpfs", SAFE, (const char *[]){"mode", "755", NULL});
    if (place->kind == ZONE_HIDE)
        return clone_mask(live);
    if (place->kind == ZONE_PRIVATE) {
        place->mount = mount_clone(place->fd, false, SAFE);
        place->gated = place->mount >= 0 && gate_add(live, place) == 0;
        if (place->gated)
            return place->mount;
        close_at(&place->mount);
        notify(live->connection,
               "fanotify is not to be had, so in %s a file that you add during "
               "the run is only as private as its mode",
               place->path);
    }
    return mount_clone(place->fd, true, SAFE | (place->kind == ZONE_READ ? MOUNT_ATTR_RDONLY : 0));
}

static int prepare(struct live *live, struct place *place)
{
    close_at(&place->mount);
    place->mount = make_mount(live, place);
    return place->mount < 0 ? fail(place->mount, "cannot mount %s: %m", place->path) : 0;
}

static int add_internal(struct live *live, enum zone_kind kind, const char *source,
                        const char *target)
{
    AUTO_FREE char *path = realpath(target, NULL);
    int fd = path ? open(source, O_PATH | O_CLOEXEC) : -1;
    if (fd < 0)
        return fail(errno, "cannot open %s: %m", target);
    place_add(live, kind, path, fd)->internal = true;
    return 0;
}

/* Static programs know no NSS module, so the context gets the file with its account's line. */
static int add_database(struct live *live, const char *path, const char *lines)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *copy = state_live_path(&live->account, path_name(path));
    const struct place *ruling = place_at(live, path);
    if (ruling && ruling->kind != ZONE_READ)
        return 0;
    int result = read_file(AT_FDCWD, path, 64 << 20, &text);
    if (text.size && text.data[text.size - 1] != '\n')
        buf_text(&text, "\n");
    buf_text(&text, lines);
    if (result < 0 || (result = state_write(copy, 0644, text.data, text.size)) < 0)
        return fail(result, "cannot copy %s: %m", path);
    return add_internal(live, ZONE_READ, copy, path);
}

static int add_own_places(struct live *live)
{
    const struct account *account = &live->account;
    AUTO_FREE char *top = state_live_path(account, ""), *home = state_live_path(account, "home");
    const char *shown_home = live->plan->home;
    if (!shown_home || strpbrk(shown_home, ":\n"))
        shown_home = home;
    AUTO_FREE char *user = xprintf("%s:*:%u:%u:agent:%s:/bin/sh\n", account->name, account->uid,
                                   account->uid, shown_home);
    AUTO_FREE char *group = xprintf("%s:*:%u:\n", account->name, account->uid);
    TRY(add_internal(live, ZONE_HIDE, STATE_DIR, STATE_DIR));
    TRY(add_internal(live, ZONE_READ, ACCOUNTS_DIR, ACCOUNTS_DIR));
    TRY(add_internal(live, ZONE_WRITE, top, top));
    TRY(add_database(live, "/etc/passwd", user));
    return add_database(live, "/etc/group", group);
}

int mounts_prepare(struct live *live)
{
    /* The one call that older kernels lack; with no attribute to set, it does nothing. */
    int refusal = mount_set(AT_FDCWD, false, 0, 0);
    if (refusal < 0)
        return fail(refusal == -ENOSYS ? ENOSYS : EPERM, "mounts are refused");
    TRY(add_own_places(live));
    for (size_t i = 0; i < live->place_count; i++)
        if (prepare(live, live->places[i]) < 0)
            return fail(EIO, "%s", failure());
    return 0;
}

/* Opens where a place goes. What is missing on the way is made, but only in an empty file system
 * of our own; no symlink is followed. */
static int open_target(const struct live *live, const struct place *place)
{
    const struct place *around = place_around(live, place->path);
    int fd = path_open(AT_FDCWD, place->path, O_PATH);
    if (fd != -ENOENT || !around || (around->kind != ZONE_HIDE && around->kind != ZONE_SCRATCH))
        return fd;
    AUTO_FREE char *rest = xstrdup(path_below(around->path, place->path));
    AUTO_CLOSE int at = path_open(AT_FDCWD, around->path, O_PATH | O_DIRECTORY);
    for (char *next = rest; at >= 0 && next;) {
        const char *part = strsep(&next, "/");
        if (next || S_ISDIR(place->node.mode))
            mkdirat(at, part, 0755);
        else
            mknodat(at, part, S_IFREG, 0);
        int inner = path_open(at, part, next ? O_PATH | O_DIRECTORY : O_PATH);
        close(at);
        at = inner;
    }
    return TAKE_FD(at);
}

/* The kernel refuses to rename or remove a directory that is a mount point anywhere in the
 * namespace. This makes one of each between a write zone and a narrower place. */
static int pin_parents(const struct place *zone, const struct place *narrower)
{
    const char *path = narrower->path;
    for (const char *slash = path + strlen(zone->path); (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *parent = xmemdup(path, (size_t)(slash - path));
        AUTO_CLOSE int fd = path_open(AT_FDCWD, parent, O_PATH | O_DIRECTORY);
        struct statx status;
        TRY(fd);
        TRY(or_errno(statx(fd, "", AT_EMPTY_PATH, 0, &status)));
        if (status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
            continue;
        AUTO_CLOSE int pin = mount_clone(fd, true, 0);
        TRY(pin);
        TRY(mount_attach(pin, fd));
    }
    return 0;
}

/* The pins go on a first copy of the zone, which a second one then covers: so the agent crosses no
 * mount there, and can still rename files from one of those directories to another. */
static int pin_below(const struct live *live, const struct place *zone)
{
    AUTO_CLOSE int cover = -1;
    for (size_t i = 0; i < live->place_count; i++) {
        const struct place *place = live->places[i];
        const char *below = path_below(zone->path, place->path);
        if (!below || !strchr(below, '/') || place_around(live, place->path) != zone)
            continue;
        if (cover < 0)
            cover = mount_clone(zone->mount, true, 0);
        TRY(cover);
        TRY(pin_parents(zone, place));
    }
    return cover < 0 ? 0 : mount_attach(cover, zone->mount);
}

static int attach(const struct live *live, const struct place *place)
{
    AUTO_CLOSE int target = open_target(live, place);
    int result = target < 0 ? target : mount_attach(place->mount, target);
    if (result == 0 && place->kind == ZONE_WRITE)
        result = pin_below(live, place);
    return result < 0 ? fail(result, "cannot mount %s: %m", place->path) : 0;
}

static int mount_fresh(const char *type, const char *path, unsigned attributes,
                       const char *const *options)
{
    AUTO_CLOSE int target = path_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    if (target == -ENOENT)
        return 0;
    AUTO_CLOSE int mount = mount_new(type, attributes | MOUNT_ATTR_NOEXEC, options);
    int result = target < 0 ? target : mount < 0 ? mount : mount_attach(mount, target);
    return result < 0 ? fail(result, "cannot mount %s: %m", path) : 0;
}

int mounts_build(const struct live *live)
{
    AUTO_CLOSE int root = path_open(AT_FDCWD, "/", O_PATH);
    int result = mount_set(root, true, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID, 0);
    if (result < 0)
        return fail(result, "cannot make the system read-only: %m");
    TRY(mount_fresh("proc", "/proc", SAFE, (const char *[]){NULL}));
    TRY(mount_fresh("mqueue", "/dev/mqueue", SAFE, (const char *[]){NULL}));
    TRY(mount_fresh("devpts", "/dev/pts", MOUNT_ATTR_NOSUID,
                    (const char *[]){"mode", "600", "ptmxmode", "666", NULL}));
    for (size_t i = 0; i < live->place_count; i++)
        TRY(attach(live, live->places[i]));
    return 0;
}

struct repair {
    const struct live *live;
    const struct place *place;
};

static int attach_inside(const void *data)
{
    const struct repair *repair = data;
    if (setns(repair->live->init, CLONE_NEWNS) < 0)
        return fail(errno, "cannot enter the context: %m");
    return attach(repair->live, repair->place);
}

int mounts_repair(struct live *live)
{
    for (size_t i = 0; i < live->place_count; i++) {
        struct place *place = live->places[i];
        const struct place *around = place_around(live, place->path);
        if (!place_is_shown(around) || place->internal)
            continue;
        struct node now = {0};
        AUTO_CLOSE int fd = -1;
        {
            ACTING_AS(live->owner.uid);
            fd = path_open(around->fd, path_below(around->path, place->path), O_PATH);
        }
        if (fd < 0 || node_stat(fd, "", &now) < 0 || S_ISLNK(now.mode) ||
            (now.inode == place->node.inode && now.device == place->node.device))
            continue;
        close(place->fd);
        place->fd = TAKE_FD(fd);
        place->node = now;
        TRY(prepare(live, place));
        TRY(in_child(attach_inside, &(struct repair){live, place}));
    }
    return 0;
}
