#include "listing.h"

#include "base/file.h"
#include "base/text.h"
#include "xattr-tools/tag.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

static const char *const field_names[FIELDS] = {"mode",    "group bits", "setgid bit", "owner",
                                                "content", "first name", "link count", "xattrs",
                                                "mtime",   "atime",      "atime",      "ctime"};

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void sort(struct strings *list)
{
    if (list->count > 1)
        qsort(list->item, list->count, sizeof *list->item, by_text);
}

static bool is_new(struct timespec time, int64_t planted)
{
    return time.tv_sec * NANOSECONDS + time.tv_nsec > planted;
}

static char *describe_time(struct timespec time, int64_t planted)
{
    if (is_new(time, planted))
        return xstrdup("new");
    return xprintf("%jd.%09ld", (intmax_t)time.tv_sec, time.tv_nsec);
}

static char *describe_content(const char *path, mode_t mode, const char *tree)
{
    if (S_ISLNK(mode)) {
        AUTO_FREE char *target = read_link(AT_FDCWD, path);
        if (!target)
            err(2, "%s", path);
        const bool absolute = strncmp(target, tree, strlen(tree)) == 0;
        AUTO_FREE char *shown = text_escape(target + (absolute ? strlen(tree) : 0));
        return xprintf("%s%s", absolute ? "@" : "", shown);
    }
    if (!S_ISREG(mode))
        return xstrdup("");
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOATIME);
    AUTO_BUF struct buf bytes = {0};
    if (fd < 0 || read_all(fd, SIZE_MAX, &bytes) < 0)
        err(2, "%s", path);
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ (unsigned char)bytes.data[i]) * UINT64_C(0x100000001b3);
    return xprintf("%zu bytes, %016" PRIx64, bytes.size, hash);
}

static char *describe_xattrs(const char *path)
{
    char list[4096], value[4096];
    CLEANUP(strings_free) struct strings keys = {0};
    const ssize_t size = llistxattr(path, list, sizeof list);
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(list + at) + 1)
        if (strcmp(list + at, TAG_XATTR) != 0)
            strings_add(&keys, list + at);
    sort(&keys);
    struct buf out = {0};
    buf_text(&out, "{");
    for (size_t i = 0; i < keys.count; i++) {
        const ssize_t length = lgetxattr(path, keys.item[i], value, sizeof value);
        buf_printf(&out, "%s%s=", i ? " " : "", keys.item[i]);
        for (ssize_t j = 0; j < length; j++)
            buf_printf(&out, "%02x", (unsigned char)value[j]);
    }
    buf_text(&out, "}");
    return out.data;
}

static void add_children(struct strings *paths, const char *path)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOATIME);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        err(2, "%s", path);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        AUTO_FREE char *child = xprintf("%s/%s", path, entry->d_name);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strings_add(paths, child);
    }
    closedir(directory);
}

static struct stat status_of(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        err(2, "%s", path);
    return status;
}

static const char *first_name(const struct listing *listing, ino_t inode)
{
    const struct listed *it = listing->item;
    while (it->inode != inode)
        it++;
    return it->path;
}

static void add(struct listing *listing, const char *path, const char *tree, int64_t planted)
{
    const struct stat status = status_of(path);
    struct listed *it = PUSH(listing->item, listing->count);
    AUTO_FREE char *below = text_escape(path + strlen(tree));
    it->path = xprintf("@%s", below);
    it->inode = status.st_ino;
    it->fields[FIELD_MODE] = xprintf("%06o", status.st_mode & ~(S_IRWXG | S_ISGID));
    it->fields[FIELD_SETGID] = xstrdup(status.st_mode & S_ISGID ? "on" : "off");
    it->fields[FIELD_GROUP_BITS] = xprintf("%03o", status.st_mode & S_IRWXG);
    it->fields[FIELD_OWNER] = xprintf("%u:%u", status.st_uid, status.st_gid);
    it->fields[FIELD_CONTENT] = describe_content(path, status.st_mode, tree);
    it->fields[FIELD_FIRST_NAME] = xstrdup(first_name(listing, it->inode));
    it->fields[FIELD_LINKS] = xprintf("%ju", (uintmax_t)status.st_nlink);
    it->fields[FIELD_XATTRS] = describe_xattrs(path);
    it->fields[FIELD_MTIME] = describe_time(status.st_mtim, planted);
    it->fields[S_ISLNK(status.st_mode) ? FIELD_LINK_ATIME : FIELD_ATIME] =
        describe_time(status.st_atim, planted);
    it->fields[FIELD_CTIME] = xstrdup(is_new(status.st_ctim, planted) ? "new" : "old");
}

struct listing listing_take(const char *tree, int64_t planted)
{
    CLEANUP(strings_free) struct strings paths = {0};
    strings_add(&paths, tree);
    for (size_t i = 0; i < paths.count; i++)
        if (S_ISDIR(status_of(paths.item[i]).st_mode))
            add_children(&paths, paths.item[i]);
    sort(&paths);
    struct listing listing = {0};
    for (size_t i = 0; i < paths.count; i++)
        add(&listing, paths.item[i], tree, planted);
    return listing;
}

void listing_free(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++) {
        free(listing->item[i].path);
        for (size_t field = 0; field < FIELDS; field++)
            free(listing->item[i].fields[field]);
    }
    free(listing->item);
}

static bool is_compared(const struct listed *expected, enum field field)
{
    if (!expected->fields[field] || expected->ignored >> field & 1)
        return false;
    return field < FIELD_ATIME || strcmp(expected->fields[field], "new") != 0;
}

char *listing_compare(const struct listing *expected, const struct listing *found)
{
    for (size_t i = 0; i < expected->count || i < found->count; i++) {
        const int order = i == expected->count ? 1
                          : i == found->count  ? -1
                                              : strcmp(expected->item[i].path, found->item[i].path);
        if (order != 0)
            return order < 0 ? xprintf("%s is missing", expected->item[i].path)
                             : xprintf("%s is there too", found->item[i].path);
    }
    for (enum field field = 0; field < FIELDS; field++) {
        for (size_t i = 0; i < expected->count; i++) {
            const struct listed *one = &expected->item[i], *other = &found->item[i];
            if (is_compared(one, field) && strcmp(one->fields[field], other->fields[field]) != 0)
                return xprintf("%s has the %s %s, not %s", one->path, field_names[field],
                               other->fields[field], one->fields[field]);
        }
    }
    return NULL;
}
