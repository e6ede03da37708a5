#include "survey/gitconfig.h"

#include "base/error.h"
#include "base/path.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

enum { FILE_LIMIT = 1 << 20, INCLUDE_LIMIT = 32 };

/* Each of these reads from `at`, and returns where it stopped. */

static const char *read_name(const char *at, struct buf *out)
{
    for (; isalnum((unsigned char)*at) || *at == '-' || *at == '.'; at++)
        buf_add(out, &(char){(char)tolower((unsigned char)*at)}, 1);
    return at + strspn(at, " \t");
}

static const char *read_value(const char *at, const char *stops, struct buf *out)
{
    size_t kept = out->size;
    bool quoted = false;
    for (at += strspn(at, " \t"); *at && *at != '\n' && (quoted || !strchr(stops, *at)); at++) {
        if (*at == '"') {
            quoted = !quoted;
        } else if (*at == '\\' && at[1]) {
            at += at[1] == '\r' && at[2] == '\n' ? 2 : 1;
            if (*at != '\n')
                buf_add(out, *at == 'n' ? "\n" : *at == 't' ? "\t" : *at == 'b' ? "\b" : at, 1);
        } else {
            buf_add(out, at, 1);
        }
        if (quoted || !isspace((unsigned char)*at))
            kept = out->size;
    }
    buf_cut(out, kept);
    return at;
}

static const char *read_section(const char *at, struct buf *section)
{
    buf_cut(section, 0);
    at = read_name(at + 1, section);
    if (*at == '"') {
        buf_text(section, ".");
        for (at++; *at && *at != '"' && *at != '\n'; at++) {
            at += *at == '\\' && at[1] && at[1] != '\n';
            buf_add(section, at, 1);
        }
        at += *at == '"';
    }
    return at + (*at == ']');
}

void gitconfig_split(const char *text, struct strings *keys, struct strings *values)
{
    AUTO_BUF struct buf section = {0};
    const char *at = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    while (*(at += strspn(at, " \t\r\n"))) {
        if (*at == '[') {
            at = read_section(at, &section);
            continue;
        }
        if (isalpha((unsigned char)*at)) {
            AUTO_BUF struct buf key = {0};
            AUTO_BUF struct buf value = {0};
            buf_printf(&key, "%s.", section.data ? section.data : "");
            at = read_name(at, &key);
            const bool bare = strchr("\r\n", *at), sound = bare || *at == '=';
            buf_text(&value, bare ? "true" : "");
            if (*at == '=')
                at = read_value(at + 1, "#;", &value);
            if (sound) {
                strings_add(keys, key.data);
                strings_add(values, value.data);
            }
        }
        at += strcspn(at, "\n");
    }
}

static void add_setting(struct strings *out, const char *key, const char *value)
{
    AUTO_FREE char *setting = xprintf("%s=%s", key, value);
    strings_add(out, setting);
}

void gitconfig_parse(const char *text, struct strings *out)
{
    CLEANUP(strings_free) struct strings keys = {0};
    CLEANUP(strings_free) struct strings values = {0};
    gitconfig_split(text, &keys, &values);
    for (size_t i = 0; i < keys.count; i++)
        add_setting(out, keys.item[i], values.item[i]);
}

