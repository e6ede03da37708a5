#include "root/mount/mounts.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "format/mask.h"
#include "format/service.h"
#include "root/mount/gate.h"
#include "root/mount/mount_calls.h"
#include "root/mount/view.h"
#include "root/mount/witness.h"
#include "root/self/state.h"

#include <mntent.h>
#include <string.h>

unsigned mounts_writable(const struct keeper *keeper)
{
    return MOUNT_SAFE | (keeper->plan->exec == EXEC_ALLOW ? 0 : MOUNT_ATTR_NOEXEC);
}

static int make_empty(const struct keeper *keeper, const struct open_zone *zone)
{
    if (zone->kind == ZONE_HIDE && S_ISDIR(zone->node.mode))
        return mount_new("tmpfs", MOUNT_SAFE, (const char *[]){"mode", "755", NULL});
    if (zone->kind == ZONE_HIDE) {
        AUTO_FREE char *directory = state_live_path(&keeper->who.account, "masks");
        mkdir(directory, 0700); /* Their sizes and times are not for other users. */
        AUTO_CLOSE int fd = mask_open(directory, zone);
        return fd < 0 ? fd : mount_clone(fd, false, MOUNT_SAFE | MOUNT_ATTR_RDONLY);
    }
    const int64_t cap = keeper->plan->limits.temporary;
    AUTO_FREE char *size = cap ? xprintf("%jd", (intmax_t)cap) : xstrdup("25%");
    AUTO_FREE char *owner = xprintf("%u", zone->internal ? keeper->who.account.uid : ROOT);
    return mount_new("tmpfs", mounts_writable(keeper),
                     (const char *[]){"mode", zone->internal ? "700" : "1777", "uid", owner, "gid",
                                      owner, "size", size, NULL});
}

/* Only the warden sees the agent's first try to write in a dormant zone. */
static int make_gated(struct keeper *keeper, struct open_zone *zone)
{
    const unsigned attributes = mounts_writable(keeper) | (keeper->watched ? MOUNT_ATTR_RDONLY : 0);
    AUTO_CLOSE int mount = mount_clone(zone->fd, false, attributes);
    TRY(mount);
    TRY(gate_add(keeper, GATE_PRIVATE, mount));
    zone->dormant = keeper->watched;
    return TAKE_FD(mount);
}

/* Where the chosen method fails, the zone gets grants. The warden tells the user. */
static int make_mount(struct keeper *keeper, struct open_zone *zone, const struct strings *points)
{
    const struct means means = {.view = plan_wants_view(keeper->plan) && !zone->internal,
                                .gate = true,
                                .watched = keeper->watched};
    zone->method = method_choose(zone->kind, zone->flags, means);
    zone->dormant = false;
    if (zone->method == METHOD_EMPTY)
        return make_empty(keeper, zone);
    if (zone->method == METHOD_GATE) {
        const int gated = make_gated(keeper, zone);
        if (gated >= 0)
            return gated;
        zone->method = METHOD_GRANTS;
    }
    const unsigned attributes =
        zone->kind == ZONE_READ ? MOUNT_SAFE | MOUNT_ATTR_RDONLY : mounts_writable(keeper);
    const int mount = mount_clone(zone->fd, !zone_is_watched(zone), attributes);
    if (zone->internal && (S_ISCHR(zone->node.mode) || S_ISBLK(zone->node.mode)))
        mount_set(mount, false, 0, MOUNT_ATTR_NODEV);
    /* Only its birth tells a new file from an old one that had its inode's number. */
    zone->witnessed = zone_is_shown(zone) && witness_add(keeper, mount) && zone->node.birth &&
                      !paths_lie_below(zone->path, points);
    if (mount >= 0 && zone->method == METHOD_VIEW &&
        (!zone_suits_watch(zone, zone->kind, keeper->watch) || view_apply(keeper, mount) < 0))
        zone->method = METHOD_GRANTS;
    if (zone->method == METHOD_VIEW && !zone_suits_watch(zone, zone->kind, WATCH_WITNESSED))
        close_at(&keeper->witness);
    return mount;
}

