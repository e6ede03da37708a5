#include "survey/tool_paths.h"

#include "base/error.h"
#include "base/path.h"
#include "policy/environment.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

#define ABOVE ".../"
#define BOM "\xef\xbb\xbf"
enum { SETTINGS_LIMIT = 1 << 18 };

static const char *const base_directories[][2] = {{"XDG_CONFIG_HOME", ".config"},
                                                  {"XDG_DATA_HOME", ".local/share"},
                                                  {"XDG_STATE_HOME", ".local/state"},
                                                  {"XDG_CACHE_HOME", ".cache"}};

void tool_scope_free(struct tool_scope *scope)
{
    strings_free(&scope->places);
    strings_free(&scope->inside);
}

int tool_paths_check(const char *typed)
{
    const size_t length = strcspn(typed, "/:");
    const bool variable = *typed == '$' && length > 1 && strcspn(typed, "{}()") >= length;
    if (variable || *typed == '/' || (*typed == '~' && length == 1) ||
        strncmp(typed, ABOVE, strlen(ABOVE)) == 0)
        return 0;
    return fail(EINVAL, "cannot expand \"%s\" (start with ~/, with / or with $NAME)", typed);
}

static char *setting_value(const char *line, const char *key)
{
    line += strncmp(line, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
    line += strspn(line, " \t\"");
    if (strncasecmp(line, key, strlen(key)) != 0)
        return NULL;
    line += strlen(key);
    line += strspn(line, " \t\"");
    if (*line != '=' && *line != ':')
        return NULL;
    line += 1 + strspn(line + 1, " \t");
    const bool quoted = *line == '"' || *line == '\'';
    size_t length = strcspn(line + quoted, quoted ? (char[]){*line, '\0'} : "#;");
    while (!quoted && length && strchr(" \t", line[length - 1]))
        length--;
    return xmemdup(line + quoted, length);
}

char *tool_paths_setting(const char *file, const char *key)
{
    AUTO_BUF struct buf text = {0};
    char *value = NULL;
    if (disk_read("/", file, SETTINGS_LIMIT, &text) < 0)
        return NULL;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\r\n"));) {
        char *later = setting_value(line, key);
        if (later) {
            free(value);
            value = later;
        }
    }
    return value;
}

/* NULL unless it is absolute, or starts at the home. */
static char *absolute(const struct tool_scope *scope, const char *value)
{
    AUTO_FREE char *path = NULL;
    if (!value || (*value == '$' && !strstr(value, "HOME")) || profile_parse_path(value, &path) < 0)
        return NULL;
    if (*path == '~')
        return xconcat(scope->showing->user->home, path + 1);
    return *path == '/' ? TAKE_PTR(path) : NULL;
}

static char *variable_path(const struct tool_scope *scope, const char *name, bool inside)
{
    const char *known = environment_get(inside ? &scope->inside : &scope->places, name);
    if (strcmp(name, "WORK_TREE") == 0)
        return absolute(scope, scope->showing->claims->work_tree);
    if (known || strcmp(name, "HOME") == 0)
        return absolute(scope, known ? known : "~");
    char *path = inside ? NULL : absolute(scope, getenv(name));
    for (size_t i = 0; !path && i < COUNT(base_directories); i++)
        if (strcmp(name, base_directories[i][0]) == 0)
            path = path_join(scope->showing->user->home, base_directories[i][1]);
    return path;
}

/* For a work tree outside the home: the nearest directory at or above it that has the name. */
static char *directory_above(const struct tool_scope *scope, const char *name)
{
    const char *top = scope->showing->claims->work_tree;
    if (!top || path_below(scope->showing->user->home, top))
        return NULL;
    for (AUTO_FREE char *at = xstrdup(top); at[1];) {
        if (disk_has(at, name))
            return TAKE_PTR(at);
        AUTO_FREE char *below = at;
        at = path_parent(below);
    }
    return NULL;
}

