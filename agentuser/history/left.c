#include "history/left.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "history/gitdir.h"
#include "history/shared.h"
#include "history/version.h"

#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    LARGEST_TEXT = 16 << 20,
    LARGEST_BINARY = 1 << 20,
    LARGEST_OF_GIT = 256 << 20,
    MOST_ROOM = 1 << 30,
    LEAST_FREE = 64 << 20,
    HEAD_SIZE = 8000,
};

/* Nobody edits what tools put here, and there is much of it. */
static const char *const bulk[] = {"/node_modules/", "/site-packages/",  "/__pycache__/",
                                   "/target/debug/", "/target/release/", "/.git/objects/",
                                   "/.git/lfs/"};

bool is_compiled(const char *head)
{
    static const char *const signs[] = {"\177ELF",          "!<arch>", "!<thin>", "BC\xc0\xde",
                                        "\xca\xfe\xba\xbe", "gpch",    "CPCH"};
    for (size_t i = 0; i < COUNT(signs); i++)
        if (strncmp(head, signs[i], strlen(signs[i])) == 0)
            return true;
    return false;
}

static bool is_worth_keeping(const char *path, const char *head, int64_t size)
{
    if (gitdir_may_be_state(path))
        return size <= LARGEST_OF_GIT;
    for (size_t i = 0; i < COUNT(bulk); i++)
        if (strstr(path, bulk[i]))
            return false;
    const bool binary = memchr(head, '\0', size < HEAD_SIZE ? (size_t)size : HEAD_SIZE);
    return !is_compiled(head) && size <= (binary ? LARGEST_BINARY : LARGEST_TEXT);
}

static uint64_t digest_key(struct digest digest)
{
    return hash_bytes(0, &digest, sizeof digest);
}

void left_recall(struct left *left, const struct sum *sum)
{
    if ((sum->kind != SUM_LEFT && sum->kind != SUM_BESIDE) || sum->place == NOT_KEPT ||
        sum->node.size < 0 || sum->node.size > MOST_ROOM)
        return;
    int64_t *place = map_get(&left->places, digest_key(sum->digest));
    if (!place || *place == NOT_KEPT)
        left->room += sum->node.size;
    *(int64_t *)map_put(&left->places, digest_key(sum->digest)) = sum->place;
}

static int create(const struct left *left, const char *path, int flags)
{
    flags |= O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
    const int fd = open(path, flags, 0600);
    AUTO_FREE char *directory = fd < 0 ? path_join(left->store, LEFT_NAME) : NULL;
    return fd < 0 && mkdir(directory, 0700) == 0 ? open(path, flags, 0600) : fd;
}

static int pack_of(struct left *left)
{
    if (left->pack < 0) {
        AUTO_FREE char *path = path_join(left->store, PACK_NAME);
        left->pack = create(left, path, O_APPEND);
    }
    return left->pack;
}

static int64_t put_in_pack(struct left *left)
{
    if (!left->unpacked.size)
        left->packed = lseek(pack_of(left), 0, SEEK_END);
    if (left->packed < 0)
        return NOT_KEPT;
    buf_add(&left->unpacked, left->bytes.data, left->bytes.size);
    return left->packed + (int64_t)(left->unpacked.size - left->bytes.size);
}

/* If this fails, the sums name bytes that are not there. Readers check them against the digest. */
void left_flush(struct left *left)
{
    (void)write_all(left->pack, left->unpacked.data, left->unpacked.size);
    buf_cut(&left->unpacked, 0);
}

static char *path_apart(const struct left *left, struct digest digest)
{
    return xprintf("%s/" LEFT_NAME "/%s", left->store, digest_name(digest).text);
}

