#include "broker/run/git_copy.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/walk.h"
#include "broker/paths.h"
#include "policy/zones.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FILES = 500000, MOST_GIGABYTES = 8 };

struct copying {
    const struct user_command *command;
    const char *source; /* the path of what `top` stands for */
    const char *top;
    int to;
    int64_t files, bytes;
};

static int count(struct copying *copying, int64_t bytes)
{
    if (++copying->files > MOST_FILES || bytes > ((int64_t)MOST_GIGABYTES << 30) - copying->bytes)
        return fail(EFBIG, "cannot run git as the user: over %d files or %d GiB to copy",
                    MOST_FILES, MOST_GIGABYTES);
    copying->bytes += bytes;
    return user_command_is_wanted(copying->command, 0);
}

static bool agent_reads(const struct copying *copying, const char *path)
{
    return zone_lets_read(plan_zone_at(&copying->command->trust.plans[SURVEY_OWN], path));
}

/* What is missing, or is no regular file, is left out. */
static int copy_file(struct copying *copying, int dirfd, const char *name, const char *target)
{
    AUTO_CLOSE int held = path_open(dirfd, name, O_PATH);
    struct stat status;
    if (held < 0 || fstat(held, &status) < 0 || !S_ISREG(status.st_mode))
        return count(copying, 0);
    /* The user's packs are most of a repository, and a link costs nothing. */
    if (status.st_uid == getuid() && fnmatch(BORROWED "/pack/*.pack", target, 0) == 0 &&
        linkat(AT_FDCWD, FD_NAME(held), copying->to, target, AT_SYMLINK_FOLLOW) == 0)
        return count(copying, 0);
    TRY(count(copying, status.st_size));
    AUTO_CLOSE int from = reopen(held, O_RDONLY | O_NONBLOCK);
    AUTO_CLOSE int to =
        or_errno(openat(copying->to, target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    int result = from < 0 ? from : to < 0 ? to : copy_content(from, to);
    return result < 0 ? fail(result, "cannot copy the repository's %s: %m", target) : 0;
}

static bool is_wanted(const char *path)
{
    static const char *const objects[] = {BORROWED "/[0-9a-f][0-9a-f]",
                                          BORROWED "/[0-9a-f][0-9a-f]/[0-9a-f]*", BORROWED "/pack",
                                          BORROWED "/pack/*.pack", BORROWED "/pack/*.idx"};
    for (size_t i = 0; i < COUNT(objects); i++)
        if (fnmatch(objects[i], path, FNM_PATHNAME) == 0)
            return true;
    return (fnmatch("refs/*", path, 0) == 0 || fnmatch("logs/refs*", path, 0) == 0) &&
           fnmatch("*.lock", path, 0) != 0;
}

static int visit(const struct walk_entry *entry, void *data)
{
    struct copying *copying = data;
    AUTO_FREE char *source = xprintf("%s%s", copying->source, entry->path + strlen(copying->top));
    struct stat status;
    if (!is_wanted(entry->path) || !agent_reads(copying, source) ||
        fstatat(entry->dirfd, entry->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return count(copying, 0);
    if (!S_ISDIR(status.st_mode))
        return copy_file(copying, entry->dirfd, entry->name, entry->path);
    TRY(count(copying, 0));
    if (mkdirat(copying->to, entry->path, 0700) < 0)
        return fail(errno, "cannot copy the repository's %s: %m", entry->path);
    return WALK_ENTER;
}

static int copy_tree(struct copying *copying, const char *directory, const char *name,
                     const char *target)
{
    AUTO_FREE char *source = path_join(directory, name);
    AUTO_CLOSE int from = path_open(AT_FDCWD, source, O_RDONLY | O_DIRECTORY);
    int result = from < 0                        ? from
                 : !agent_reads(copying, source) ? -EACCES
                                                 : or_errno(mkdirat(copying->to, target, 0700));
    if (result < 0)
        return fail(result, "cannot copy %s: %m (it must be a directory, and no symlink)", source);
    copying->source = source;
    copying->top = target;
    result = walk_tree(from, target, &(struct walk){.visit = visit, .data = copying});
    copying->source = NULL;
    return result;
}

static int copy_named(struct copying *copying, const char *directory, const char *name)
{
    AUTO_FREE char *source = path_join(directory, name);
    return agent_reads(copying, source) ? copy_file(copying, AT_FDCWD, source, name) : 0;
}

static bool has_lease(const struct user_command *command)
{
    for (size_t i = 0; i < command->words.count; i++)
        if (fnmatch("--force-with-lease*", command->words.item[i], 0) == 0)
            return true;
    return false;
}

/* Refs go first, and loose ones before packed ones: git writes them in the opposite order. */
int git_copy(const struct user_command *command, const struct git_dirs *repository, int to)
{
    struct copying copying = {.command = command, .to = to};
    TRY(copy_named(&copying, repository->git_dir, "HEAD"));
    TRY(copy_tree(&copying, repository->common_dir, "refs", "refs"));
    TRY(copy_named(&copying, repository->common_dir, "packed-refs"));
    TRY(copy_named(&copying, repository->common_dir, "shallow"));
    /* --force-if-includes judges a lease by the reflogs. */
    if (has_lease(command) && disk_has(repository->common_dir, "logs"))
        TRY(copy_tree(&copying, repository->common_dir, "logs", "logs"));
    return copy_tree(&copying, repository->common_dir, "objects", BORROWED);
}