static int watch_reads(struct keeper *keeper, const struct open_zone *zone, int mount)
{
    const enum gate gate = zone->flags & ZONE_SENSITIVE ? GATE_SENSITIVE : GATE_WATCHED;
    const int result = zone_is_watched(zone) ? gate_add(keeper, gate, mount) : 0;
    const char *why = result == -EMFILE ? " (end another context, or raise the sysctl "
                                          "fs.fanotify.max_user_groups)"
                                        : "";
    return result < 0 ? fail(result, "cannot watch %s for reads of sensitive files: fanotify: %m%s",
                             zone->path, why)
                      : 0;
}

/* The account's home, for the user's path. A second mount of a lasting one is to show no more. */
static int make_home(struct keeper *keeper, struct open_zone *zone, const struct strings *points)
{
    AUTO_FREE char *own = state_live_path(&keeper->who.account, "home");
    const struct open_zone *source = keeper->plan->home
                                         ? zones_lasting_home(keeper->plan, &keeper->zones)
                                         : zones_at(&keeper->zones, own);
    /* Root goes by the paths of its own places, so the user is to choose nothing on their way. */
    for (size_t i = 0; i < keeper->zones.count; i++)
        if (keeper->zones.item[i]->internal && path_below(zone->path, keeper->zones.item[i]->path))
            return -EINVAL;
    if (!source || (zone_is_watched(source) && paths_lie_below(source->path, points)))
        return -EINVAL;
    struct open_zone copy = *source;
    zone->method = METHOD_EMPTY;
    AUTO_CLOSE int mount = make_mount(keeper, &copy, points);
    TRY(mount < 0 ? mount : watch_reads(keeper, source, mount));
    return TAKE_FD(mount);
}

/* A copy of one mount alone shows what the mounts below it cover, which the user cannot see. */
static int hide_mounts_below(struct keeper *keeper, const struct open_zone *zone,
                             const struct strings *points)
{
    ACTING_AS(keeper->who.owner.uid);
    for (size_t i = 0; i < points->count; i++) {
        const char *path = points->item[i], *below = path_below(zone->path, path);
        if (!below || !*below || zones_at(&keeper->zones, path) != zone)
            continue;
        int fd = path_open(zone->fd, below, O_PATH);
        if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP || fd == -EACCES)
            continue;
        if (fd < 0)
            return fail(fd, "cannot hide the mount at %s: %m", path);
        struct node *node = &zones_add(&keeper->zones, ZONE_HIDE, path, fd)->node;
        node->mode = node->mode ? node->mode : S_IFDIR; /* FUSE tells root nothing. */
    }
    return 0;
}

int mounts_renew(struct keeper *keeper)
{
    CLEANUP(strings_free) struct strings points = {0};
    AUTO_FCLOSE FILE *table = fopen("/proc/self/mounts", "re");
    for (const struct mntent *entry; table && (entry = getmntent(table));)
        strings_add(&points, entry->mnt_dir);
    if (!points.count)
        return fail(EIO, "cannot read /proc/self/mounts");
    for (size_t i = 0; i < keeper->zones.count; i++) {
        struct open_zone *zone = keeper->zones.item[i];
        const struct open_zone *around = zones_around(&keeper->zones, zone->path);
        zone->fresh |= around && around->fresh;
        if (!zone->fresh)
            continue;
        zone->flags |= around ? around->flags & (ZONE_SENSITIVE | ZONE_WATCHED) : 0;
        close_at(&zone->mount);
        zone->mount =
            (zone_is_home(keeper->plan, zone) ? make_home : make_mount)(keeper, zone, &points);
        if (zone->mount < 0)
            return fail(zone->mount, "cannot mount %s: %m", zone->path);
        if (zone->method == METHOD_GATE || zone_is_watched(zone))
            TRY(hide_mounts_below(keeper, zone, &points));
        TRY(watch_reads(keeper, zone, zone->mount));
    }
    return 0;
}

static int add_internal(struct keeper *keeper, enum zone_kind kind, const char *source,
                        const char *target)
{
    AUTO_FREE char *path = realpath(target, NULL);
    int fd = path ? open(source, O_PATH | O_CLOEXEC) : -1;
    if (fd < 0)
        return fail(errno, "cannot open %s: %m", target);
    zones_add(&keeper->zones, kind, path, fd)->internal = true;
    return 0;
}

