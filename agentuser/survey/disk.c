#include "survey/disk.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINK_LIMIT = 40, LINE_LIMIT = 1 << 16 };

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

/* Fills in what found->path itself is. Returns a symlink's target, to be freed, else NULL. */
static char *look(struct found *found)
{
    struct stat status = {0};
    AUTO_CLOSE int fd = path_open(AT_FDCWD, found->path, O_PATH);
    found->error = fd < 0 ? fd : or_errno(fstat(fd, &status));
    found->mode = status.st_mode;
    found->owner = status.st_uid;
    char *target = S_ISLNK(status.st_mode) ? read_link(fd, "") : NULL;
    if (S_ISLNK(status.st_mode) && (!target || found->links.count >= LINK_LIMIT)) {
        found->error = -ELOOP;
        free_at(&target);
    }
    return target;
}

static void follow(struct found *found, const char *whole)
{
    AUTO_FREE char *todo = xstrdup(whole);
    *found = (struct found){.path = xstrdup("/"), .mode = S_IFDIR};
    for (const char *rest = todo; *(rest += strspn(rest, "/"));) {
        AUTO_FREE char *part = xmemdup(rest, strcspn(rest, "/"));
        rest += strlen(part);
        if (strcmp(part, ".") == 0)
            continue;
        bool up = strcmp(part, "..") == 0;
        replace(&found->path, up ? path_parent(found->path) : path_join(found->path, part));
        AUTO_FREE char *target = found->error ? NULL : look(found);
        if (!target)
            continue;
        strings_add(&found->links, found->path);
        replace(&found->path, *target == '/' ? xstrdup("/") : path_parent(found->path));
        replace(&todo, xprintf("%s/%s", target, rest));
        rest = todo;
        found->mode = S_IFDIR;
    }
}

struct found disk_find(const char *directory, const char *name)
{
    AUTO_FREE char *whole = *name == '/' ? xstrdup(name) : path_join(directory, name);
    struct found found = {.path = xstrdup(whole), .error = -ELOOP};
    /* Most paths hold no symlink, and then one call tells all. */
    if (path_is_clean(whole))
        free(look(&found));
    if (S_ISLNK(found.mode) || (found.error && found.error != -ENOENT)) {
        found_free(&found);
        follow(&found, whole);
    }
    if (found.error == -ENOTDIR)
        found.error = -ENOENT;
    if (found.error)
        found.mode = 0;
    return found;
}

void found_free(struct found *found)
{
    free_at(&found->path);
    strings_free(&found->links);
}

bool disk_has(const char *directory, const char *name)
{
    AUTO_FOUND struct found found = disk_find(directory, name);
    return !found.error;
}

int disk_read(const char *directory, const char *name, size_t limit, struct buf *out)
{
    AUTO_FOUND struct found found = disk_find(directory, name);
    TRY(found.error);
    if (!S_ISREG(found.mode))
        return S_ISDIR(found.mode) ? -EISDIR : -EINVAL;
    AUTO_CLOSE int fd = path_open(AT_FDCWD, found.path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? fd : read_all(fd, limit, out);
}

char *disk_line(const char *directory, const char *name)
{
    AUTO_BUF struct buf text = {0};
    if (disk_read(directory, name, LINE_LIMIT, &text) < 0 || !text.data)
        return NULL;
    return xmemdup(text.data, strcspn(text.data, "\r\n"));
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int disk_list(const char *directory, unsigned char type, struct strings *out)
{
    AUTO_FOUND struct found found = disk_find("/", directory);
    TRY(found.error);
    int fd = path_open(AT_FDCWD, found.path, O_RDONLY | O_DIRECTORY);
    TRY(fd);
    DIR *stream = fdopendir(fd);
    if (!stream) {
        close_at(&fd);
        return or_errno(-1);
    }
    for (const struct dirent *entry; (entry = readdir(stream));) {
        bool wanted = type == DT_UNKNOWN || entry->d_type == DT_UNKNOWN || entry->d_type == type;
        if (wanted && strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strings_add(out, entry->d_name);
    }
    closedir(stream);
    if (out->count)
        qsort(out->item, out->count, sizeof *out->item, by_name);
    return 0;
}

bool disk_allows(const char *path, int how)
{
    AUTO_CLOSE int fd = path_open(AT_FDCWD, path, O_PATH);
    return fd >= 0 && access(FD_NAME(fd), how) == 0;
}
