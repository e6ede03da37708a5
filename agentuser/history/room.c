#include "history/room.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/walk.h"
#include "history/choose.h"
#include "history/shared.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/quota.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_quotactl_fd
#define SYS_quotactl_fd 443
#endif
#define PLENTY (INT64_MAX / 4)

enum resource { BYTES, INODES, RESOURCES };
enum { STORE = 0 };        /* its index among the disks */
enum { POOLED_LINKS = 2 }; /* of a version that no other store has */
/* A journal line without its path and xattrs; and a name in a directory. */
enum { LINE_BYTES = 170, NAME_BYTES = 40, SPARE_BLOCKS = 2 };

struct disk {
    const char *path;
    dev_t device;
    int64_t block, room[RESOURCES];
};

/* What a due change takes. Sizes are in bytes, of whole blocks. */
struct cost {
    struct change *change;
    size_t disk;
    int64_t present, want, line;
    bool far;        /* what goes to the store is copied */
    bool rewrites;   /* its bytes, in place */
    bool moves_back; /* the wanted file is in the store, and needs no copy */
    bool can_shed;   /* it is copied back, and its blob can go then */
    bool expendable;
};

struct budget {
    struct review *review;
    int store;
    struct disk *disks;
    size_t disk_count;
    struct cost *costs;
    size_t count;
};

static void lower(int64_t *value, int64_t limit)
{
    if (limit < *value)
        *value = limit;
}

/* A soft limit binds once its time of grace is over. */
static int64_t quota_limit(uint64_t hard, uint64_t soft, uint64_t grace_ends, int64_t unit)
{
    const bool soft_binds = soft && grace_ends && (int64_t)grace_ends <= time_now() / NANOSECONDS;
    const uint64_t limit = soft_binds ? soft : hard;
    return limit && limit < (uint64_t)(PLENTY / unit) ? (int64_t)limit * unit : PLENTY;
}

/* A user can be over the limit, since the agent's files were handed back. */
static void heed_quota(int fd, unsigned type, unsigned id, struct disk *disk)
{
    enum { QUOTA_BLOCK = 1024 };
    struct dqblk quota = {0};
    if (syscall(SYS_quotactl_fd, fd, QCMD((unsigned)Q_GETQUOTA, type), id, &quota) < 0)
        return;
    lower(&disk->room[BYTES],
          quota_limit(quota.dqb_bhardlimit, quota.dqb_bsoftlimit, quota.dqb_btime, QUOTA_BLOCK) -
              (int64_t)quota.dqb_curspace);
    lower(&disk->room[INODES],
          quota_limit(quota.dqb_ihardlimit, quota.dqb_isoftlimit, quota.dqb_itime, 1) -
              (int64_t)quota.dqb_curinodes);
}

static size_t find_disk(struct budget *budget, int fd, const char *path)
{
    struct stat status = {0};
    struct statvfs system;
    fstat(fd, &status);
    for (size_t i = 0; i < budget->disk_count; i++)
        if (budget->disks[i].device == status.st_dev)
            return i;
    struct disk *disk = PUSH(budget->disks, budget->disk_count);
    *disk = (struct disk){path, status.st_dev, 4096, {PLENTY, PLENTY}};
    /* A file system that has no limit, or does not tell it, gives a total of 0. */
    if (fstatvfs(fd, &system) == 0 && system.f_frsize) {
        disk->block = (int64_t)system.f_frsize;
        if (system.f_blocks && system.f_bavail < PLENTY / system.f_frsize)
            disk->room[BYTES] = (int64_t)(system.f_bavail * system.f_frsize);
        if (system.f_files && system.f_favail < PLENTY)
            disk->room[INODES] = (int64_t)system.f_favail;
    }
    heed_quota(fd, USRQUOTA, geteuid(), disk);
    heed_quota(fd, GRPQUOTA, getegid(), disk);
    return budget->disk_count - 1;
}

/* By the nearest directory above it that exists. */
static void locate(struct budget *budget, struct cost *cost)
{
    for (const struct change *at = cost->change; at; at = at->parent) {
        struct dir_entry place;
        if (cursor_seek(&budget->review->cursor, at->track->path, &place) == 0) {
            cost->disk = find_disk(budget, place.dirfd, at->track->path);
            cost->far = saved_versions_is_far(&(struct saved_versions){.fd = budget->store}, place);
            return;
        }
    }
}

static int64_t in_blocks(int64_t size, const struct disk *disk)
{
    lower(&size, PLENTY >> 20);
    return size > 0 ? (size + disk->block - 1) / disk->block * disk->block : 0;
}