/* What the part before the first slash stands for. */
static char *start_of(const struct tool_scope *scope, const char *typed, bool inside)
{
    AUTO_FREE char *first = xmemdup(typed, strcspn(typed, "/"));
    if (*first == '$')
        return variable_path(scope, first + 1, inside);
    if (*first == '.')
        return directory_above(scope, typed + strlen(ABOVE));
    return xstrdup(*first ? scope->showing->user->home : "");
}

static char *expand(const struct tool_scope *scope, const char *typed, bool inside)
{
    AUTO_FREE char *start = start_of(scope, typed, inside);
    return start ? xconcat(start, typed + strcspn(typed, "/")) : NULL;
}

char *tool_paths_expand(const struct tool_scope *scope, const char *typed)
{
    const char *colon = strchrnul(typed, ':');
    AUTO_FREE char *name = xmemdup(typed, (size_t)(colon - typed));
    AUTO_FREE char *path = expand(scope, name, false);
    if (!path || !*colon)
        return TAKE_PTR(path);
    /* A file that an agent can write chooses nothing. */
    AUTO_FOUND struct found file = disk_find("/", path);
    if (!showing_trusts(scope->showing, &file) || showing_is_agents(scope->showing, file.path))
        return NULL;
    AUTO_FREE char *value = tool_paths_setting(file.path, colon + 1);
    return absolute(scope, value);
}

char *tool_paths_expand_inside(const struct tool_scope *scope, const char *typed)
{
    return expand(scope, typed, true);
}

static void put(struct strings *list, const char *name, const char *path)
{
    AUTO_FREE char *start = xconcat(name, "="), *entry = xconcat(start, path ? path : "");
    environment_put(list, entry);
}

void tool_paths_define(struct tool_scope *scope, const char *name, const struct strings *sources,
                       bool moves)
{
    AUTO_FREE char *path = absolute(scope, getenv(name));
    moves = moves && path && path_below(scope->showing->user->home, path);
    for (size_t i = 0; !path && i < sources->count; i++) {
        const char *source = sources->item[i];
        path = tool_paths_expand(scope, source);
        const bool guess = strchr("~/", *source) && !strchr(source, ':') && i + 1 < sources->count;
        if (path && guess && !disk_has("/", path))
            free_at(&path);
    }
    if (path && !path_is_clean(path)) {
        AUTO_FOUND struct found found = disk_find("/", path);
        free_at(&path);
        path = showing_trusts(scope->showing, &found) || !found.links.count ? TAKE_PTR(found.path)
                                                                            : NULL;
    }
    AUTO_FREE char *usual = expand(scope, sources->item[sources->count - 1], true);
    put(&scope->places, name, path);
    put(&scope->inside, name, moves ? path : usual);
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each part of the pattern */
void tool_paths_match(const char *directory, const char *pattern, struct strings *out)
{
    pattern += strspn(pattern, "/");
    if (!strchr(pattern, '*')) {
        AUTO_FREE char *path = *pattern ? path_join(directory, pattern) : xstrdup(directory);
        strings_add(out, path);
        return;
    }
    AUTO_FREE char *part = xmemdup(pattern, strcspn(pattern, "/"));
    CLEANUP(strings_free) struct strings names = {0};
    if (strchr(part, '*'))
        (void)disk_list(directory, DT_UNKNOWN, &names);
    else
        strings_add(&names, part);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *below = path_join(directory, names.item[i]);
        if (fnmatch(part, names.item[i], FNM_NOESCAPE) == 0)
            tool_paths_match(below, pattern + strlen(part), out);
    }
}

void tool_paths_list(const struct tool_scope *scope, const char *typed, struct strings *out)
{
    const bool wild = strchr(typed, '*') != NULL;
    AUTO_FREE char *start = wild ? start_of(scope, typed, false) : tool_paths_expand(scope, typed);
    if (start)
        tool_paths_match(*start ? start : "/", wild ? typed + strcspn(typed, "/") : "", out);
}
