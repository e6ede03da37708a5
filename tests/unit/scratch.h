/* A temporary directory for one unit test. */
#pragma once

#include "unit.h"

#include "base/walk.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct scratch {
    char path[sizeof "/tmp/unit.XXXXXX"];
    int fd;
};

static inline struct scratch scratch_make(void)
{
    struct scratch scratch = {.path = "/tmp/unit.XXXXXX"};
    assert_non_null(mkdtemp(scratch.path));
    scratch.fd = open(scratch.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    assert_true(scratch.fd >= 0);
    return scratch;
}

static inline void scratch_remove(struct scratch *scratch)
{
    close(scratch->fd);
    assert_int_equal(remove_tree(AT_FDCWD, scratch->path), 0);
}
#define AUTO_SCRATCH CLEANUP(scratch_remove)

static inline void make_file(int dirfd, const char *name)
{
    assert_int_equal(mknodat(dirfd, name, S_IFREG | 0644, 0), 0);
}

/* Makes `depth` directories called `name`, one inside the other, and opens the last. */
static inline int make_chain(int dirfd, const char *name, int depth)
{
    int at = dup(dirfd);
    for (int i = 0; i < depth; i++) {
        assert_int_equal(mkdirat(at, name, 0755), 0);
        int inner = openat(at, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        close(at);
        at = inner;
    }
    return at;
}