/* Takes the worst for granted, and asks the kernel nothing about any one file. */
static void list_costs(struct budget *budget)
{
    const struct review *review = budget->review;
    for (size_t i = 0; i < review->count; i++) {
        struct change *change = &review->changes[i];
        if (!change_is_due(change))
            continue;
        const struct node *present = &change->present->node, *want = &change->want->node;
        struct cost *cost = PUSH(budget->costs, budget->count);
        if (budget->count > 1 && change->parent && cost[-1].change->parent == change->parent) {
            *cost = cost[-1];
            cost->change = change;
        } else {
            *cost = (struct cost){.change = change};
            locate(budget, cost);
        }
        const struct disk *disk = &budget->disks[cost->disk];
        cost->present = S_ISREG(present->mode) ? in_blocks(present->size, disk) : 0;
        cost->want = in_blocks(want->size, disk);
        cost->rewrites = S_ISREG(want->mode) && change_is_in_place(change) &&
                         !same_content(change->present, change->want);
        cost->line = LINE_BYTES + 2 * (int64_t)(present->extra_size + want->extra_size);
        for (const char *at = change->track->path; *at; at++)
            cost->line += *at <= ' ' || *at > '~' || *at == '%' ? 3 : 1;
    }
}

static bool is_leaf(const struct review *review, const struct change *change)
{
    return change + 1 == review->changes + review->count || change[1].parent != change;
}

/* Whether what is at the path is the agent's work alone, and no other path needs it. */
static bool is_expendable(const struct review *review, const struct cost *cost)
{
    const struct change *change = cost->change;
    const struct version *present = change->present;
    const bool skips_users_version = change->want != track_base(change->track);
    if (review->history->scope.redo || !present->node.mode || !present->inode || change->hidden ||
        change->changed_since || change->precious || change->from || skips_users_version ||
        change_is_doubtful(review, change))
        return false;
    if (S_ISDIR(present->node.mode) ? !is_leaf(review, change) : present->node.links > 1)
        return false;
    if (change_is_in_place(change))
        return cost->rewrites && cost->present;
    return !present->inode->base && (cost->present || room_is_unnoted(change));
}

static int64_t taken_by(struct dir_entry place, int64_t otherwise)
{
    struct stat status;
    return fstatat(place.dirfd, place.name, &status, AT_SYMLINK_NOFOLLOW) == 0
               ? status.st_blocks * S_BLKSIZE
               : otherwise;
}

static void refine(const struct budget *budget, struct cost *cost)
{
    struct review *review = budget->review;
    const struct change *change = cost->change;
    struct dir_entry place;
    struct blob blob;
    if (change->present->node.mode &&
        cursor_seek(&review->cursor, change->track->path, &place) == 0)
        cost->present = taken_by(place, cost->present);
    if (S_ISREG(change->want->node.mode) &&
        saved_versions_find(&review->versions, change->want, &blob)) {
        lower(&cost->want, taken_by(BLOB_ENTRY(&review->versions, &blob), cost->want));
        cost->moves_back = !cost->far && blob.original && blob.node.links <= POOLED_LINKS;
        cost->can_shed = (cost->rewrites || (!cost->moves_back && !change_is_in_place(change))) &&
                         blob.node.links <= POOLED_LINKS && change->want->node.links == 1 &&
                         cost->want;
    } else {
        cost->moves_back = !cost->far && change->to && S_ISREG(change->want->node.mode);
    }
    cost->expendable = is_expendable(review, cost);
}

/* Follows one resource of one disk through a revert. */
struct gauge {
    size_t disk;
    enum resource resource;
    int64_t used, peak;
};

static void use(struct gauge *gauge, size_t disk, int64_t bytes, int inodes)
{
    const int64_t amount = gauge->resource == BYTES ? bytes : inodes;
    if (disk != gauge->disk)
        return;
    gauge->used += amount;
    if (amount > 0 && gauge->used > gauge->peak)
        gauge->peak = gauge->used;
}

static void use_at_first(struct gauge *gauge, const struct cost *cost)
{
    if (cost->change->given_up)
        use(gauge, cost->disk, -cost->present, cost->rewrites ? 0 : -1);
}

static void use_lines(struct gauge *gauge, const struct cost *cost)
{
    const struct change *change = cost->change;
    const bool there = change->present->node.mode, wanted = change->want->node.mode;
    if (change->given_up && room_is_unnoted(change))
        return;
    /* Each step has a line before and after; the last of a removal is short. */
    int lines = 2 * there + 2 * wanted + (there && wanted) + (change->given_up && wanted) * 3;
    if (S_ISDIR(change->want->node.mode) || S_ISDIR(change->present->node.mode))
        lines += 2;
    use(gauge, STORE, lines * cost->line + (there ? cost->line - LINE_BYTES / 2 + NAME_BYTES : 0),
        0);
}

