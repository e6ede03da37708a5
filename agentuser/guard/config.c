#include "guard/config.h"

#include "base/map.h"
#include "base/path.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#define BLANKS " \t"
#define KEY_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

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

enum line_kind { LINE_IDLE, LINE_SETTING, LINE_OPAQUE };

struct line {
    enum line_kind kind; /* a blank line, a comment and a section's head are idle */
    char *text, *key;
    const char *value; /* in `text`, as it is written */
    const char *head;  /* the line that opens its section, or NULL if we cannot tell */
    uint64_t identity;
};

struct lines {
    struct line *item;
    size_t count;
    struct map present; /* by identity */
};

static void lines_free(struct lines *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        free(lines->item[i].text);
        free(lines->item[i].key);
    }
    free(lines->item);
    map_clear(&lines->present);
}
#define AUTO_LINES CLEANUP(lines_free)

static void add_lower(struct buf *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buf_printf(out, "%c", tolower((unsigned char)text[i]));
}

/* Takes [name] or [name "subsection"], alone on its line. */
static bool read_head(const char *at, struct buf *section)
{
    const size_t size = strspn(++at, KEY_LETTERS ".");
    buf_cut(section, 0);
    add_lower(section, at, size);
    at += size;
    if (strncmp(at, " \"", 2) == 0) {
        const size_t inner = strcspn(at + 2, "\"\\");
        if (at[2 + inner] != '"')
            return false;
        buf_printf(section, ".%.*s", (int)inner, at + 2);
        at += inner + 3;
    }
    return size && *at == ']' && strchr("#;", at[1 + strspn(at + 1, BLANKS)]);
}

static enum line_kind read_line(struct line *line, struct buf *section)
{
    const char *at = line->text + strspn(line->text, BLANKS);
    if (strchr("#;", *at))
        return LINE_IDLE;
    if (*at == '[') {
        line->head = read_head(at, section) ? line->text : NULL;
        return line->head ? LINE_IDLE : LINE_OPAQUE;
    }
    const size_t size = strspn(at, KEY_LETTERS);
    const char *rest = at + size + strspn(at + size, BLANKS);
    if (!line->head || !size || (*rest && *rest != '='))
        return LINE_OPAQUE;
    struct buf key = {0};
    buf_printf(&key, "%s.", section->data);
    add_lower(&key, at, size);
    line->key = key.data;
    line->value = *rest ? rest + 1 + strspn(rest + 1, BLANKS) : "true";
    return LINE_SETTING;
}

/* Whether a backslash joins two lines depends on quotes and comments, so both are opaque. Returns
 * false for what is no text. */
static bool split(const struct buf *text, struct lines *ret)
{
    AUTO_BUF struct buf section = {0};
    const char *at = text->size ? text->data : "", *head = NULL;
    ret->present = MAP_OF(bool);
    if (strlen(at) != text->size)
        return false;
    at += strncmp(at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (bool joined = false; *at;) {
        const size_t whole = strcspn(at, "\n");
        const size_t size = whole - (whole && at[whole - 1] == '\r' && at[whole]);
        struct line line = {LINE_OPAQUE, xmemdup(at, size), .head = head};
        const bool joins = size && at[size - 1] == '\\';
        if (!joined && !joins)
            line.kind = read_line(&line, &section);
        if (line.kind == LINE_OPAQUE && strchr(line.text, '['))
            line.head = NULL;
        const char *name = line.key ? line.key : head ? head : "";
        const char *value = line.key ? line.value : line.text;
        line.identity = hash_bytes(hash_text(name), value, strlen(value));
        if (line.kind != LINE_IDLE)
            map_put(&ret->present, line.identity);
        *PUSH(ret->item, ret->count) = line;
        head = line.head;
        joined = joins;
        at += whole + (at[whole] == '\n');
    }
    return true;
}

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

static bool is_harmless(const char *path, const struct line *line)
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
static uint64_t sum_of_the_rest(const char *path, const struct lines *lines)
{
    uint64_t sum = 0;
    for (const struct line *it = lines->item; it < lines->item + lines->count; it++)
        if (!is_harmless(path, it))
            sum = hash_bytes(sum, &it->identity, sizeof it->identity);
    return sum;
}

static bool read_config(const struct snapshot *file, struct lines *ret)
{
    return !S_ISLNK(file->mode) && split(&file->bytes, ret);
}

/* Git never drops this key, so a file without it is no edit of the user's config. */
static bool has_format(const struct lines *lines)
{
    for (const struct line *it = lines->item; it < lines->item + lines->count; it++)
        if (it->key && strcmp(it->key, "core.repositoryformatversion") == 0)
            return true;
    return false;
}

bool config_change_is_harmless(const char *path, const struct snapshot *old,
                               const struct snapshot *new)
{
    AUTO_LINES struct lines before = {0}, after = {0};
    return new->mode &&read_config(old, &before) && read_config(new, &after) &&
           (has_format(&after) || !has_format(&before)) &&
           sum_of_the_rest(path, &before) == sum_of_the_rest(path, &after);
}

static bool has(const struct lines *lines, const struct line *line)
{
    return map_get(&lines->present, line->identity) != NULL;
}

bool config_merge(const char *path, const struct snapshot *old, const struct snapshot *new,
                  bool only_harmless, struct snapshot *onto)
{
    AUTO_LINES struct lines before = {0}, after = {0}, other = {0};
    AUTO_BUF struct buf text = {0};
    if (!new->mode || !onto->mode || !read_config(old, &before) || !read_config(new, &after) ||
        !read_config(onto, &other))
        return false;
    const char *head = NULL;
    for (const struct line *it = other.item; it < other.item + other.count; it++) {
        const bool goes = it->kind != LINE_IDLE && has(&before, it) && !has(&after, it) &&
                          (!only_harmless || is_harmless(path, it));
        if (goes && it->kind == LINE_OPAQUE)
            return false;
        if (!goes)
            buf_printf(&text, "%s\n", it->text);
        head = it->head;
    }
    for (const struct line *it = after.item; it < after.item + after.count; it++) {
        if (it->kind == LINE_IDLE || has(&before, it) || has(&other, it) ||
            (only_harmless && !is_harmless(path, it)))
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
    AUTO_LINES struct lines lines = {0};
    split(text, &lines);
    for (const struct line *it = lines.item; it < lines.item + lines.count; it++) {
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
