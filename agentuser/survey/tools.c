#include "survey/tools.h"

#include "base/path.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#define RULE BUILT_IN "a tool chain"
#define NODE_MODULES "/node_modules/"
enum { DIRECTORY_LIMIT = 128 };

/* Managers whose programs need more than the lib beside their bin. Paths start at the home. */
static const struct manager {
    const char *programs; /* a directory on PATH at or below this one shows that it is in use */
    const char *needs;
    const char *variable; /* tells the manager where `needs` is */
} managers[] = {
    {".cargo/bin", ".rustup", "RUSTUP_HOME"},
    {".pyenv", ".pyenv", "PYENV_ROOT"},
    {".rbenv", ".rbenv", "RBENV_ROOT"},
    {".nodenv", ".nodenv", "NODENV_ROOT"},
    {".volta", ".volta", "VOLTA_HOME"},
    {".asdf", ".asdf", "ASDF_DATA_DIR"},
    {".elan", ".elan", "ELAN_HOME"},
    {".local/share/mise", ".local/share/mise", "MISE_DATA_DIR"},
    {".bun/bin", ".bun/install/global", NULL},
    {".sdkman/candidates", ".sdkman/candidates", NULL},
    {".ghcup", ".ghcup", NULL},
};

/* Directories that many programs share. None is ever opened whole. */
static const char *const shared[] = {"",        ".local", ".local/share", ".local/state",
                                     ".config", ".cache"};

struct tool_search {
    const struct user_dirs *user;
    struct claims *claims;
    struct strings *variables;
    struct strings directories; /* of programs; those still to be looked at are at the end */
};

static bool is_shared(const struct tool_search *search, const char *path)
{
    const char *rest = path_below(search->user->home, path);
    for (size_t i = 0; rest && i < COUNT(shared); i++)
        if (strcmp(rest, shared[i]) == 0)
            return true;
    return false;
}

static bool is_agents_ground(const struct tool_search *search, const char *path)
{
    for (size_t i = 0; i < search->claims->count; i++) {
        const struct claim *claim = &search->claims->item[i];
        if (zone_lets_create(&(struct zone){.kind = claim->kind}) && path_below(claim->path, path))
            return true;
    }
    return search->claims->work_tree && path_below(search->claims->work_tree, path);
}

static bool is_trusted(const struct tool_search *search, const struct found *found)
{
    for (size_t i = 0; i < found->links.count; i++)
        if (is_agents_ground(search, found->links.item[i]))
            return false;
    return !found->error && path_below(search->user->home, found->path) &&
           !is_shared(search, found->path);
}

/* Through no symlink: that would be hidden, and another project's agent may have planted it. */
static void expose(struct tool_search *search, const char *directory, const char *name)
{
    AUTO_FOUND struct found found = disk_find(directory, name);
    if (!found.links.count && is_trusted(search, &found))
        claims_add(search->claims, ROLE_TOOL, ZONE_READ, found.path, 0, RULE);
}

static void set_variable(struct tool_search *search, const char *name, const char *value)
{
    AUTO_FREE char *entry = xprintf("%s=%s", name, value);
    strings_add(search->variables, entry);
}

static void add_directory(struct tool_search *search, const char *path)
{
    if (!strings_has(&search->directories, path) && search->directories.count < DIRECTORY_LIMIT)
        strings_add(&search->directories, path);
}

/* A link such as tool/versions/current works only if the directory that holds it is there. */
static void expose_links(struct tool_search *search, const struct found *program)
{
    for (size_t i = 0; i < program->links.count; i++) {
        AUTO_FREE char *parent = path_parent(program->links.item[i]);
        const char *rest = path_below(search->user->home, parent);
        if (rest && strchr(rest, '/') && path_below(parent, program->path))
            expose(search, parent, "");
    }
}

