#include "survey/venv.h"

#include "base/path.h"
#include "survey/tool_paths.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

static bool is_interpreter(const struct found *found)
{
    AUTO_FREE char *bin = path_parent(found->path);
    const char *name = path_name(found->path);
    return S_ISREG(found->mode) && (found->mode & S_IXUSR) && strcmp(path_name(bin), "bin") == 0 &&
           (fnmatch("python*", name, 0) == 0 || fnmatch("pypy*", name, 0) == 0);
}

/* By the landmark that Python itself looks for. A project is none, whatever was put into it. */
static bool is_installation(const char *prefix)
{
    CLEANUP(strings_free) struct strings landmarks = {0};
    tool_paths_match(prefix, "lib*/py*/os.py", &landmarks);
    for (size_t i = 0; i < landmarks.count; i++) {
        AUTO_FOUND struct found found = disk_find("/", landmarks.item[i]);
        if (S_ISREG(found.mode))
            return !disk_has(prefix, ".git");
    }
    return false;
}

/* Such as ~/opt/python, beside the directory python-3.12 that it leads to. */
static void show_links(struct showing *showing, const struct found *python, const char *prefix)
{
    for (size_t i = 0; i < python->links.count; i++) {
        AUTO_FOUND struct found target = disk_find("/", python->links.item[i]);
        if (path_below(prefix, target.path) && !showing_is_agents(showing, python->links.item[i]))
            showing_link(showing, python->links.item[i]);
    }
}

static void show_interpreter(struct showing *showing, const struct found *python, const char *rule)
{
    static const char *const parts[] = {"bin", "lib", "lib64", "include", "ssl", "share/terminfo"};
    if (!is_interpreter(python) || !showing_is_closed(showing, python->path) ||
        showing_is_agents(showing, python->path))
        return;
    AUTO_FREE char *bin = path_parent(python->path);
    AUTO_FREE char *prefix = path_parent(bin);
    if (!is_installation(prefix))
        return;
    for (size_t i = 0; i < COUNT(parts); i++) {
        AUTO_FOUND struct found part = disk_find(prefix, parts[i]);
        if (!part.error && !part.links.count)
            showing_add(showing, part.path, rule);
    }
    show_links(showing, python, prefix);
}

static void show_environment(struct showing *showing, const char *directory, const char *name,
                             const char *rule)
{
    AUTO_FOUND struct found top = disk_find(directory, name);
    AUTO_FREE char *config = path_join(top.path, "pyvenv.cfg");
    AUTO_FREE char *home = top.error ? NULL : tool_paths_setting(config, "home");
    if (!home)
        return;
    AUTO_FOUND struct found linked = disk_find(top.path, "bin/python");
    show_interpreter(showing, &linked, rule);
    /* One that was made with --copies has only this to go by. */
    AUTO_FOUND struct found named = disk_find(*home == '/' ? home : top.path, "python3");
    show_interpreter(showing, &named, rule);
}

void venv_show(struct showing *showing, const char *name, const char *rule)
{
    const char *top = showing->claims->work_tree, *here = showing->user->here;
    if (*name == '/')
        show_environment(showing, "/", name, rule);
    if (*name == '/' || !top)
        return;
    for (AUTO_FREE char *at = xstrdup(path_below(top, here) ? here : top);;) {
        show_environment(showing, at, name, rule);
        if (strcmp(at, top) == 0)
            return;
        AUTO_FREE char *below = at;
        at = path_parent(below);
    }
}