int gitconfig_load(const char *path, struct strings *keys, struct strings *values)
{
    AUTO_BUF struct buf text = {0};
    TRY(disk_read("/", path, FILE_LIMIT, &text));
    gitconfig_split(text.data ? text.data : "", keys, values);
    return 0;
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

char *gitconfig_name(const struct user_dirs *user, const char *including, const char *value)
{
    if (*value == '~' && value[1] == '/')
        return path_join(user->home, value + 2);
    return *value == '/'
               ? xstrdup(value)
               : xprintf("%.*s/%s", (int)(strrchr(including, '/') - including), including, value);
}

char *gitconfig_condition(const struct user_dirs *user, const char *file, const char *key)
{
    if (strcmp(key, "include.path") == 0)
        return xstrdup("");
    if (fnmatch("includeif.?*.path", key, 0) != 0)
        return NULL;
    const char *start = strchr(key, '.') + 1;
    AUTO_FREE char *typed = xmemdup(start, (size_t)(strrchr(key, '.') - start));
    const char *pattern = after(typed, "gitdir:") ?: after(typed, "gitdir/i:");
    if (!pattern || (!after(pattern, "~/") && !after(pattern, "./")))
        return TAKE_PTR(typed);
    AUTO_FREE char *base = *pattern == '~' ? xstrdup(user->home) : path_parent(file);
    struct buf whole = {0};
    buf_add(&whole, typed, (size_t)(pattern - typed));
    for (const char *at = base; base[1] && *at; at++)
        buf_printf(&whole, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    buf_text(&whole, pattern + 1);
    return whole.data;
}

static void split_parts(const char *path, struct strings *out)
{
    AUTO_FREE char *copy = xstrdup(path);
    for (char *rest = copy; rest;)
        strings_add(out, strsep(&rest, "/"));
}

/* Git's patterns: a part that is two stars stands for any number of parts. */
static bool matches(const char *pattern, const char *text, int flags)
{
    CLEANUP(strings_free) struct strings want = {0};
    CLEANUP(strings_free) struct strings have = {0};
    split_parts(pattern, &want);
    split_parts(text, &have);
    size_t w = 0, resume = 0, taken = 0;
    for (size_t h = 0; h < have.count;) {
        if (w < want.count && strcmp(want.item[w], "**") == 0) {
            resume = ++w;
            taken = h;
        } else if (w < want.count && fnmatch(want.item[w], have.item[h], flags) == 0) {
            w++;
            h++;
        } else if (resume) {
            w = resume;
            h = ++taken;
        } else {
            return false;
        }
    }
    return w == want.count;
}

static bool has_remote(const char *git_dir, const char *pattern)
{
    AUTO_FREE char *common = disk_line(git_dir, "commondir");
    AUTO_FOUND struct found directory = disk_find(git_dir, common ? common : "");
    AUTO_FREE char *config = path_join(directory.path, "config");
    CLEANUP(strings_free) struct strings keys = {0};
    CLEANUP(strings_free) struct strings values = {0};
    (void)gitconfig_load(config, &keys, &values);
    for (size_t i = 0; i < keys.count; i++)
        if (fnmatch("remote.*.url", keys.item[i], 0) == 0 && matches(pattern, values.item[i], 0))
            return true;
    return false;
}

bool gitconfig_holds(const char *condition, const char *git_dir)
{
    if (!*condition || !git_dir)
        return !*condition;
    const char *url = after(condition, "hasconfig:remote.*.url:");
    if (url)
        return has_remote(git_dir, url);
    const char *tail = condition[strlen(condition) - 1] == '/' ? "**" : "";
    const char *branch = after(condition, "onbranch:");
    if (branch) {
        AUTO_FREE char *head = disk_line(git_dir, "HEAD");
        AUTO_FREE char *pattern = xprintf("ref: refs/heads/%s%s", branch, tail);
        return head && matches(pattern, head, 0);
    }
    const char *exact = after(condition, "gitdir:");
    const char *typed = exact ? exact : after(condition, "gitdir/i:");
    if (!typed)
        return false;
    AUTO_FREE char *pattern = xprintf("%s%s%s", *typed == '/' ? "" : "**/", typed, tail);
    return matches(pattern, git_dir, exact ? 0 : FNM_CASEFOLD);
}

struct gitconfig_reading {
    const struct user_dirs *user;
    const char *git_dir;
    int files_left;
    struct strings *out;
    const struct trust *trust; /* or NULL */
};

/* NOLINTNEXTLINE(misc-no-recursion): at most INCLUDE_LIMIT deep */
static void read_one(struct gitconfig_reading *reading, const char *directory, const char *name)
{
    AUTO_FREE char *beside = path_join(directory, "config");
    AUTO_FREE char *typed = gitconfig_name(reading->user, beside, name);
    AUTO_FOUND struct found file = disk_find("/", typed);
    CLEANUP(strings_free) struct strings keys = {0};
    CLEANUP(strings_free) struct strings values = {0};
    if (file.error || (reading->trust && !trust_holds(reading->trust, &file)) ||
        reading->files_left-- <= 0 || gitconfig_load(file.path, &keys, &values) < 0)
        return;
    AUTO_FREE char *parent = path_parent(typed);
    for (size_t i = 0; i < keys.count; i++) {
        AUTO_FREE char *condition = gitconfig_condition(reading->user, file.path, keys.item[i]);
        if (condition && gitconfig_holds(condition, reading->git_dir))
            read_one(reading, parent, values.item[i]);
        else
            add_setting(reading->out, keys.item[i], values.item[i]);
    }
}

void gitconfig_read(const struct user_dirs *user, const char *directory, const char *name,
                    const char *git_dir, struct strings *out)
{
    read_one(&(struct gitconfig_reading){user, git_dir, INCLUDE_LIMIT, out, NULL}, directory, name);
}

void gitconfig_read_system(const struct user_dirs *user, const struct trust *trust,
                           const char *git_dir, struct strings *out)
{
    if (gitconfig_is_false(getenv("GIT_CONFIG_NOSYSTEM")))
        read_one(&(struct gitconfig_reading){user, git_dir, INCLUDE_LIMIT, out, trust}, "/",
                 getenv("GIT_CONFIG_SYSTEM") ?: "/etc/gitconfig");
}

static void read_global(struct gitconfig_reading *reading)
{
    const char *chosen = getenv("GIT_CONFIG_GLOBAL");
    if (!chosen)
        read_one(reading, reading->user->config, "git/config");
    read_one(reading, reading->user->home, chosen ? chosen : ".gitconfig");
}

void gitconfig_read_global(const struct user_dirs *user, const char *git_dir, struct strings *out)
{
    read_global(&(struct gitconfig_reading){user, git_dir, INCLUDE_LIMIT, out, NULL});
}

void gitconfig_read_trusted(const struct user_dirs *user, const struct trust *trust,
                            const char *git_dir, const char *config, struct strings *out)
{
    read_global(&(struct gitconfig_reading){user, git_dir, INCLUDE_LIMIT, out, trust});
    if (config)
        read_one(&(struct gitconfig_reading){user, git_dir, INCLUDE_LIMIT, out, trust}, "/",
                 config);
}

const char *gitconfig_get(const struct strings *settings, const char *key)
{
    for (size_t i = settings->count; i-- > 0;) {
        const char *rest = after(settings->item[i], key);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

void gitconfig_write(struct buf *out, const char *key, const char *value)
{
    buf_printf(out, "\t%s = \"", key);
    for (; *value; value++)
        buf_printf(out, "%s%c", strchr("\"\\\n", *value) ? "\\" : "",
                   *value == '\n' ? 'n' : *value);
    buf_text(out, "\"\n");
}

bool gitconfig_is_false(const char *value)
{
    static const char *const words[] = {"", "0", "no", "off", "false"};
    for (size_t i = 0; value && i < COUNT(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return true;
    return !value;
}

void gitconfig_write_whole(struct buf *out, const char *key, const char *value)
{
    const char *first = strchr(key, '.'), *last = strrchr(key, '.');
    if (!first || first == key || !last || !last[1] || strchr(key, '\n'))
        return;
    buf_printf(out, "[%.*s%s", (int)(first - key), key, first == last ? "" : " \"");
    for (const char *at = first + 1; at < last; at++)
        buf_printf(out, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    buf_text(out, first == last ? "]\n" : "\"]\n");
    gitconfig_write(out, last + 1, value);
}

void gitconfig_list_included(const struct user_dirs *user, const char *directory, const char *name,
                             const char *git_dir, struct strings *out)
{
    AUTO_FREE char *config = path_join(directory, name);
    CLEANUP(strings_free) struct strings keys = {0};
    CLEANUP(strings_free) struct strings values = {0};
    if (gitconfig_load(config, &keys, &values) < 0)
        return;
    for (size_t i = 0; i < keys.count; i++) {
        AUTO_FREE char *condition = gitconfig_condition(user, config, keys.item[i]);
        if (!condition || !gitconfig_holds(condition, git_dir))
            continue;
        AUTO_FREE char *next = gitconfig_name(user, config, values.item[i]);
        AUTO_FOUND struct found included = disk_find("/", next);
        if (!included.error)
            strings_add(out, included.path);
    }
}
