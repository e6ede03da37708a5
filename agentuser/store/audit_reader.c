#include "store/audit_reader.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "base/walk.h"
#include "format/audit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct audit_file {
    FILE *stream;
    char *path;
    dev_t device;
    ino_t inode;
    unsigned owner;
    size_t line;
};

struct look {
    struct audit_reader *reader;
    unsigned owner;
};

static bool is_trail_name(const char *name)
{
    int64_t number;
    return strcmp(name, AUDIT_NAME) == 0 ||
           (strncmp(name, AUDIT_NAME ".", sizeof AUDIT_NAME) == 0 &&
            parse_count(name + sizeof AUDIT_NAME, &number) == 0);
}

/* gcc loses sight of a stream that is stored in an array. */
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wanalyzer-malloc-leak"
#endif
static int visit_file(const struct walk_entry *entry, void *data)
{
    const struct look *look = data;
    struct audit_reader *reader = look->reader;
    struct stat status;
    if (!is_trail_name(entry->name))
        return 0;
    AUTO_CLOSE int fd = path_open(entry->dirfd, entry->name, O_RDONLY | O_NONBLOCK);
    if (fd == -ENOENT)
        return 0;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail(fd < 0 ? fd : errno, "cannot read %s: %m", entry->path);
    for (size_t i = 0; i < reader->count; i++)
        if (reader->files[i].inode == status.st_ino && reader->files[i].device == status.st_dev)
            return 0;
    struct audit_file *file = PUSH(reader->files, reader->count);
    file->stream = fdopen(fd, "r");
    if (!file->stream) {
        reader->count--;
        return fail(errno, "cannot read %s: %m", entry->path);
    }
    (void)TAKE_FD(fd);
    file->path = xstrdup(entry->path);
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->owner = look->owner;
    file->line = 0;
    return 0;
}
#pragma GCC diagnostic pop

static int walk_directory(const char *path, const struct walk *walk)
{
    AUTO_CLOSE int fd = or_errno(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (fd < 0)
        return fd == -ENOENT ? 0 : fail(fd, "cannot read %s: %m", path);
    return walk_tree(fd, path, walk);
}

static int find_files(struct audit_reader *reader, unsigned owner)
{
    AUTO_FREE char *directory = xprintf(LOG_DIR "/%u", owner);
    struct look look = {reader, owner};
    return walk_directory(directory, &(struct walk){.visit = visit_file, .data = &look});
}

static int visit_owner(const struct walk_entry *entry, void *reader)
{
    int64_t owner;
    if (parse_count(entry->name, &owner) < 0 || owner > UINT32_MAX)
        return 0;
    return find_files(reader, (unsigned)owner);
}

/* Gives NULL, or why the line is passed over. */
static const char *parse_event(char *line, size_t size, struct audit_event *ret)
{
    static const char damaged[] = "damaged";
    struct record record;
    int version;
    if (line[size - 1] != '\n' || record_parse(line, size - 1, false, &record) < 0 ||
        !record_is(&record, AUDIT_FORMAT) || record_get(&record, 0, "i", &version) < 0)
        return damaged;
    if (version > AUDIT_VERSION)
        return "from a later release";
    int result = record_get(&record, 1, "lssss", &ret->time, &ret->context, &ret->name,
                            &ret->subject, &ret->detail);
    return result < 0 ? damaged : NULL;
}

static int read_lines(struct audit_reader *reader, struct audit_file *file, bool last)
{
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    clearerr(file->stream);
    for (ssize_t size; (size = getline(&line, &capacity, file->stream)) > 0;) {
        if (line[size - 1] != '\n' && !last) {
            fseeko(file->stream, -size, SEEK_CUR);
            break;
        }
        file->line++;
        struct audit_event event = {.owner = file->owner};
        const char *why = parse_event(line, (size_t)size, &event);
        if (!why)
            reader->take(&event, reader->data);
        else if (size > 1)
            reader->skip(file->path, file->line, why);
    }
    return ferror(file->stream) ? fail(errno, "cannot read %s: %m", file->path) : 0;
}

static void drop_file(struct audit_reader *reader, size_t at)
{
    fclose(reader->files[at].stream);
    free(reader->files[at].path);
    reader->files[at] = reader->files[--reader->count];
}

int audit_reader_read(struct audit_reader *reader, bool last)
{
    if (getuid() == 0)
        TRY(walk_directory(LOG_DIR, &(struct walk){.visit = visit_owner, .data = reader}));
    else
        TRY(find_files(reader, getuid()));
    for (size_t i = reader->count; i-- > 0;) {
        struct audit_file *file = &reader->files[i];
        struct stat status;
        if (fstat(fileno(file->stream), &status) < 0)
            return fail(errno, "cannot read %s: %m", file->path);
        if (status.st_size < ftello(file->stream)) { /* It was emptied in place. */
            fseeko(file->stream, 0, SEEK_SET);
            file->line = 0;
        }
        TRY(read_lines(reader, file, last || status.st_nlink == 0));
        if (status.st_nlink == 0)
            drop_file(reader, i);
    }
    return 0;
}

void audit_reader_free(struct audit_reader *reader)
{
    while (reader->count)
        drop_file(reader, reader->count - 1);
    free_at(&reader->files);
}
