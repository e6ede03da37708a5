#include "guard/config.h"

#include "base/path.h"
#include "guard/config_lines.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

enum value { ANY, URL, NO_COMMAND, SUBMODULE_TOP };

/* The allow list: settings that run nothing, and turn off nothing that protects the user. */
static const struct {
    const char *keys;
    enum value value;
} harmless[] = {
    {"branch.*.@(merge|rebase|description|vscode-merge-base|gh-merge-base)", ANY},
    {"branch.*.@(remote|pushremote)", URL},
    {"branch.@(autosetupmerge|autosetuprebase|sort)", ANY},
    {"remote.*.@(fetch|tagopt|prune|promisor|partialclonefilter|gh-resolved)", ANY},
    {"remote.*.@(url|pushurl)", URL},
    {"remote.pushdefault", URL},
    {"submodule.?(*.)active", ANY},
    {"submodule.*.@(branch|ignore|shallow)", ANY},
    {"submodule.*.url", URL},
    {"submodule.*.update", NO_COMMAND},
    {"core.@(repositoryformatversion|filemode|bare|logallrefupdates|symlinks|ignorecase)", ANY},
    {"core.@(precomposeunicode|autocrlf|eol|sparsecheckout|sparsecheckoutcone|quotepath)", ANY},
    {"core.worktree", SUBMODULE_TOP},
    {"extensions.@(objectformat|refstorage|worktreeconfig|relativeworktrees)", ANY},
    {"user.@(name|email)", ANY},
    {"@(pull.rebase|pull.ff|push.default|push.autosetupremote|fetch.prune)", ANY},
    {"@(init.defaultbranch|index.sparse|rerere.enabled|merge.conflictstyle)", ANY},
    {"@(gc.auto|maintenance.auto|advice.*|color.*)", ANY},
    {"lfs.@(repositoryformatversion|*.access|*.locksverify)", ANY},
};

/* From .git/modules/NAME, up to the top of the work tree and then down into it. */
static bool is_submodule_top(const char *path, const char *value)
{
    const char *git_dir = strstr(path, "/.git/");
    if (!git_dir || !strstr(git_dir, "/modules/"))
        return false;
    for (const char *at = git_dir; (at = strchr(at + 1, '/')); value += strlen("../"))
        if (strncmp(value, "../", strlen("../")) != 0)
            return false;
    AUTO_FREE char *down = xprintf("/%s", value);
    return *value && path_is_clean(down) && !strstr(down, "/.") && !strpbrk(value, "\"\\#;\r");
}

static bool is_harmless(const char *path, const struct config_line *line)
{
    for (size_t i = 0; line->kind == LINE_SETTING && i < COUNT(harmless); i++) {
        if (fnmatch(harmless[i].keys, line->key, FNM_EXTMATCH) != 0)
            continue;
        const char *value = line->value;
        switch (harmless[i].value) {
        case URL: /* NAME::ADDRESS runs a helper. */
            return *value != '-' && !strpbrk(value, "\"\\\r") && !strstr(value, "::");
        case NO_COMMAND:
            return fnmatch("@(checkout|rebase|merge|none)", value, FNM_EXTMATCH) == 0;
        case SUBMODULE_TOP:
            return is_submodule_top(path, value);
        default:
            return true;
        }
    }
    return line->kind == LINE_IDLE;
}

/* Of all that is not harmless, in its order. */
static uint64_t sum_of_the_rest(const char *path, const struct config_lines *lines)
{
    uint64_t sum = 0;
    for (const struct config_line *it = lines->item; it < lines->item + lines->count; it++)
        if (!is_harmless(path, it))
            sum = hash_bytes(sum, &it->identity, sizeof it->identity);
    return sum;
}

static bool read_config(const struct snapshot *file, struct config_lines *ret)
{
    return !S_ISLNK(file->mode) && config_lines_split(&file->bytes, ret);
}

/* Git never drops this key, so a file without it is no edit of the user's config. */
static bool has_format(const struct config_lines *lines)
{
    for (const struct config_line *it = lines->item; it < lines->item + lines->count; it++)
        if (it->key && strcmp(it->key, "core.repositoryformatversion") == 0)
            return true;
    return false;
}

bool config_is_named(const char *path)
{
    return fnmatch("config?(.worktree)", path_name(path), FNM_EXTMATCH) == 0;
}

bool config_change_is_harmless(const char *path, const struct snapshot *old,
                               const struct snapshot *new)
{
    AUTO_CONFIG_LINES struct config_lines before = {0}, after = {0};
    return new->mode &&read_config(old, &before) && read_config(new, &after) &&
           (has_format(&after) || !has_format(&before)) &&
           sum_of_the_rest(path, &before) == sum_of_the_rest(path, &after);
}

bool config_merge(const char *path, const struct snapshot *old, const struct snapshot *new,
                  bool only_harmless, struct snapshot *onto)
{
    AUTO_CONFIG_LINES struct config_lines before = {0}, after = {0}, other = {0};
    AUTO_BUF struct buf text = {0};
    if (!new->mode || !onto->mode || !read_config(old, &before) || !read_config(new, &after) ||
        !read_config(onto, &other))
        return false;
    const char *head = NULL;
    for (const struct config_line *it = other.item; it < other.item + other.count; it++) {
        const bool goes = it->kind != LINE_IDLE && config_lines_have(&before, it) &&
                          !config_lines_have(&after, it) &&
                          (!only_harmless || is_harmless(path, it));
        if (goes && it->kind == LINE_OPAQUE)
            return false;
        if (!goes)
            buf_printf(&text, "%s\n", it->text);
        head = it->head;
    }
    for (const struct config_line *it = after.item; it < after.item + after.count; it++) {
        if (it->kind == LINE_IDLE || config_lines_have(&before, it) ||
            config_lines_have(&other, it) || (only_harmless && !is_harmless(path, it)))
            continue;
        if (it->kind == LINE_OPAQUE)
            return false;
        if (!head || strcmp(head, it->head) != 0)
            buf_printf(&text, "%s\n", head = it->head);
        buf_printf(&text, "%s\n", it->text);
    }
    snapshot_set(onto, &(struct snapshot){onto->mode, new->mtime, text});
    return true;
}

void config_list(const struct buf *text, struct strings *out)
{
    AUTO_CONFIG_LINES struct config_lines lines = {0};
    config_lines_split(text, &lines);
    for (const struct config_line *it = lines.item; it < lines.item + lines.count; it++) {
        AUTO_BUF struct buf setting = {0};
        if (it->kind != LINE_SETTING)
            continue;
        buf_printf(&setting, "%s\n", it->key);
        bool quoted = false;
        for (const char *at = it->value; *at && (quoted || !strchr("#;", *at)); at++) {
            if (*at == '"')
                quoted = !quoted;
            else
                buf_add(&setting, *at == '\\' && at[1] ? ++at : at, 1);
        }
        while (isblank((unsigned char)setting.data[setting.size - 1]))
            buf_cut(&setting, setting.size - 1);
        strings_add(out, setting.data);
    }
}
