#include "history/sums.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define SUMS_FORMAT "agentuser-sums"

static const char *const keys[SUM_KINDS] = {"saved", "seen", "left", "beside", "read"};

int sums_open(const char *store)
{
    AUTO_FREE char *path = path_join(store, SUMS_NAME);
    return or_errno(open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
}

void sums_add(struct buf *out, const struct sum *sum)
{
    const struct node *node = &sum->node;
    record_add(out, keys[sum->kind], "lllllllls", sum->number, sum->digest.high, sum->digest.low,
               sum->place, node->inode, node->birth, node->size, node->mtime, sum->path);
    record_seal(out);
}

int sums_write(int fd, const struct buf *records)
{
    AUTO_BUF struct buf text = {0};
    const off_t size = lseek(fd, 0, SEEK_END);
    char last = '\n';
    if (size == 0) {
        record_add(&text, SUMS_FORMAT, "i", SUMS_VERSION);
        record_seal(&text);
    } else if (pread(fd, &last, 1, size - 1) == 1 && last != '\n') {
        buf_text(&text, "\n"); /* so that a torn line spoils no other */
    }
    buf_add(&text, records->data, records->size);
    return write_all(fd, text.data, text.size);
}

static int parse_line(char *line, size_t size, struct sum *ret)
{
    struct record record;
    int version;
    TRY(record_parse(line, size, true, &record));
    if (record_is(&record, SUMS_FORMAT) && record_get(&record, 0, "i", &version) == 0 &&
        version > SUMS_VERSION)
        return -EPROTONOSUPPORT;
    *ret = (struct sum){0};
    while (ret->kind < SUM_KINDS && !record_is(&record, keys[ret->kind]))
        ret->kind++;
    if (ret->kind == SUM_KINDS)
        return -EBADMSG;
    struct node *node = &ret->node;
    return record_get(&record, 0, "lllllllls", &ret->number, &ret->digest.high, &ret->digest.low,
                      &ret->place, &node->inode, &node->birth, &node->size, &node->mtime,
                      &ret->path);
}

int sums_scan(const char *store, int64_t *offset, void (*take)(const struct sum *sum, void *data),
              void *data)
{
    AUTO_FREE char *path = path_join(store, SUMS_NAME), *line = NULL;
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file || fseeko(file, *offset, SEEK_SET) < 0)
        return errno == ENOENT ? 0 : fail(errno, "cannot read %s: %m", path);
    size_t capacity = 0;
    for (ssize_t got; (got = getline(&line, &capacity, file)) > 0 && line[got - 1] == '\n';) {
        struct sum sum;
        const int result = parse_line(line, (size_t)got - 1, &sum);
        if (result == -EPROTONOSUPPORT)
            return fail(result, "cannot read %s: a later release wrote it (upgrade agentuser)",
                        path);
        if (result == 0)
            take(&sum, data);
        *offset += got;
    }
    return ferror(file) ? fail(errno, "cannot read %s: %m", path) : 0;
}

static uint64_t number_key(int64_t number, int64_t inode)
{
    const int64_t parts[] = {number, inode};
    return hash_bytes(0, parts, sizeof parts);
}

static uint64_t stamp_key(const struct node *node)
{
    const int64_t parts[] = {node->inode, node->birth, node->size, node->mtime};
    return hash_bytes(0, parts, sizeof parts);
}

/* A program can set a file's time back, and then that time tells nothing. */
static void put_stamp(struct sums *sums, const struct node *node, struct digest digest)
{
    const size_t known = sums->stamps.count;
    struct digest *slot = map_put(&sums->stamps, stamp_key(node));
    *slot =
        sums->stamps.count > known || digest_equals(*slot, digest) ? digest : (struct digest){0};
}

/* The first word holds: a blob may have been damaged before it was read again. */
static void put_first(struct map *map, uint64_t key, struct digest digest)
{
    struct digest *slot = map_put(map, key);
    if (!digest_is_known(*slot))
        *slot = digest;
}

