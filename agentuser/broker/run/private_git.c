#include "broker/run/private_git.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/variable.h"
#include "base/walk.h"
#include "broker/paths.h"
#include "broker/run/git_copy.h"
#include "broker/run/git_hook.h"
#include "broker/run/git_settings.h"
#include "survey/gitconfig.h"
#include "survey/prepare.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct git_job {
    struct user_command *command;
    struct git_dirs repository;
    const char *path; /* of the private git directory */
    int fd;
    char *empty;             /* where git runs, so that no relative name leads anywhere */
    struct strings settings; /* those that we gave it */
};

/* A child's work tree is its parent's choice, so the user's own context decides. */
static const char *work_tree(const struct user_command *command)
{
    return launch_work_tree(&command->trust.plans[SURVEY_USERS]);
}

int private_git_check_place(const struct user_command *command, const char *directory)
{
    const char *top = work_tree(command);
    if (!top || !path_is_clean(directory) || !path_below(top, directory))
        return fail(EPERM, "git runs as the user only in the context's own work tree");
    for (AUTO_FREE char *at = xstrdup(directory); strcmp(at, top) != 0;) {
        if (disk_has(at, ".git"))
            return fail(EXDEV, "git does not run as the user in the nested repository %s", at);
        AUTO_FREE char *below = at;
        at = path_parent(below);
    }
    return 0;
}

bool private_git_is_possible(const struct user_command *command)
{
    AUTO_USER_DIRS struct user_dirs user = {0};
    AUTO_GIT_DIRS struct git_dirs repository = {0};
    const char *top = work_tree(command);
    if (!top || user_dirs_find(&user) < 0 || !git_open(&user, top, &repository) ||
        !repository.git_dir)
        return false;
    AUTO_FREE char *config = path_join(repository.common_dir, "config");
    return trust_holds_path(&command->trust, config);
}

static void point_git_at(struct git_job *call)
{
    static const char *const dropped[] = {"GIT_DIR",
                                          "GIT_WORK_TREE",
                                          "GIT_COMMON_DIR",
                                          "GIT_INDEX_FILE",
                                          "GIT_OBJECT_DIRECTORY",
                                          "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                                          "GIT_CONFIG_GLOBAL",
                                          "GIT_CONFIG_PARAMETERS",
                                          "GIT_CONFIG_COUNT",
                                          "GIT_ALLOW_PROTOCOL",
                                          "GIT_TERMINAL_PROMPT",
                                          NULL};
    struct strings *environment = &call->command->environment;
    CLEANUP(strings_free) struct strings users = TAKE(*environment, (struct strings){0});
    for (size_t i = 0; i < users.count; i++)
        if (!variable_is_among(users.item[i], dropped))
            strings_add(environment, users.item[i]);
    AUTO_FREE char *git_dir = xprintf("GIT_DIR=%s", call->path);
    strings_add(environment, git_dir);
    strings_add(environment, "GIT_CONFIG_GLOBAL=/dev/null");
    strings_add(environment, "GIT_TERMINAL_PROMPT=0");
}