static void use_for_journal(struct gauge *gauge, const struct cost *cost)
{
    if (!cost->change->sheds)
        use_lines(gauge, cost);
}

static void use_to_shed(struct gauge *gauge, const struct cost *cost)
{
    if (!cost->change->sheds)
        return;
    use_lines(gauge, cost);
    use(gauge, STORE, -cost->want, -1);
}

static void use_to_clear(struct gauge *gauge, const struct cost *cost)
{
    const struct node *present = &cost->change->present->node;
    if (!present->mode || cost->change->given_up || change_is_in_place(cost->change))
        return;
    const bool regular = S_ISREG(present->mode), shared = regular && present->links > 1;
    if (regular && (cost->far || shared))
        use(gauge, STORE, cost->present, 1);
    if (!regular || (cost->far && !shared))
        use(gauge, cost->disk, -cost->present, -1);
}

static void use_to_rewrite(struct gauge *gauge, const struct cost *cost)
{
    const int64_t present = cost->change->given_up ? 0 : cost->present;
    if (!cost->rewrites)
        return;
    use(gauge, STORE, present, 1);
    use(gauge, cost->disk, cost->want - present, 0);
    use_to_shed(gauge, cost);
}

static void use_to_create(struct gauge *gauge, const struct cost *cost)
{
    if (!cost->change->want->node.mode || change_is_in_place(cost->change) || cost->moves_back)
        return;
    use(gauge, cost->disk, cost->want, 1);
    use_to_shed(gauge, cost);
}

/* How much more the revert needs than there is, in the order of history/apply.c; or 0. */
static int64_t shortage(const struct budget *budget, size_t index, enum resource resource)
{
    static void (*const phases[])(struct gauge *, const struct cost *) = {
        use_at_first, use_for_journal, use_to_clear, use_to_rewrite, use_to_create};
    const struct disk *disk = &budget->disks[index];
    struct gauge gauge = {index, resource, 0, -PLENTY};
    for (size_t phase = 0; phase < COUNT(phases); phase++) {
        if (phases[phase] == use_for_journal)
            use(&gauge, STORE, SPARE_BLOCKS * disk->block, budget->review->versions.fd < 0);
        for (size_t i = 0; i < budget->count; i++)
            phases[phase](&gauge, &budget->costs[i]);
    }
    return gauge.peak > disk->room[resource] ? gauge.peak - disk->room[resource] : 0;
}

static bool fits(const struct budget *budget)
{
    for (size_t i = 0; i < budget->disk_count; i++)
        if (shortage(budget, i, BYTES) || shortage(budget, i, INODES))
            return false;
    return true;
}

static int largest_first(const void *a, const void *b)
{
    const struct cost *one = *(struct cost *const *)a, *other = *(struct cost *const *)b;
    if (one->present != other->present)
        return one->present > other->present ? -1 : 1;
    return (one > other) - (one < other);
}

static int smallest_first(const void *a, const void *b)
{
    return largest_first(b, a);
}

static void mark_first(struct cost **order, size_t count, size_t marked)
{
    for (size_t i = 0; i < count; i++)
        order[i]->change->given_up = i < marked;
}

/* Gives up as few files as will do, and returns what is still lacking. */
static int64_t relieve(struct budget *budget, size_t disk, enum resource resource)
{
    AUTO_FREE struct cost **order = xcalloc(budget->count, sizeof(struct cost *));
    size_t count = 0, low = 0;
    for (struct cost *cost = budget->costs; cost < budget->costs + budget->count; cost++)
        if (cost->expendable && !cost->change->given_up && (disk == STORE || cost->disk == disk) &&
            (resource == BYTES || !cost->rewrites))
            order[count++] = cost;
    qsort(order, count, sizeof(struct cost *), resource == BYTES ? largest_first : smallest_first);
    for (size_t high = count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        mark_first(order, count, middle);
        if (shortage(budget, disk, resource))
            low = middle + 1;
        else
            high = middle;
    }
    mark_first(order, count, low);
    return shortage(budget, disk, resource);
}

/* Counts the copies as room, and says whether there are any. */
static bool count_left(struct budget *budget)
{
    int fd = openat(budget->store, LEFT_NAME, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *list = fd < 0 ? NULL : fdopendir(fd);
    bool any = false;
    if (!list) {
        close_at(&fd);
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(list));) {
        struct stat status;
        if (fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(status.st_mode) || status.st_nlink > POOLED_LINKS)
            continue;
        budget->disks[STORE].room[BYTES] += status.st_blocks * S_BLKSIZE;
        budget->disks[STORE].room[INODES]++;
        any = true;
    }
    closedir(list);
    return any;
}

static bool store_is_short(const struct budget *budget)
{
    return shortage(budget, STORE, BYTES) || shortage(budget, STORE, INODES);
}

