#include "guard/waiting.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/record.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void waiting_free(struct waiting *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->item[i].path);
        snapshot_free(&list->item[i].base);
        snapshot_free(&list->item[i].mine);
    }
    free(list->item);
    *list = (struct waiting){0};
}

void waiting_add(struct waiting *list, const struct waiting_file *file)
{
    struct waiting_file copy = {xstrdup(file->path), .time = file->time, .dropped = file->dropped};
    snapshot_set(&copy.base, &file->base);
    snapshot_set(&copy.mine, &file->mine);
    *PUSH(list->item, list->count) = copy;
}

struct waiting_file *waiting_find(const struct waiting *list, const char *path)
{
    for (size_t i = 0; i < list->count; i++)
        if (!list->item[i].dropped && strcmp(list->item[i].path, path) == 0)
            return &list->item[i];
    return NULL;
}

bool waiting_has(const struct waiting *list, const char *path, const struct snapshot *mine)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->item[i].path, path) == 0 && snapshot_same(&list->item[i].mine, mine))
            return true;
    return false;
}

static bool get_snapshot(const struct record *record, size_t first, struct snapshot *ret)
{
    return record_get(record, first, "ulb", &ret->mode, &ret->mtime, &ret->bytes.data,
                      &ret->bytes.size) == 0 &&
           (!ret->mode || S_ISREG(ret->mode) || S_ISLNK(ret->mode));
}

static int by_path(const void *a, const void *b)
{
    return path_compare(((const struct waiting_file *)a)->path,
                        ((const struct waiting_file *)b)->path);
}

int waiting_load(const char *store, const char *name, struct waiting *out)
{
    AUTO_FREE char *path = path_join(store, name);
    AUTO_BUF struct buf text = {0};
    const int result = read_file(AT_FDCWD, path, SIZE_MAX / 2, &text);
    if (result < 0 || !text.size)
        return result >= 0 || result == -ENOENT ? 0 : fail(result, "cannot read %s: %m", path);
    struct record_reader reader = record_reader(&text, true);
    if (record_header(&reader, WAITING_FORMAT, 1) < 0)
        return fail(EBADMSG, "cannot read %s: %s", path, failure());
    struct record record;
    for (int got; (got = record_next(&reader, &record)) != 0;) {
        struct waiting_file file = {0};
        if (got > 0 && record_is(&record, "file") &&
            record_get(&record, 0, "sll", &file.path, &file.time, &file.dropped) == 0 &&
            path_is_clean(file.path) && get_snapshot(&record, 3, &file.base) &&
            get_snapshot(&record, 6, &file.mine))
            waiting_add(out, &file);
    }
    if (out->count)
        qsort(out->item, out->count, sizeof *out->item, by_path);
    return 0;
}

static void add_snapshot(struct buf *out, const struct snapshot *it)
{
    record_extend(out, "ulb", it->mode, it->mtime, it->bytes.size ? it->bytes.data : "",
                  it->bytes.size);
}

int waiting_save(const char *store, const char *name, const struct waiting *list)
{
    AUTO_SNAPSHOT struct snapshot text = {list->count ? S_IFREG | 0600 : 0, time_now(), {0}};
    record_add(&text.bytes, WAITING_FORMAT, "i", 1);
    record_seal(&text.bytes);
    for (const struct waiting_file *it = list->item; it < list->item + list->count; it++) {
        record_add(&text.bytes, "file", "sll", it->path, it->time, it->dropped);
        add_snapshot(&text.bytes, &it->base);
        add_snapshot(&text.bytes, &it->mine);
        record_seal(&text.bytes);
    }
    AUTO_CLOSE int at = path_open(AT_FDCWD, store, O_PATH | O_DIRECTORY);
    const int result = at < 0 ? at : snapshot_install(at, name, &text);
    return result < 0 ? fail(result, "cannot write %s/%s: %m", store, name) : 0;
}

void exposed_add(int store_fd, const char *path)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int fd = openat(store_fd, EXPOSED_NAME,
                               O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && lseek(fd, 0, SEEK_END) == 0)
        record_add(&text, "agentuser-exposed", "i", 1);
    record_add(&text, "path", "s", path);
    if (fd >= 0)
        (void)write_all(fd, text.data, text.size);
}

void exposed_load(const char *store, struct strings *out)
{
    AUTO_FREE char *name = path_join(store, EXPOSED_NAME);
    AUTO_BUF struct buf text = {0};
    (void)read_file(AT_FDCWD, name, SIZE_MAX / 2, &text);
    struct record_reader reader = record_reader(&text, false);
    struct record record;
    const char *path;
    for (int got; (got = record_next(&reader, &record)) != 0;)
        if (got > 0 && record_is(&record, "path") && record_get(&record, 0, "s", &path) == 0)
            strings_add(out, path);
}
