/* dump-tree [--content] [--times] PATH...
 * Prints a line per name, in a fixed order, with all that a test may want to compare. It reaches
 * past PATH_MAX, and walks by other means than the product does. */
#include "base/text.h"

#include <acl/libacl.h>
#include <err.h>
#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool with_content, with_times;

static void print_text(const char *label, const char *text)
{
    AUTO_FREE char *escaped = text_escape(text);
    printf("%s%s", label, escaped);
}

static void print_acl(const char *label, const char *name, acl_type_t type)
{
    acl_t acl = acl_get_file(name, type);
    char *text = acl ? acl_to_any_text(acl, NULL, ',', TEXT_NUMERIC_IDS | TEXT_ABBREVIATE) : NULL;
    if (!text)
        err(1, "%s", name);
    print_text(label, text);
    acl_free(text);
    acl_free(acl);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void print_xattr(const char *name, const char *key)
{
    static char value[XATTR_SIZE_MAX];
    ssize_t size = lgetxattr(name, key, value, sizeof value);
    print_text(" ", key);
    putchar('=');
    for (ssize_t i = 0; i < size; i++)
        printf(value[i] > ' ' && value[i] <= '~' ? "%c" : "\\x%02x", (unsigned char)value[i]);
}

static void print_xattrs(const char *name)
{
    static char list[XATTR_LIST_MAX];
    static const char *keys[XATTR_LIST_MAX / 2];
    size_t count = 0;
    ssize_t size = llistxattr(name, list, sizeof list);
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(list + at) + 1)
        keys[count++] = list + at;
    qsort(keys, count, sizeof *keys, by_text);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(keys[i], "system.posix_acl_access") == 0)
            print_acl(" acl=", name, ACL_TYPE_ACCESS);
        else if (strcmp(keys[i], "system.posix_acl_default") == 0)
            print_acl(" default=", name, ACL_TYPE_DEFAULT);
        else
            print_xattr(name, keys[i]);
    }
}

static void print_content(const char *name)
{
    FILE *file = fopen(name, "re");
    if (!file)
        err(1, "%s", name);
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (int byte; (byte = getc_unlocked(file)) != EOF;)
        hash = (hash ^ (unsigned)byte) * UINT64_C(0x100000001b3);
    fclose(file);
    printf(" content=%016" PRIx64, hash);
}

static void print_entry(const FTSENT *entry)
{
    const struct stat *status = entry->fts_statp;
    const char *name = entry->fts_accpath;
    print_text("", entry->fts_path);
    printf(" owner=%u:%u mode=%06o", status->st_uid, status->st_gid, status->st_mode);
    print_xattrs(name);
    char target[PATH_MAX] = "";
    if (S_ISLNK(status->st_mode) && readlink(name, target, sizeof target - 1) > 0)
        print_text(" target=", target);
    if (with_content && S_ISREG(status->st_mode))
        print_content(name);
    if (with_times)
        printf(" mtime=%jd.%09ld", (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    putchar('\n');
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

int main(int argc, char **argv)
{
    int first = 1;
    for (; first < argc && argv[first][0] == '-'; first++) {
        if (strcmp(argv[first], "--content") == 0)
            with_content = true;
        else if (strcmp(argv[first], "--times") == 0)
            with_times = true;
        else
            errx(2, "unknown option %s", argv[first]);
    }
    FTS *tree = first < argc ? fts_open(argv + first, FTS_PHYSICAL, by_name) : NULL;
    if (!tree)
        errx(2, "usage: dump-tree [--content] [--times] PATH...");
    int status = 0;
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR || entry->fts_info == FTS_DNR) {
            printf("%s error=%s\n", entry->fts_path, strerror(entry->fts_errno));
            status = 1;
        } else if (entry->fts_info != FTS_DP) {
            print_entry(entry);
        }
    }
    fts_close(tree);
    return status;
}