static int64_t put_apart(const struct left *left, int from, const struct sum *sum)
{
    struct statvfs disk;
    if (statvfs(left->store, &disk) < 0 ||
        disk.f_bavail * disk.f_frsize < (uint64_t)sum->node.size + LEAST_FREE)
        return NOT_KEPT;
    AUTO_FREE char *path = path_apart(left, sum->digest);
    const struct dir_entry place = {AT_FDCWD, path};
    unlink(path); /* A writer that was killed may have left a part. */
    AUTO_CLOSE int to = create(left, path, O_EXCL);
    if (to < 0 || copy_content(from, to) < 0) {
        unlink(path);
        return NOT_KEPT;
    }
    close_at(&to);
    AUTO_CLOSE int copy = dir_entry_open(place, O_RDONLY);
    shared_join(left->store, place, copy, sum->digest);
    return KEPT_APART;
}

/* So that a log which grows line by line is kept once. */
static void drop_passing(struct left *left, const char *path)
{
    struct sum *old = map_get(&left->passing, hash_text(path));
    int64_t *place = old ? map_get(&left->places, digest_key(old->digest)) : NULL;
    if (!place || *place != KEPT_APART || map_get(&left->passing, digest_key(old->digest)))
        return;
    AUTO_FREE char *name = path_apart(left, old->digest);
    shared_leave(left->store, (struct dir_entry){AT_FDCWD, name}, old->digest);
    unlink(name);
    *place = NOT_KEPT;
    left->room -= old->node.size;
    *old = (struct sum){0};
}

/* A keep, or a revert that needs room, may have dropped what the sums say is kept. */
static bool is_still_at(struct left *left, int64_t place, const struct sum *sum)
{
    char bytes[SHARED_ABOVE];
    const size_t size = left->bytes.size;
    if (place == KEPT_APART) {
        AUTO_FREE char *path = path_apart(left, sum->digest);
        return access(path, F_OK) == 0;
    }
    if (left->unpacked.size && place >= left->packed)
        left_flush(left);
    return place != NOT_KEPT && size <= sizeof bytes &&
           pread(pack_of(left), bytes, size, place) == (ssize_t)size &&
           memcmp(bytes, left->bytes.data, size) == 0;
}

static void keep(struct left *left, int fd, const char *path, struct sum *sum)
{
    const int64_t *known = map_get(&left->places, digest_key(sum->digest));
    if (known && is_still_at(left, *known, sum)) {
        sum->place = *known;
        if (sum->place == KEPT_APART)
            map_put(&left->passing, digest_key(sum->digest)); /* Two need it, so it stays. */
        return;
    }
    drop_passing(left, path);
    if (sum->node.size > MOST_ROOM - left->room)
        return;
    sum->place = sum->node.size > SHARED_ABOVE ? put_apart(left, fd, sum) : put_in_pack(left);
    left_recall(left, sum);
    if (sum->place == KEPT_APART && sum->kind == SUM_LEFT)
        *(struct sum *)map_put(&left->passing, hash_text(path)) = *sum;
}

int left_take(struct left *left, int fd, const char *path, struct sum *sum)
{
    const int64_t size = sum->node.size;
    const size_t head = size < HEAD_SIZE ? (size_t)size : HEAD_SIZE;
    struct node after;
    buf_cut(&left->bytes, 0);
    if (size < 0 || pread(fd, buf_reserve(&left->bytes, head), head, 0) != (ssize_t)head)
        return -ESTALE;
    buf_cut(&left->bytes, head);
    if (size < HEAD_SIZE)
        sum->digest = digest_bytes(left->bytes.data, head);
    else
        TRY(digest_file(fd, size, &sum->digest));
    TRY(node_stat(fd, "", &after));
    if (!same_stamp(&after, &sum->node))
        return -ESTALE;
    sum->place = NOT_KEPT;
    if (is_worth_keeping(path, left->bytes.data, size))
        keep(left, fd, path, sum);
    return 0;
}

void left_hold(struct left *left, const char *path)
{
    struct sum *passing = path ? map_get(&left->passing, hash_text(path)) : NULL;
    if (passing)
        *passing = (struct sum){0};
    if (!path)
        map_clear(&left->passing);
}

void left_rest(struct left *left)
{
    left_flush(left);
    close_at(&left->pack);
    buf_free(&left->unpacked);
    buf_free(&left->bytes);
}

void left_free(struct left *left)
{
    left_rest(left);
    map_clear(&left->places);
    map_clear(&left->passing);
}
