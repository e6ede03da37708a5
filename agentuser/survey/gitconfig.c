#include "survey/gitconfig.h"

#include "base/path.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

enum { FILE_LIMIT = 1 << 20, INCLUDE_LIMIT = 32 };

/* Each of these reads from `at`, and returns where it stopped. */

static const char *read_name(const char *at, struct buf *out)
{
    for (; isalnum((unsigned char)*at) || *at == '-' || *at == '.'; at++)
        buf_printf(out, "%c", tolower((unsigned char)*at));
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
                buf_add(out, *at == 'n' ? "\n" : *at == 't' ? "\t" : at, 1);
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
        at = read_value(at, "]", section);
    }
    return at + (*at == ']');
}

void gitconfig_parse(const char *text, struct strings *out)
{
    AUTO_BUF struct buf section = {0};
    const char *at = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    while (*(at += strspn(at, " \t\r\n"))) {
        if (*at == '[') {
            at = read_section(at, &section);
            continue;
        }
        AUTO_BUF struct buf setting = {0};
        buf_printf(&setting, "%s.", section.data ? section.data : "");
        at = read_name(at, &setting);
        if (*at == '=') {
            buf_text(&setting, "=");
            at = read_value(at + 1, "#;", &setting);
            strings_add(out, setting.data);
        }
        at += strcspn(at, "\n");
    }
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

struct gitconfig_reading {
    const struct user_dirs *user;
    const char *git_dir;
    int files_left;
    struct strings *out;
    const struct trust *trust; /* or NULL */
};

/* The file that a setting includes, or NULL. Of the conditions, only gitdir is known. */
static const char *included(const struct gitconfig_reading *reading, const char *setting)
{
    const char *exact = after(setting, "includeif.gitdir:");
    const char *typed = exact ? exact : after(setting, "includeif.gitdir/i:");
    const char *end = typed ? strstr(typed, ".path=") : NULL;
    if (!end || !reading->git_dir)
        return after(setting, "include.path=");
    bool home = *typed == '~';
    const char *start = home ? reading->user->home : *typed == '/' ? "" : "*/";
    AUTO_FREE char *pattern = xprintf("%s%.*s%s", start, (int)(end - typed) - home, typed + home,
                                      end[-1] == '/' ? "*" : "");
    bool matches = fnmatch(pattern, reading->git_dir, exact ? 0 : FNM_CASEFOLD) == 0;
    return matches ? after(end, ".path=") : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most INCLUDE_LIMIT deep */
static void read_one(struct gitconfig_reading *reading, const char *directory, const char *name)
{
    AUTO_FOUND struct found file = user_dirs_resolve(reading->user, directory, name);
    AUTO_BUF struct buf text = {0};
    if (file.error || (reading->trust && !trust_holds(reading->trust, &file)) ||
        reading->files_left-- <= 0 || disk_read("/", file.path, FILE_LIMIT, &text) < 0)
        return;
    CLEANUP(strings_free) struct strings settings = {0};
    gitconfig_parse(text.data ? text.data : "", &settings);
    AUTO_FREE char *typed = *name == '/' || *name == '~' ? NULL : path_join(directory, name);
    AUTO_FREE char *parent = path_parent(typed ? typed : file.path);
    for (size_t i = 0; i < settings.count; i++) {
        const char *next = included(reading, settings.item[i]);
        if (next)
            read_one(reading, parent, next);
        else
            strings_add(reading->out, settings.item[i]);
    }
}

void gitconfig_read(const struct user_dirs *user, const char *directory, const char *name,
                    const char *git_dir, struct strings *out)
{
    read_one(&(struct gitconfig_reading){user, git_dir, INCLUDE_LIMIT, out, NULL}, directory, name);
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
    read_one(&(struct gitconfig_reading){user, git_dir, INCLUDE_LIMIT, out, trust}, "/", config);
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
