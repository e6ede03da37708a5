#include "survey/programs.h"

#include "base/path.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#define RULE BUILT_IN "a tool chain"
#define NODE_MODULES "/node_modules/"
enum { DIRECTORY_LIMIT = 128 };

struct program_search {
    struct showing *showing;
    const struct strings *marks;
    const char *home;
    struct strings directories; /* of programs; those still to be looked at are at the end */
};

static bool is_trusted(const struct program_search *search, const struct found *found)
{
    for (size_t i = 0; i < found->links.count; i++)
        if (showing_is_agents(search->showing, found->links.item[i]))
            return false;
    return !found->error && path_below(search->home, found->path) &&
           !showing_is_shared(search->showing, found->path);
}

/* Through no symlink: that would be hidden, and another project's agent may have planted it. */
static void expose(struct program_search *search, const char *directory, const char *name)
{
    AUTO_FOUND struct found found = disk_find(directory, name);
    if (!found.links.count && is_trusted(search, &found))
        showing_add(search->showing, found.path, RULE);
}

static void add_directory(struct program_search *search, const char *path)
{
    if (!strings_has(&search->directories, path) && search->directories.count < DIRECTORY_LIMIT)
        strings_add(&search->directories, path);
}

/* A link such as tool/versions/current works only if the directory that holds it is there. */
static void expose_links(struct program_search *search, const struct found *program)
{
    for (size_t i = 0; i < program->links.count; i++) {
        AUTO_FREE char *parent = path_parent(program->links.item[i]);
        const char *rest = path_below(search->home, parent);
        if (rest && strchr(rest, '/') && path_below(parent, program->path))
            expose(search, parent, "");
    }
}

static void expose_program(struct program_search *search, const char *directory, const char *name)
{
    AUTO_FOUND struct found program = disk_find(directory, name);
    if (!S_ISREG(program.mode) || !(program.mode & S_IXUSR) || !is_trusted(search, &program))
        return;
    if (showing_is_agents(search->showing, program.path))
        return;
    expose_links(search, &program);
    AUTO_FREE char *parent = path_parent(program.path);
    const char *modules = strstr(program.path, NODE_MODULES);
    if (modules) {
        AUTO_FREE char *prefix = xmemdup(program.path, (size_t)(modules - program.path));
        expose(search, prefix, "node_modules");
    } else if (strcmp(path_name(parent), "bin") == 0) {
        add_directory(search, parent);
    } else {
        expose(search, program.path, "");
    }
}

/* What an installation keeps beside its bin. The whole of it only if a tool's file knows it by a
 * mark, since logins are kept in such places too. */
static void expose_prefix(struct program_search *search, const char *prefix)
{
    static const char *const parts[] = {"lib", "lib64", "libexec", "include", "pyvenv.cfg"};
    if (strcmp(prefix, search->home) == 0)
        return;
    for (size_t i = 0; i < search->marks->count; i++)
        if (disk_has(prefix, search->marks->item[i]))
            expose(search, prefix, "");
    for (size_t i = 0; i < COUNT(parts); i++)
        expose(search, prefix, parts[i]);
}

static void expose_directory(struct program_search *search, const char *directory)
{
    AUTO_FREE char *prefix = path_parent(directory);
    if (strcmp(path_name(directory), "bin") == 0)
        expose_prefix(search, prefix);
    expose(search, directory, "");
    CLEANUP(strings_free) struct strings links = {0};
    if (!showing_is_agents(search->showing, directory))
        (void)disk_list(directory, DT_LNK, &links);
    for (size_t i = 0; i < links.count; i++)
        expose_program(search, directory, links.item[i]);
}

/* A link deep in the home, such as a project's .venv/bin, must at least lead to a bin. */
static bool is_program_directory(const struct program_search *search, const struct found *found)
{
    for (size_t i = 0; i < found->links.count; i++) {
        AUTO_FREE char *parent = path_parent(found->links.item[i]);
        if (path_below(search->home, parent) && !showing_is_shared(search->showing, parent) &&
            strcmp(path_name(found->path), "bin") != 0)
            return false;
    }
    return S_ISDIR(found->mode) && is_trusted(search, found) && !strchr(found->path, ':');
}

/* Such as ~/.nix-profile/bin. */
static bool is_behind_hidden_link(const struct program_search *search, const struct found *found)
{
    bool hidden = false;
    for (size_t i = 0; i < found->links.count; i++)
        hidden |= showing_is_closed(search->showing, found->links.item[i]);
    return hidden && showing_trusts(search->showing, found) && !strchr(found->path, ':');
}

/* The agent's PATH names a directory by its real path where a symlink on the way may be hidden. */
static void search_path(struct program_search *search, const char *path, const char *command)
{
    AUTO_FREE char *copy = xstrdup(path);
    AUTO_BUF struct buf real = {0};
    for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));) {
        AUTO_FOUND struct found found = disk_find("/", *entry == '/' ? entry : "/");
        bool ours = is_program_directory(search, &found);
        if (ours)
            add_directory(search, found.path);
        else if (command && *entry == '/')
            expose_program(search, entry, command);
        ours |= is_behind_hidden_link(search, &found);
        buf_printf(&real, "%s%s", ours ? found.path : entry, rest ? ":" : "");
    }
    showing_set(search->showing, "PATH", real.data);
}

/* A link in a bin that is not on PATH would be hidden, although its target is not. */
static void expose_command(struct program_search *search, const char *command)
{
    AUTO_FREE char *typed = xmemdup(command, (size_t)(strrchr(command, '/') - command) + 1);
    AUTO_FOUND struct found directory = disk_find(search->showing->user->here, typed);
    if (strcmp(path_name(directory.path), "bin") == 0 && is_program_directory(search, &directory))
        add_directory(search, directory.path);
    expose_program(search, search->showing->user->here, command);
}

void programs_show(struct showing *showing, const struct strings *marks, const char *command)
{
    struct program_search search = {showing, marks, showing->user->home, {0}};
    const char *path = getenv("PATH");
    bool by_path = command && strchr(command, '/');
    search_path(&search, path ? path : "/usr/local/bin:/usr/bin:/bin", by_path ? NULL : command);
    if (by_path)
        expose_command(&search, command);
    for (size_t i = 0; i < search.directories.count; i++)
        expose_directory(&search, search.directories.item[i]);
    strings_free(&search.directories);
}