/* The context gets a copy of a file that anyone can read, with lines before and after its own. */
static int add_copy(struct keeper *keeper, const char *path, const char *first, const char *last)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *copy = state_live_path(&keeper->who.account, path_name(path));
    const struct open_zone *ruling = zones_at(&keeper->zones, path);
    struct stat file;
    if ((ruling && ruling->kind != ZONE_READ) || stat(path, &file) < 0 || !(file.st_mode & S_IROTH))
        return 0;
    buf_text(&text, first);
    int result = read_file(AT_FDCWD, path, 64 << 20, &text);
    if (text.size && text.data[text.size - 1] != '\n')
        buf_text(&text, "\n");
    buf_text(&text, last);
    if (result < 0 || (result = state_write(copy, 0644, text.data, text.size)) < 0)
        return fail(result, "cannot copy %s: %m", path);
    return add_internal(keeper, ZONE_READ, copy, path);
}

/* The context gets a node of its own, so the real one needs no grant. A zone would hide it. */
static int add_device(struct keeper *keeper, const char *path)
{
    dev_t number = 0;
    const uid_t was = act_as(keeper->who.owner.uid);
    const mode_t mode = identity_user_device(&keeper->who, path, &number);
    act_as(was);
    if (!mode || zones_at(&keeper->zones, path))
        return fail(ENODEV, "cannot lend %s: it is hidden, or no device that you may open", path);
    AUTO_FREE char *closed = state_live_path(&keeper->who.account, "devices");
    AUTO_FREE char *node = xprintf("%s/%zu", closed, keeper->zones.count);
    int fd;
    if ((mkdir(closed, 0700) < 0 && errno != EEXIST) || mknod(node, mode & S_IFMT, number) < 0 ||
        chown(node, ROOT, keeper->who.account.uid) < 0 || chmod(node, mode & S_IRWXG) < 0 ||
        (fd = open(node, O_PATH | O_CLOEXEC)) < 0)
        return fail(ENODEV, "cannot lend %s: %s", path, strerror(errno));
    zones_add(&keeper->zones, ZONE_READ, path, fd)->internal = true;
    return 0;
}

static int add_own_places(struct keeper *keeper)
{
    const struct account *account = &keeper->who.account;
    AUTO_FREE char *top = state_live_path(account, ""), *home = state_live_path(account, "home");
    const char *shown_home = keeper->plan->home_at ? keeper->plan->home_at : keeper->plan->home;
    AUTO_FREE char *user = identity_passwd_line(&keeper->who, shown_home, home);
    AUTO_BUF struct buf groups = {0};
    buf_printf(&groups, "%s:*:%u:\n", account->name, account->uid);
    for (size_t i = 0; i < keeper->who.view_group_count; i++)
        buf_printf(&groups, "view-%u:*:%u:\n",
                   identity_real_group(&keeper->who, keeper->who.view_groups[i]),
                   keeper->who.view_groups[i]);
    TRY(add_internal(keeper, ZONE_HIDE, STATE_DIR, STATE_DIR));
    TRY(add_internal(keeper, ZONE_READ, ACCOUNTS_DIR, ACCOUNTS_DIR));
    TRY(add_internal(keeper, ZONE_READ, top, top));
    /* Only a direct session needs the home on disk. */
    TRY(add_internal(keeper, keeper->plan->detached ? ZONE_WRITE : ZONE_SCRATCH, home, home));
    /* Static programs know no NSS module. And a login shell is to keep its PATH. */
    TRY(add_copy(keeper, "/etc/passwd", "", user));
    TRY(add_copy(keeper, "/etc/group", "", groups.data));
    return add_copy(keeper, "/etc/profile", "agentuser_path=$PATH\n",
                    "PATH=$agentuser_path\nunset agentuser_path\n");
}

int mounts_prepare(struct keeper *keeper)
{
    /* The one call that older kernels lack; with no attribute to set, it does nothing. */
    int refusal = mount_set(AT_FDCWD, false, 0, 0);
    if (refusal < 0)
        return fail(refusal == -ENOSYS ? ENOSYS : EPERM, "mounts are refused");
    TRY(add_own_places(keeper));
    for (size_t i = 0; i < keeper->plan->services.count; i++) {
        const char *device = service_argument(keeper->plan->services.item[i], "device");
        TRY(device ? add_device(keeper, device) : 0);
    }
    if (keeper->watched && plan_wants_view(keeper->plan))
        witness_start(keeper);
    return mounts_renew(keeper) < 0 ? fail(EIO, "%s", failure()) : 0;
}
