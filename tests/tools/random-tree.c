/* random-tree SEED USER:GROUP...
 * Fills the current directory with files and directories of random owners, groups, modes and ACLs,
 * drawn from the given ids (the first pair most often), and prints their paths. A seed always gives
 * the same tree. */
#include "base/mem.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/acl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAMES = 120, MOST_IDS = 8 };

static struct {
    unsigned user, group;
} ids[MOST_IDS];
static unsigned id_count;
static uint64_t state;

static unsigned below(unsigned limit)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)(state >> 33) % limit;
}

static unsigned pick_id(void)
{
    return below(2) ? 0 : below(id_count);
}

/* Half are everyday modes, or few paths could be reached at all. */
static mode_t pick_mode(bool directory)
{
    static const mode_t files[] = {0644, 0600, 0664, 0666, 0755, 0640, 0604, 0444};
    static const mode_t directories[] = {0755, 0700, 0775, 0777, 01777, 02775, 0705, 0711};
    if (below(2))
        return below(01000);
    return (directory ? directories : files)[below(COUNT(files))];
}

static void set_random_acl(const char *path, acl_type_t type)
{
    static const char *const rights[] = {"---", "r--", "-w-", "--x", "rw-", "r-x", "-wx", "rwx"};
    const char *drawn[6];
    for (size_t i = 0; i < COUNT(drawn); i++)
        drawn[i] = rights[below(2) ? below(COUNT(rights)) : COUNT(rights) - 1];
    unsigned user = ids[below(id_count)].user;
    unsigned group = ids[below(id_count)].group;
    AUTO_FREE char *text = xprintf("u::%s,u:%u:%s,g::%s,g:%u:%s,m::%s,o::%s", drawn[0], user,
                                   drawn[1], drawn[2], group, drawn[3], drawn[4], drawn[5]);
    acl_t acl = acl_from_text(text);
    if (!acl || acl_set_file(path, type, acl) < 0)
        err(1, "%s: %s", path, text);
    acl_free(acl);
}

static void make(const char *path, bool directory)
{
    unsigned user = ids[pick_id()].user;
    unsigned group = ids[pick_id()].group;
    if ((directory ? mkdir(path, 0700) : mknod(path, S_IFREG | 0600, 0)) < 0 ||
        chown(path, user, group) < 0 || chmod(path, pick_mode(directory)) < 0)
        err(1, "%s", path);
    if (below(4) == 0)
        set_random_acl(path, ACL_TYPE_ACCESS);
    if (directory && below(6) == 0)
        set_random_acl(path, ACL_TYPE_DEFAULT);
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc > 2 + MOST_IDS)
        errx(2, "usage: random-tree SEED USER:GROUP...");
    state = strtoull(argv[1], NULL, 10);
    for (int i = 2; i < argc; i++, id_count++) {
        char *rest;
        ids[id_count].user = strtoul(argv[i], &rest, 10);
        ids[id_count].group = strtoul(rest + (*rest == ':'), NULL, 10);
    }
    struct strings directories = {0};
    strings_add(&directories, ".");
    for (int i = 0; i < NAMES; i++) {
        bool directory = below(4) == 0;
        const char *parent = directories.item[below(4) ? below(directories.count) : 0];
        AUTO_FREE char *path = xprintf("%s/%c%d", parent, directory ? 'd' : 'f', i);
        make(path, directory);
        if (directory)
            strings_add(&directories, path);
        puts(path);
    }
    strings_free(&directories);
    return 0;
}
