#include "root/mounts.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "root/caller.h"
#include "root/gate.h"
#include "root/mount_calls.h"
#include "root/places.h"
#include "root/state.h"
#include "root/view.h"

#include <mntent.h>
#include <string.h>

unsigned mounts_writable(const struct live *live)
{
    return MOUNT_SAFE | (live->plan->exec == EXEC_ALLOW ? 0 : MOUNT_ATTR_NOEXEC);
}

/* What stands in for a hidden file. */
static int clone_mask(const struct live *live)
{
    ACTING_AS(ROOT);
    AUTO_FREE char *path = state_live_path(&live->account, "mask");
    AUTO_CLOSE int fd = or_errno(open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0));
    return fd < 0 ? fd : mount_clone(fd, false, MOUNT_SAFE | MOUNT_ATTR_RDONLY);
}

/* A gate covers one mount, so those below such a place are hidden. */
static bool is_watched(const struct place *place)
{
    return place_is_shown(place) && place->flags & (ZONE_SENSITIVE | ZONE_WATCHED);
}

static int make_gated(struct live *live, struct place *place)
{
    /* Only a warden sees the agent's first try to write there. */
    place->mount = mount_clone(place->fd, false,
                               mounts_writable(live) | (live->warden ? MOUNT_ATTR_RDONLY : 0));
    place->gated = place->mount >= 0 && gate_add(live, GATE_PRIVATE, place->mount) == 0;
    place->dormant = place->gated && live->warden;
    if (place->gated)
        return place->mount;
    close_at(&place->mount);
    notify(live->connection,
           "fanotify is not to be had, so in %s a file that you add during "
           "the run is only as private as its mode",
           place->path);
    return mount_clone(place->fd, !is_watched(place), mounts_writable(live));
}

static int make_mount(struct live *live, struct place *place)
{
    static bool told;
    if (place->kind == ZONE_SCRATCH) {
        const int64_t cap = live->plan->limits.temporary;
        AUTO_FREE char *size = cap ? xprintf("%jd", (intmax_t)cap) : xstrdup("25%");
        AUTO_FREE char *owner = xprintf("%u", place->internal ? live->account.uid : ROOT);
        return mount_new("tmpfs", mounts_writable(live),
                         (const char *[]){"mode", place->internal ? "700" : "1777", "uid", owner,
                                          "gid", owner, "size", size, NULL});
    }
    if (place->kind == ZONE_HIDE && S_ISDIR(place->node.mode))
        return mount_new("tmpfs", MOUNT_SAFE, (const char *[]){"mode", "755", NULL});
    if (place->kind == ZONE_HIDE)
        return clone_mask(live);
    if (place->kind == ZONE_PRIVATE)
        return make_gated(live, place);
    int mount = mount_clone(place->fd, !is_watched(place),
                            place->kind == ZONE_READ ? MOUNT_SAFE | MOUNT_ATTR_RDONLY
                                                     : mounts_writable(live));
    /* Only the warden can tell the agent's files from the user's there. In a lasting home nobody
     * asks, and agents must be able to chmod what an earlier context left. */
    bool suits_view = place->kind == ZONE_READ || (place->kind == ZONE_WRITE &&
                                                   (live->warden || place->flags & ZONE_UNTRACKED));
    if (mount < 0 || !suits_view || place->internal || !plan_wants_view(live->plan))
        return mount;
    int refusal = view_apply(live, mount);
    place->view = refusal == 0;
    if (refusal && !TAKE(told, true))
        notify(live->connection, "%s gets ACL grants, which start slower: %s", place->path,
               refusal == -E2BIG ? "the view has no gids for your groups"
                                 : "its file system allows no idmapped mount here");
    return mount;
}

/* A copy of one mount alone shows what the mounts below it cover, which the user cannot see. */
static int hide_mounts_below(struct live *live, const struct place *place, struct strings *points)
{
    FILE *table = points->count ? NULL : setmntent("/proc/self/mounts", "re");
    for (const struct mntent *entry; table && (entry = getmntent(table));)
        strings_add(points, entry->mnt_dir);
    if (table)
        endmntent(table);
    if (!points->count)
        return fail(EIO, "cannot read /proc/self/mounts");
    ACTING_AS(live->owner.uid);
    for (size_t i = 0; i < points->count; i++) {
        const char *path = points->item[i], *below = path_below(place->path, path);
        if (!below || !*below || place_at(live, path) != place)
            continue;
        int fd = path_open(place->fd, below, O_PATH);
        if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP || fd == -EACCES)
            continue;
        if (fd < 0)
            return fail(fd, "cannot hide the mount at %s: %m", path);
        struct node *node = &place_add(live, ZONE_HIDE, path, fd)->node;
        node->mode = node->mode ? node->mode : S_IFDIR; /* FUSE tells root nothing. */
    }
    return 0;
}

int mounts_renew(struct live *live)
{
    CLEANUP(strings_free) struct strings points = {0};
    for (size_t i = 0; i < live->place_count; i++) {
        struct place *place = live->places[i];
        const struct place *around = place_around(live, place->path);
        place->fresh |= around && around->fresh;
        if (!place->fresh)
            continue;
        place->flags |= around ? around->flags & (ZONE_SENSITIVE | ZONE_WATCHED) : 0;
        close_at(&place->mount);
        place->view = false;
        place->mount = make_mount(live, place);
        if (place->mount < 0)
            return fail(place->mount, "cannot mount %s: %m", place->path);
        if (place->gated || is_watched(place))
            TRY(hide_mounts_below(live, place, &points));
        const enum gate gate = place->flags & ZONE_SENSITIVE ? GATE_SENSITIVE : GATE_WATCHED;
        int result = is_watched(place) ? gate_add(live, gate, place->mount) : 0;
        if (result == -EMFILE)
            return fail(result,
                        "cannot watch %s for reads of sensitive files (end another context, "
                        "or raise the sysctl fs.fanotify.max_user_groups)",
                        place->path);
        if (result < 0)
            return fail(result, "cannot watch %s for reads of sensitive files: fanotify: %m",
                        place->path);
    }
    return 0;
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
    AUTO_BUF struct buf groups = {0};
    buf_printf(&groups, "%s:*:%u:\n", account->name, account->uid);
    for (size_t i = 0; i < live->view_group_count; i++)
        buf_printf(&groups, "view-%u:*:%u:\n", view_real_group(live, live->view_groups[i]),
                   live->view_groups[i]);
    TRY(add_internal(live, ZONE_HIDE, STATE_DIR, STATE_DIR));
    TRY(add_internal(live, ZONE_READ, ACCOUNTS_DIR, ACCOUNTS_DIR));
    TRY(add_internal(live, ZONE_READ, top, top));
    /* Only a direct session needs the home on disk. */
    TRY(add_internal(live, live->plan->detached ? ZONE_WRITE : ZONE_SCRATCH, home, home));

    TRY(add_database(live, "/etc/passwd", user));
    return add_database(live, "/etc/group", groups.data);
}

int mounts_prepare(struct live *live)
{
    /* The one call that older kernels lack; with no attribute to set, it does nothing. */
    int refusal = mount_set(AT_FDCWD, false, 0, 0);
    if (refusal < 0)
        return fail(refusal == -ENOSYS ? ENOSYS : EPERM, "mounts are refused");
    TRY(add_own_places(live));
    return mounts_renew(live) < 0 ? fail(EIO, "%s", failure()) : 0;
}
