#include "history/shared.h"

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/walk.h"
#include "format/journal.h"
#include "history/version.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int open_pool(const char *store, bool make)
{
    AUTO_FREE char *stores = path_parent(store), *path = path_join(stores, "pool");
    if (make)
        mkdir(path, 0700);
    return open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* A removed file is saved as itself, and a program may still be writing to it. */
static bool holds_still(int fd)
{
    struct node node;
    return node_stat(fd, "", &node) == 0 && node.links == 1 && node.uid == geteuid() &&
           node.size > SHARED_ABOVE && probe_writers(fd) == 0;
}

void shared_join(const char *store, struct dir_entry file, int fd, struct digest digest)
{
    const struct digest_name name = digest_name(digest);
    AUTO_CLOSE int pool = holds_still(fd) ? open_pool(store, true) : -1;
    if (pool < 0 || linkat(file.dirfd, file.name, pool, name.text, 0) == 0 || errno != EEXIST)
        return;
    AUTO_CLOSE int other = dir_entry_open((struct dir_entry){pool, name.text}, O_RDONLY);
    /* The bytes decide, since the pool's may be damaged and an agent can aim at a digest. */
    if (other < 0 || !contents_match(fd, other)) {
        unlinkat(pool, name.text, 0);
        (void)!linkat(file.dirfd, file.name, pool, name.text, 0);
        return;
    }
    AUTO_FREE char *draft = xprintf("%s.shared", file.name);
    if (fdatasync(other) == 0 &&
        linkat(AT_FDCWD, FD_NAME(other), file.dirfd, draft, AT_SYMLINK_FOLLOW) == 0)
        renameat(file.dirfd, draft, file.dirfd, file.name);
    unlinkat(file.dirfd, draft, 0);
}

bool shared_leave(const char *store, struct dir_entry file, struct digest digest)
{
    const struct digest_name name = digest_name(digest);
    AUTO_CLOSE int pool = open_pool(store, false);
    struct node ours, pooled;
    if (node_stat(file.dirfd, file.name, &ours) == 0 && ours.links == 2 && pool >= 0 &&
        node_stat(pool, name.text, &pooled) == 0 && same_inode(&ours, &pooled))
        unlinkat(pool, name.text, 0);
    return node_stat(file.dirfd, file.name, &ours) == 0 && ours.links == 1;
}

static int drop_if_alone(const struct walk_entry *entry, void *data)
{
    struct node node;
    (void)data;
    if (node_stat(entry->dirfd, entry->name, &node) == 0 && node.links == 1)
        unlinkat(entry->dirfd, entry->name, 0);
    return 0;
}

void shared_prune(const char *store)
{
    AUTO_CLOSE int pool = open_pool(store, false);
    if (pool >= 0)
        (void)walk_tree(pool, "pool", &(struct walk){.visit = drop_if_alone});
}

struct usage_count {
    int64_t bytes;
    struct map counted;
};

static int add_room(const struct walk_entry *entry, void *data)
{
    struct usage_count *room = data;
    struct stat status;
    if (strstr(entry->name, LINK_SUFFIX) ||
        fstatat(entry->dirfd, entry->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    bool *counted = status.st_nlink == 1
                        ? &(bool){false}
                        : map_put(&room->counted, hash_bytes(0, &status.st_ino, sizeof(ino_t)));
    if (!TAKE(*counted, true))
        room->bytes += status.st_blocks * S_BLKSIZE;
    return S_ISDIR(status.st_mode) ? WALK_ENTER : 0;
}

int64_t shared_room(const char *store)
{
    struct usage_count room = {.counted = MAP_OF(bool)};
    AUTO_CLOSE int fd = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        (void)walk_tree(fd, store, &(struct walk){.visit = add_room, .data = &room});
    map_clear(&room.counted);
    return room.bytes;
}
