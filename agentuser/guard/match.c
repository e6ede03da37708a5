#include "guard/match.h"

#include "base/error.h"
#include "base/node.h"
#include "base/path.h"
#include "base/walk.h"
#include "guard/config.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#define IN_GIT ".git/"
#define GITDIR_PREFIX "gitdir: "
#define WILDCARDS "*?["

enum fit { FIT_NONE, FIT_WAY, FIT_WHOLE };

static bool starts(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

void guards_free(struct guards *guards)
{
    strings_free(&guards->places);
    strings_free(&guards->names);
    strings_free(&guards->in_git);
    strings_free(&guards->exceptions);
}

/* Each is the first part of a path. */
static bool part_fits(const char *pattern, const char *part)
{
    if (*pattern != *part && *pattern != '*' && *pattern != '?' && *pattern != '[')
        return false;
    const size_t size = strcspn(pattern, "/"), length = strcspn(part, "/");
    const size_t plain = strcspn(pattern, WILDCARDS "/");
    if (strncmp(pattern, part, plain) != 0 || plain == size)
        return plain == length && strncmp(pattern, part, plain) == 0;
    if (*pattern == '*' && strcspn(pattern + 1, WILDCARDS "/") == size - 1)
        return length >= size - 1 && memcmp(part + length - (size - 1), pattern + 1, size - 1) == 0;
    AUTO_FREE char *own = xmemdup(pattern, size), *name = xmemdup(part, length);
    return fnmatch(own, name, 0) == 0;
}

/* FIT_WAY if the path ends first. `end` is where the fitting parts end. */
static enum fit fit(const char *pattern, const char *at, const char **end)
{
    for (; part_fits(pattern, at); pattern++, at++) {
        pattern = strchrnul(pattern, '/');
        *end = at = strchrnul(at, '/');
        if (!*pattern || !*at)
            return *pattern ? FIT_WAY : FIT_WHOLE;
    }
    return FIT_NONE;
}

bool guards_except(const struct guards *guards, const char *name)
{
    for (size_t i = 0; i < guards->exceptions.count; i++)
        if (part_fits(guards->exceptions.item[i], name))
            return true;
    return false;
}

/* The last part that is an exception, or else `from`. */
static const char *last_exception(const struct guards *guards, const char *from)
{
    const char *last = from;
    for (const char *slash = from; (slash = strchr(slash, '/')); slash++)
        last = guards_except(guards, slash + 1) ? slash + 1 : last;
    return last;
}

/* It is the part of `path` before `name`. A remote's branches lie beside a HEAD too. */
static bool is_git_dir(const char *path, const char *name)
{
    const size_t size = (size_t)(name - path);
    if (size > strlen(IN_GIT) && starts(name - strlen("/" IN_GIT), "/" IN_GIT))
        return true;
    AUTO_FREE char *head = xprintf("%.*sHEAD", (int)size, path);
    AUTO_CLOSE int fd = strstr(head, "/refs/remotes/") ? -1 : path_open(AT_FDCWD, head, O_PATH);
    return fd >= 0;
}

static enum guard role_in_git(const char *name)
{
    return !strcmp(name, "config") || !strcmp(name, "config.worktree") ? GUARD_CONFIG
           : !strcmp(name, "commondir")                                ? GUARD_POINTER
                                                                       : GUARD_FILE;
}

static bool any_fits(const struct strings *patterns, const char *at, const char *top, bool link)
{
    for (size_t i = 0; i < patterns->count; i++) {
        const char *end = at;
        if (fit(patterns->item[i], at, &end) >= (link ? FIT_WAY : FIT_WHOLE) && end > top)
            return true;
    }
    return false;
}

/* An exception around a git directory does not count: git enters a submodule wherever it is. */
enum guard guards_match(const struct guards *guards, const char *path, size_t top, unsigned mode)
{
    const char *const start = path + top, *const exception = last_exception(guards, start);
    const bool link = S_ISLNK(mode), excepted = exception != start;
    bool guarded = false;
    for (const char *at = path; (at = strchr(at, '/')) && *++at;) {
        if ((!excepted || at > exception) && any_fits(&guards->in_git, at, start, link) &&
            is_git_dir(path, at))
            return role_in_git(at);
        guarded |= !excepted && any_fits(&guards->names, at, start, link);
    }
    if (guards->in_git.count && *start && strcmp(path_name(path), ".git") == 0 && !S_ISDIR(mode))
        return GUARD_POINTER;
    for (size_t i = 0; !guarded && i < guards->places.count; i++) {
        const char *place = guards->places.item[i], *below = path_below(place, path);
        guarded = below ? strlen(place) > top && (!excepted || exception < below)
                        : link && *start && path_below(path, place);
    }
    return guarded ? GUARD_FILE : GUARD_NONE;
}

void guards_add(struct guards *guards, const char *rule)
{
    if (*rule == '!')
        strings_add(&guards->exceptions, rule + 1);
    else if (starts(rule, IN_GIT))
        strings_add(&guards->in_git, rule + strlen(IN_GIT));
    else if (*rule != '/')
        strings_add(&guards->names, rule);
    else if (!strings_has(&guards->places, rule))
        strings_add(&guards->places, rule);
}

static int stop_at_program(const struct walk_entry *entry, void *guards)
{
    return guards_except(guards, entry->name) ? 0 : -EEXIST;
}

static bool may_run(const struct guards *guards, const char *path)
{
    struct node node;
    AUTO_SNAPSHOT struct snapshot file = {0};
    AUTO_CLOSE int fd = path_open(AT_FDCWD, path, O_PATH);
    if (fd < 0 || node_stat(fd, "", &node) < 0)
        return fd != -ENOENT;
    if (S_ISDIR(node.mode))
        return walk_tree(fd, path, &(struct walk){stop_at_program, .data = (void *)guards}) < 0;
    const enum guard role = role_in_git(path_name(path));
    if (role == GUARD_FILE || snapshot_read(AT_FDCWD, path, &file) < 0)
        return true;
    if (role == GUARD_CONFIG)
        return !config_change_is_harmless(path, &no_snapshot, &file);
    /* A new work tree's leads up to the git directory that holds it. */
    AUTO_FREE char *config = guard_pointed_config(path, &file);
    AUTO_FREE char *git_dir = config ? path_parent(config) : NULL;
    return !config || !path_below(git_dir, path) || !is_git_dir(config, path_name(config));
}

bool guards_wake(const struct guards *guards, const char *path)
{
    const char *name = path_name(path);
    if (strcmp(name, "HEAD") != 0 || strstr(path, "/refs/remotes/"))
        return false;
    AUTO_FREE char *directory = path_parent(path);
    for (size_t i = 0; strcmp(path_name(directory), ".git") != 0 && i < guards->in_git.count; i++) {
        AUTO_FREE char *beside = path_join(directory, guards->in_git.item[i]);
        if (may_run(guards, beside))
            return true;
    }
    return false;
}

bool guards_mind_move(const struct guards *guards, const char *from, const char *to)
{
    return guards_match(guards, to, 0, S_IFLNK) || strstr(from, "/refs/remotes") ||
           (last_exception(guards, from) != from && last_exception(guards, to) == to);
}

char *guard_pointed_config(const char *path, const struct snapshot *pointer)
{
    const char *text = S_ISREG(pointer->mode) && pointer->bytes.size ? pointer->bytes.data : "";
    const size_t size = strcspn(text, "\r\n");
    const bool is_dot_git = strcmp(path_name(path), ".git") == 0;
    if (size + (text[size] == '\n') != pointer->bytes.size ||
        (is_dot_git && !starts(text, GITDIR_PREFIX)))
        return NULL;
    const size_t skipped = is_dot_git ? strlen(GITDIR_PREFIX) : 0;
    AUTO_FREE char *way = xprintf("%.*s/config", (int)(size - skipped), text + skipped);
    AUTO_FREE char *at = path_parent(path);
    const char *rest = way;
    for (; starts(rest, "../"); rest += strlen("../")) {
        AUTO_FREE char *inner = at;
        at = path_parent(inner);
    }
    AUTO_FREE char *config = *way == '/' ? xstrdup(way) : path_join(at, rest);
    return size > skipped && !strchr(" \t", text[size - 1]) && path_is_clean(config)
               ? TAKE_PTR(config)
               : NULL;
}