static void take_sum(const struct sum *sum, void *data)
{
    struct sums *sums = data;
    if (sum->kind == SUM_SAVED)
        put_first(&sums->blobs, number_key(sum->number, 0), sum->digest);
    if (sum->kind == SUM_SAVED || sum->kind == SUM_SEEN)
        put_stamp(sums, &sum->node, sum->digest);
    if (sum->kind == SUM_LEFT)
        put_first(&sums->entries, number_key(sum->number, sum->node.inode), sum->digest);
    if ((sum->kind == SUM_LEFT || sum->kind == SUM_BESIDE) && sum->place != NOT_KEPT)
        *(int64_t *)map_put(&sums->places, hash_bytes(0, &sum->digest, sizeof sum->digest)) =
            sum->place;
    if (sum->kind == SUM_BESIDE) {
        struct sum *copy = PUSH(sums->besides, sums->beside_count);
        *copy = *sum;
        copy->path = xstrdup(sum->path);
    }
}

int sums_load(const char *store, struct sums *ret)
{
    *ret = (struct sums){.blobs = MAP_OF(struct digest),
                         .stamps = MAP_OF(struct digest),
                         .entries = MAP_OF(struct digest),
                         .places = MAP_OF(int64_t)};
    return sums_scan(store, &(int64_t){0}, take_sum, ret);
}

void sums_free(struct sums *sums)
{
    map_clear(&sums->blobs);
    map_clear(&sums->stamps);
    map_clear(&sums->entries);
    map_clear(&sums->places);
    while (sums->beside_count > 0)
        free((char *)sums->besides[--sums->beside_count].path);
    free_at(&sums->besides);
}

void sums_learn(struct sums *sums, const char *store, const struct node *node, struct digest digest)
{
    AUTO_BUF struct buf record = {0};
    AUTO_CLOSE int fd = sums_open(store);
    put_stamp(sums, node, digest);
    sums_add(&record, &(struct sum){SUM_SEEN, .digest = digest, .place = NOT_KEPT, .node = *node});
    if (fd >= 0)
        (void)sums_write(fd, &record); /* Without it, the file is read again. */
}

static struct digest look_up(const struct map *map, uint64_t key)
{
    const struct digest *found = map_get(map, key);
    return found ? *found : (struct digest){0};
}

struct digest sums_of_blob(const struct sums *sums, int64_t blob)
{
    return look_up(&sums->blobs, number_key(blob, 0));
}

struct digest sums_of_file(const struct sums *sums, const struct node *node)
{
    return look_up(&sums->stamps, stamp_key(node));
}

struct digest sums_of_result(const struct sums *sums, const struct entry *entry)
{
    return look_up(&sums->entries, number_key(entry->time, entry->node.inode));
}

int64_t sums_place(const struct sums *sums, struct digest digest)
{
    const int64_t *place = map_get(&sums->places, hash_bytes(0, &digest, sizeof digest));
    return place ? *place : NOT_KEPT;
}

int sums_read_kept(const struct sums *sums, const char *store, struct digest digest, int64_t size,
                   struct buf *out)
{
    return sums_read_place(store, sums_place(sums, digest), digest, size, out);
}

int sums_read_place(const char *store, int64_t place, struct digest digest, int64_t size,
                    struct buf *out)
{
    if (place == NOT_KEPT || size < 0)
        return -ENODATA;
    AUTO_FREE char *path = place == KEPT_APART
                               ? xprintf("%s/" LEFT_NAME "/%s", store, digest_name(digest).text)
                               : path_join(store, PACK_NAME);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size < size)
        return -ENODATA;
    char *bytes = buf_reserve(out, (size_t)size);
    const bool sound = pread(fd, bytes, (size_t)size, place < 0 ? 0 : place) == size &&
                       digest_equals(digest_bytes(bytes, (size_t)size), digest);
    buf_cut(out, out->size + (sound ? (size_t)size : 0));
    return sound ? 0 : -ENODATA;
}