/* The copy may be all that remains of a file of the user's that the agent renamed. */
static bool needs_left(const struct review *review)
{
    for (size_t i = 0; i < review->count; i++)
        if (review->changes[i].copied)
            return true;
    return false;
}

static void make_fit(struct budget *budget, struct room *room)
{
    for (size_t i = 0; i < budget->count; i++)
        refine(budget, &budget->costs[i]);
    if (store_is_short(budget) && !needs_left(budget->review))
        room->drops_left = count_left(budget);
    /* This loses nothing, but waits for the disk again and again. */
    for (size_t i = 0, count = store_is_short(budget) ? budget->count : 0; i < count; i++)
        budget->costs[i].change->sheds = budget->costs[i].can_shed;
    /* The store's last, as what the other disks give up need not be copied there. */
    for (size_t disk = budget->disk_count; disk-- > 0 && !room->full;) {
        room->lacks_bytes = relieve(budget, disk, BYTES);
        room->lacks_inodes = relieve(budget, disk, INODES);
        if (room->lacks_bytes || room->lacks_inodes)
            room->full = budget->disks[disk].path;
    }
    for (const struct cost *cost = budget->costs; cost < budget->costs + budget->count; cost++) {
        if (room->full) /* it would be in vain */
            cost->change->given_up = false;
        room->count += cost->change->given_up;
        room->bytes += cost->change->given_up ? cost->present : 0;
    }
}

void room_plan(struct review *review, struct room *ret)
{
    const char *path = review->history->context->store;
    AUTO_CLOSE int store = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct budget budget = {.review = review, .store = store};
    *ret = (struct room){0};
    if (store < 0)
        return;
    find_disk(&budget, store, path);
    list_costs(&budget);
    if (budget.count && !fits(&budget))
        make_fit(&budget, ret);
    free(budget.costs);
    free(budget.disks);
}

void room_drop_left(const char *store)
{
    AUTO_CLOSE int fd = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        remove_tree(fd, LEFT_NAME);
    shared_prune(store);
}

int room_shed(struct review *review, const struct change *change, int64_t *synced)
{
    const struct saved_versions *versions = &review->versions;
    struct dir_entry place;
    struct node node;
    struct blob blob;
    if (!saved_versions_find(versions, change->want, &blob))
        return 0;
    TRY(cursor_seek(&review->cursor, change->track->path, &place));
    TRY(node_stat(place.dirfd, "", &node));
    if (node.device != *synced) {
        AUTO_CLOSE int directory = reopen(place.dirfd, O_RDONLY);
        TRY(directory < 0 ? directory : or_errno(syncfs(directory)));
        *synced = node.device;
    }
    if (blob.node.links > 1)
        shared_leave(versions->store, BLOB_ENTRY(versions, &blob),
                     sums_of_blob(&versions->index->sums, blob.number));
    return or_errno(unlinkat(versions->fd, blob.name, 0));
}

bool room_is_unnoted(const struct change *change)
{
    const struct node *present = &change->present->node;
    return !change->want->node.mode && (!S_ISREG(present->mode) || !present->size);
}

/* The directory keeps its time, or the revert would take that for the user's doing. */
static int remove_unnoticed(struct dir_entry place, const struct node *node)
{
    struct node directory;
    TRY(node_stat(place.dirfd, "", &directory));
    TRY(or_errno(unlinkat(place.dirfd, place.name, S_ISDIR(node->mode) ? AT_REMOVEDIR : 0)));
    dir_entry_set_times((struct dir_entry){place.dirfd, "."}, &directory);
    return 0;
}

int room_give_up(struct review *review, const struct change *change)
{
    const struct node *present = &change->present->node;
    struct dir_entry place;
    struct blob blob;
    struct node node;
    if (S_ISREG(change->want->node.mode) && !change->to &&
        !saved_versions_find(&review->versions, change->want, &blob))
        return -ENODATA;
    TRY(cursor_seek(&review->cursor, change->track->path, &place));
    if (room_is_unnoted(change))
        return remove_unnoticed(place, present);
    /* Emptied too, since a frozen agent that has it open would hold on to its blocks. */
    AUTO_CLOSE int fd = dir_entry_open(place, O_WRONLY);
    TRY(node_stat(fd < 0 ? place.dirfd : fd, fd < 0 ? place.name : "", &node));
    if (!same_inode(&node, present) || !same_stamp(&node, present) || node.links > 1)
        return -ESTALE;
    const bool removed = !change_is_in_place(change) && remove_unnoticed(place, present) == 0;
    const int emptied = fd < 0 ? fd : or_errno(ftruncate(fd, 0));
    return removed ? 0 : emptied;
}
