#include "guard/routes.h"

#include "base/error.h"
#include "base/path.h"
#include "guard/config.h"
#include "survey/disk.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_FILES = 64, MOST_LINKS = 256 };

#define INCLUDES "@(include|includeif.*).path"
/* Each is a command that git runs in the course of other work. */
#define COMMANDS                                                                                   \
    "@(core.@(fsmonitor|editor|pager|sshcommand|askpass|gitproxy)|sequence.editor|pager.*|"        \
    "filter.*.@(clean|smudge|process)|diff.@(external|*.command|*.textconv)|merge.*.driver|"       \
    "credential.?(*.)helper|gpg.?(*.)program|hook.*.command|interactive.difffilter)"

void routes_free(struct routes *routes)
{
    strings_free(&routes->places);
    strings_free(&routes->links);
}

static struct found resolve(const struct routes *routes, const char *directory, const char *name)
{
    const bool in_home = strncmp(name, "~/", 2) == 0;
    return disk_find(in_home ? routes->home : directory, in_home ? name + 2 : name);
}

static void add(struct routes *routes, const struct found *found)
{
    if (!routes->top || !path_below(found->path, routes->top))
        strings_add(&routes->places, found->path);
    for (size_t i = 0; i < found->links.count; i++)
        strings_add(&routes->links, found->links.item[i]);
}

void routes_of_hooks(struct routes *routes, const char *directory, const char *name)
{
    AUTO_FOUND struct found hooks = resolve(routes, directory, name);
    CLEANUP(strings_free) struct strings links = {0};
    if (hooks.links.count)
        add(routes, &hooks);
    if (S_ISDIR(hooks.mode))
        (void)disk_list(hooks.path, DT_LNK, &links);
    for (size_t i = 0; i < links.count && i < MOST_LINKS; i++) {
        AUTO_FOUND struct found hook = disk_find(hooks.path, links.item[i]);
        if (hook.links.count && !S_ISDIR(hook.mode))
            add(routes, &hook);
    }
}

/* Any word that is a file may be the program, or its script. So may a first one that is missing. */
static void add_programs(struct routes *routes, const char *command)
{
    AUTO_FREE char *words = xstrdup(command);
    bool first = true;
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, " \t!\"';&|");
        if (!*word)
            continue;
        const bool is_program = TAKE(first, false), has_way = strchr(word, '/');
        if (!(has_way || (!is_program && strchr(word, '.'))) ||
            (!routes->top && !strchr("/~", *word)))
            continue;
        AUTO_FOUND struct found file = resolve(routes, routes->top, word);
        if (S_ISREG(file.mode) || (is_program && file.error == -ENOENT))
            add(routes, &file);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_FILES deep */
void routes_of_config(struct routes *routes, const char *directory, const char *name)
{
    AUTO_FOUND struct found file = resolve(routes, directory, name);
    AUTO_BUF struct buf text = {0};
    if (file.links.count)
        add(routes, &file);
    if (file.error || routes->files_read++ >= MOST_FILES ||
        disk_read("/", file.path, SNAPSHOT_LIMIT, &text) < 0)
        return;
    CLEANUP(strings_free) struct strings settings = {0};
    config_list(&text, &settings);
    AUTO_FREE char *beside = path_parent(file.links.count ? file.links.item[0] : file.path);
    for (size_t i = 0; i < settings.count; i++) {
        char *key = settings.item[i], *value = strchrnul(key, '\n');
        if (*value)
            *value++ = '\0';
        const bool has_start = routes->top || strchr("/~", *value);
        if (*value && fnmatch(INCLUDES, key, FNM_EXTMATCH) == 0) {
            AUTO_FOUND struct found included = resolve(routes, beside, value);
            add(routes, &included);
            routes_of_config(routes, beside, value);
        } else if (*value && has_start && strcmp(key, "core.hookspath") == 0) {
            AUTO_FOUND struct found hooks = resolve(routes, routes->top, value);
            /* husky's hooks run the scripts in the directory above. */
            AUTO_FOUND struct found above = disk_find(hooks.path, "..");
            if (strcmp(path_name(hooks.path), "_") == 0)
                add(routes, &above);
            if (!S_ISCHR(hooks.mode))
                add(routes, &hooks);
            routes_of_hooks(routes, routes->top, value);
        } else if (fnmatch(COMMANDS, key, FNM_EXTMATCH) == 0) {
            add_programs(routes, value);
        }
    }
}