static void expose_program(struct tool_search *search, const char *directory, const char *name)
{
    AUTO_FOUND struct found program = disk_find(directory, name);
    if (!S_ISREG(program.mode) || !(program.mode & S_IXUSR) || !is_trusted(search, &program))
        return;
    if (is_agents_ground(search, program.path))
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

static void expose_manager(struct tool_search *search, const struct manager *manager)
{
    const char *moved = manager->variable ? getenv(manager->variable) : NULL;
    AUTO_FOUND struct found needs =
        disk_find(search->user->home, moved && *moved == '/' ? moved : manager->needs);
    expose(search, needs.path, "");
    if (!needs.error && manager->variable)
        set_variable(search, manager->variable, needs.path);
}

/* What an installation keeps beside its bin. Never the whole of it: logins are kept there too. */
static void expose_prefix(struct tool_search *search, const char *prefix)
{
    static const char *const parts[] = {"lib", "lib64", "libexec", "include", "pyvenv.cfg"};
    static const char *const go_parts[] = {"pkg", "src", "go.env", "VERSION"};
    if (strcmp(prefix, search->user->home) == 0)
        return;
    for (size_t i = 0; i < COUNT(parts); i++)
        expose(search, prefix, parts[i]);
    if (disk_has(prefix, "pkg/tool"))
        for (size_t i = 0; i < COUNT(go_parts); i++)
            expose(search, prefix, go_parts[i]);
    if (is_shared(search, prefix) && disk_has(prefix, "lib"))
        set_variable(search, "PYTHONUSERBASE", prefix);
}

static void expose_directory(struct tool_search *search, const char *directory)
{
    for (size_t i = 0; i < COUNT(managers); i++) {
        AUTO_FREE char *programs = path_join(search->user->home, managers[i].programs);
        if (path_below(programs, directory))
            expose_manager(search, &managers[i]);
    }
    AUTO_FREE char *prefix = path_parent(directory);
    expose(search, directory, "");
    if (strcmp(path_name(directory), "bin") == 0)
        expose_prefix(search, prefix);
    CLEANUP(strings_free) struct strings links = {0};
    if (!is_agents_ground(search, directory))
        (void)disk_list(directory, DT_LNK, &links);
    for (size_t i = 0; i < links.count; i++)
        expose_program(search, directory, links.item[i]);
}

/* A link deep in the home, such as a project's .venv/bin, must at least lead to a bin. */
static bool is_program_directory(const struct tool_search *search, const struct found *found)
{
    for (size_t i = 0; i < found->links.count; i++) {
        AUTO_FREE char *parent = path_parent(found->links.item[i]);
        if (path_below(search->user->home, parent) && !is_shared(search, parent) &&
            strcmp(path_name(found->path), "bin") != 0)
            return false;
    }
    return S_ISDIR(found->mode) && is_trusted(search, found) && !strchr(found->path, ':');
}

/* The agent's PATH names each of the home's directories by its real path, since a symlink that
 * leads there may be hidden. */
static void search_path(struct tool_search *search, const char *path, const char *command)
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
        buf_printf(&real, "%s%s", ours ? found.path : entry, rest ? ":" : "");
    }
    set_variable(search, "PATH", real.data);
}

/* A link in a bin that is not on PATH would be hidden, although its target is not. */
static void expose_command(struct tool_search *search, const char *command)
{
    AUTO_FREE char *typed = xmemdup(command, (size_t)(strrchr(command, '/') - command) + 1);
    AUTO_FOUND struct found directory = disk_find(search->user->here, typed);
    if (strcmp(path_name(directory.path), "bin") == 0 && is_program_directory(search, &directory))
        add_directory(search, directory.path);
    expose_program(search, search->user->here, command);
}

void tools_find(const struct user_dirs *user, const char *command, struct claims *claims,
                struct strings *variables)
{
    struct tool_search search = {user, claims, variables, {0}};
    const char *path = getenv("PATH");
    bool by_path = command && strchr(command, '/');
    search_path(&search, path ? path : "/usr/local/bin:/usr/bin:/bin", by_path ? NULL : command);
    if (by_path)
        expose_command(&search, command);
    for (size_t i = 0; i < search.directories.count; i++)
        expose_directory(&search, search.directories.item[i]);
    strings_free(&search.directories);
}
