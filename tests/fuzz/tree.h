/* For targets whose input is a script of operations on a small tree of files. */
#pragma once

#include "base/map.h"
#include "base/walk.h"
#include "format/open_zones.h"
#include "fuzz.h"

#include <dirent.h>
#include <sys/xattr.h>

enum { ACCOUNT = 70000 }; /* only a number: no process takes it */
#define CONTEXT "0123abcd-0000-4000-8000-000000000000"

struct sample {
    const char *name;
    unsigned mode;
    const char *target; /* of a symlink, from the top if it begins with '/'; else of a hard link */
};

static inline char *next_word(char **line)
{
    static char none[1];
    return *line ? strsep(line, " ") : none;
}

/* A word that is not among the choices stands for one of them, so that few mutations are lost. */
static inline size_t pick(const char *word, const char *const *choices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(word, choices[i]) == 0)
            return i;
    return hash_text(word) % count;
}
#define PICK(word, choices) (choices)[pick(word, choices, COUNT(choices))]

/* Makes "tree" in the working directory, and gives its path. */
static inline char *plant(const struct sample *samples, size_t count)
{
    CHECK(remove_tree(AT_FDCWD, "tree") == 0 && mkdir("tree", 0755) == 0);
    char *top = realpath("tree", NULL);
    CHECK(top);
    for (const struct sample *it = samples; it < samples + count; it++) {
        AUTO_FREE char *path = path_join(top, it->name);
        AUTO_FREE char *target = it->target ? xprintf("%s%s", top, it->target) : NULL;
        if (target && S_ISLNK(it->mode))
            CHECK(symlink(*it->target == '/' ? target : it->target, path) == 0);
        else if (target)
            CHECK(link(target, path) == 0);
        else if (S_ISDIR(it->mode))
            CHECK(mkdir(path, 0700) == 0);
        else
            put_file(path, &(struct buf){.data = "text", .size = 4});
        CHECK(S_ISLNK(it->mode) || chmod(path, it->mode & ALLPERMS) == 0);
    }
    return top;
}

static inline struct open_zone *add_zone(struct zones *zones, enum zone_kind kind, const char *top,
                                         const char *name)
{
    AUTO_FREE char *path = path_join(top, name);
    const int fd = path_open(AT_FDCWD, path, O_PATH);
    CHECK(fd >= 0);
    return zones_add(zones, kind, path, fd);
}

static inline size_t count_descriptors(void)
{
    DIR *list = opendir("/proc/self/fd");
    size_t count = 0;
    CHECK(list);
    while (readdir(list))
        count++;
    closedir(list);
    return count;
}