static int put(const struct git_job *call, const char *name, const char *text)
{
    AUTO_CLOSE int fd =
        or_errno(openat(call->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    int result = fd < 0 ? fd : write_all(fd, text, strlen(text));
    return result < 0 ? fail(result, "cannot write %s/%s: %m", call->path, name) : 0;
}

static int furnish(struct git_job *call)
{
    AUTO_USER_DIRS struct user_dirs user = {0};
    TRY(user_dirs_find(&user));
    const char *top = work_tree(call->command);
    if (!top || !git_open(&user, top, &call->repository) || !call->repository.git_dir)
        return fail(ENOENT, "cannot run git as the user: the work tree is no repository");
    AUTO_BUF struct buf config = {0};
    const int checks = git_settings_write(call->command, &user, &call->repository, &config);
    TRY(checks);
    static const char *const directories[] = {"empty", "objects", "objects/info", "objects/pack"};
    for (size_t i = 0; i < COUNT(directories); i++)
        if (mkdirat(call->fd, directories[i], 0700) < 0)
            return fail(errno, "cannot fill %s: %m", call->path);
    if (user_command_is(call->command, "git", "push"))
        TRY(git_hook_install(call->command, checks, call->path, &config));
    TRY(put(call, "config", config.data));
    gitconfig_parse(config.data, &call->settings);
    TRY(put(call, "objects/info/alternates", "../" BORROWED "\n"));
    point_git_at(call);
    return git_copy(call->command, &call->repository, call->fd);
}

/* Adds "NAME OBJECT" for each tracking ref and tag. */
static int list_refs(const struct git_job *call, struct strings *out)
{
    char *const words[] = {"git",
                           "for-each-ref",
                           "--format=%(if)%(symref)%(then)%(else)%(refname) %(objectname)%(end)",
                           "refs/remotes",
                           "refs/tags",
                           NULL};
    AUTO_BUF struct buf text = {0};
    TRY(user_command_capture(call->command, call->empty, words, &text));
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            strings_add(out, line);
    return 0;
}

/* Writes `verb` and the line for each one that `other` lacks: by name alone, or also by object. */
static void write_missing(const char *verb, const struct strings *lines,
                          const struct strings *other, const char *end, struct buf *out)
{
    struct map known = MAP_OF(bool);
    for (size_t i = 0; i < other->count; i++)
        map_put(&known, hash_bytes(0, other->item[i], strcspn(other->item[i], end)));
    for (size_t i = 0; i < lines->count; i++) {
        const size_t length = strcspn(lines->item[i], end);
        if (!map_get(&known, hash_bytes(0, lines->item[i], length)))
            buf_printf(out, "%s %.*s\n", verb, (int)length, lines->item[i]);
    }
    map_clear(&known);
}

/* Takes `fd`, which may be an error. */
static int hand_over(const struct git_job *call, const char *key, int fd)
{
    AUTO_CLOSE int taken = fd;
    AUTO_BUF struct buf text = {0};
    record_add(&text, key, "s", call->repository.git_dir);
    int result = taken < 0 ? taken : channel_send(call->command->connection, &text, &taken, 1);
    return result < 0 ? fail(result, "cannot hand over what git brought: %m") : 0;
}

static int hand_over_refs(const struct git_job *call, const char *verb, const struct strings *lines,
                          const struct strings *other, const char *end)
{
    AUTO_BUF struct buf script = {0};
    write_missing(verb, lines, other, end, &script);
    return script.size ? hand_over(call, "refs", sealed_file_make(&script)) : 0;
}

/* What `push -u` has recorded. */
static int hand_over_upstreams(const struct git_job *call)
{
    AUTO_FREE char *config = path_join(call->path, "config");
    CLEANUP(strings_free) struct strings keys = {0};
    CLEANUP(strings_free) struct strings values = {0};
    (void)gitconfig_load(config, &keys, &values);
    for (size_t i = 0; i < keys.count; i++) {
        AUTO_FREE char *setting = xprintf("%s=%s", keys.item[i], values.item[i]);
        if (fnmatch("branch.*", keys.item[i], 0) == 0 && !strings_has(&call->settings, setting) &&
            channel_say(call->command->connection, "upstream", "sss", call->repository.git_dir,
                        keys.item[i], values.item[i]) < 0)
            return fail(EPIPE, "the agent went away");
    }
    return 0;
}

static int hand_over_all(const struct git_job *call, const struct strings *before)
{
    AUTO_FREE char *packs = path_join(call->path, "objects/pack");
    CLEANUP(strings_free) struct strings names = {0};
    (void)disk_list(packs, DT_REG, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *pack = path_join("objects/pack", names.item[i]);
        if (fnmatch("*.pack", pack, 0) == 0)
            TRY(hand_over(call, "pack", path_open(call->fd, pack, O_RDONLY)));
    }
    CLEANUP(strings_free) struct strings after = {0};
    TRY(list_refs(call, &after));
    /* Apart, since a ref may have given way to a directory of the same name. */
    TRY(hand_over_refs(call, "delete", before, &after, " "));
    TRY(hand_over_refs(call, "update", &after, before, ""));
    TRY(hand_over_upstreams(call));
    AUTO_BUF struct buf fetched = {0};
    if (read_file(call->fd, "FETCH_HEAD", PLAN_BYTES, &fetched) < 0)
        return 0;
    return hand_over(call, "fetched", sealed_file_make(&fetched));
}

static int run_in(struct git_job *call)
{
    TRY(furnish(call));
    if (!user_command_is(call->command, "git", NULL))
        return user_command_run(call->command, call->empty);
    CLEANUP(strings_free) struct strings before = {0};
    TRY(list_refs(call, &before));
    int status = user_command_run(call->command, call->empty);
    TRY(status);
    TRY(hand_over_all(call, &before));
    return status;
}

int private_git_run(struct user_command *command)
{
    /* No agent can reach it. */
    const char *store = command->trust.plans[SURVEY_USERS].store;
    AUTO_FREE char *path = path_join(store, "git-XXXXXX");
    if (!mkdtemp(path))
        return fail(errno, "cannot make a git directory in %s: %m", store);
    AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *empty = path_join(path, "empty");
    struct git_job call = {.command = command, .path = path, .fd = fd, .empty = empty};
    int result = fd < 0 ? fail(errno, "cannot open %s: %m", path) : run_in(&call);
    git_dirs_free(&call.repository);
    strings_free(&call.settings);
    remove_tree(AT_FDCWD, path);
    return result;
}
