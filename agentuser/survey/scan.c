#include "survey/scan.h"

#include "base/error.h"
#include "base/path.h"
#include "base/reach.h"
#include "policy/gitignore.h"
#include "survey/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { IGNORED_NAMES = 2000, IGNORE_BYTES = 1 << 16, CHUNK = 8192 };

struct scan_directory {
    char *path;
    int fd;
    /* The nearest above it with ignore rules or a .git; once it is listed, perhaps itself. */
    const struct scan_directory *ruled_by;
    struct scan_directory *parent;
    struct scan_directory *ignored; /* the top of the ignored tree that it is in, or NULL */
    size_t spent;                   /* of such a top: the names seen below it */
    bool is_repository, has_ignores;
    struct gitignore rules;
};

static void enqueue(struct scan *scan, struct scan_directory *parent, const char *path)
{
    struct scan_directory *directory = xcalloc(1, sizeof *directory);
    *directory = (struct scan_directory){.path = xstrdup(path), .fd = -1, .parent = parent};
    scan->queue = array_grow(scan->queue, scan->count, sizeof(void *));
    scan->queue[scan->count++] = directory;
}

void scan_add(struct scan *scan, const char *top)
{
    enqueue(scan, NULL, top);
}

static void read_ignores(struct scan_directory *directory, const char *name)
{
    AUTO_BUF struct buf text = {0};
    if (disk_read(directory->path, name, IGNORE_BYTES, &text) >= 0 && text.size)
        gitignore_add(&directory->rules, directory->path, text.data);
}

static bool is_ignored(const struct scan_directory *directory)
{
    const size_t size = strlen(directory->path);
    enum gitignore_verdict verdict = GITIGNORE_SILENT;
    for (const struct scan_directory *above = directory->ruled_by;
         above && verdict == GITIGNORE_SILENT;
         above = above->is_repository || !above->parent ? NULL : above->parent->ruled_by)
        verdict = gitignore_judge(&above->rules, directory->path, size, true);
    return verdict == GITIGNORE_IGNORES;
}

/* These say nothing of the directory, so to go on would miss what it holds. */
static int check_error(int error, const char *path)
{
    if (error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -EIO)
        return fail(error, "cannot look for secrets in %s: %m (--hide leaves it out)", path);
    return 0;
}

static int begin(struct scan *scan, struct scan_directory *directory)
{
    if (directory->parent) {
        directory->ruled_by = directory->parent->ruled_by;
        directory->ignored = directory->parent->ignored;
    }
    if (directory->ignored && (directory->ignored->spent += SCAN_DIRECTORY_COST) > IGNORED_NAMES)
        return 0;
    if (!directory->ignored && is_ignored(directory))
        directory->ignored = directory;
    directory->fd = reach_plainly(AT_FDCWD, directory->path, O_RDONLY | O_DIRECTORY);
    scan->open = directory->fd < 0 ? NULL : directory;
    return check_error(directory->fd, directory->path);
}

static void finish(struct scan *scan, struct scan_directory *directory)
{
    close_at(&directory->fd);
    scan->open = NULL;
    if (directory->is_repository)
        directory->ignored = NULL;
    if (scan->thorough || directory->ignored)
        return;
    if (directory->is_repository)
        read_ignores(directory, ".git/info/exclude");
    if (directory->has_ignores)
        read_ignores(directory, ".gitignore");
    if (directory->is_repository || directory->rules.count)
        directory->ruled_by = directory;
}

static unsigned char type_of(int directory, const struct dirent64 *entry)
{
    struct stat status;
    if (entry->d_type != DT_UNKNOWN ||
        fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return entry->d_type;
    return IFTODT(status.st_mode);
}

/* Returns how many names it has seen. */
static int read_chunk(struct scan *scan, struct scan_directory *directory)
{
    _Alignas(struct dirent64) char chunk[CHUNK];
    const int size = or_errno(getdents64(directory->fd, chunk, sizeof chunk));
    if (size <= 0) {
        finish(scan, directory);
        return check_error(size, directory->path);
    }
    AUTO_BUF struct buf path = {0};
    buf_text(&path, directory->path);
    buf_text(&path, "/");
    const size_t stem = path.size;
    int count = 0;
    for (int at = 0; at < size; count++) {
        const struct dirent64 *entry = (const void *)(chunk + at);
        const char *name = entry->d_name;
        at += entry->d_reclen;
        if (*name == '.') {
            directory->has_ignores |= strcmp(name, ".gitignore") == 0;
            directory->is_repository |= strcmp(name, ".git") == 0;
            if (!name[1] || strcmp(name, "..") == 0 || strcmp(name, ".git") == 0)
                continue;
        }
        buf_cut(&path, stem);
        buf_text(&path, name);
        const unsigned char type = type_of(directory->fd, entry);
        if (scan->visit(path.data, path.size, type, scan->data) && type == DT_DIR)
            enqueue(scan, directory, path.data);
    }
    if (directory->ignored)
        directory->ignored->spent += (size_t)count;
    return count;
}

int scan_step(struct scan *scan, size_t names)
{
    for (size_t spent = 0; scan->open || scan->next < scan->count;) {
        if (spent >= names)
            return 0;
        const bool opens = !scan->open;
        const int seen =
            opens ? begin(scan, scan->queue[scan->next++]) : read_chunk(scan, scan->open);
        TRY(seen);
        spent += opens && scan->open ? SCAN_DIRECTORY_COST : (size_t)seen;
    }
    return 1;
}

void scan_free(struct scan *scan)
{
    for (size_t i = 0; i < scan->count; i++) {
        struct scan_directory *directory = scan->queue[i];
        gitignore_free(&directory->rules);
        close_at(&directory->fd);
        free(directory->path);
        free(directory);
    }
    free(scan->queue);
    *scan = (struct scan){0};
}
