#include "survey/catalog.h"

#include "base/error.h"
#include "base/ini.h"
#include "base/path.h"
#include "base/text.h"

#include <dirent.h>
#include <string.h>

#define SUFFIX ".ini"
enum { EXTENDS_DEPTH = 16 };

/* A file that is being read, and the chain of those that extend it. */
struct loading {
    const struct user_dirs *user;
    struct profile *profile;
    const char *file;
    size_t rank; /* its index in user->profiles; PROFILE_DIRS for a file given by path */
    const struct loading *child;
};

static int read_text(const char *file, struct buf *out)
{
    int error = disk_read("/", file, INI_FILE_LIMIT, out);
    if (error == -EFBIG)
        return fail(error, "%s: the file is larger than %d bytes", file, INI_FILE_LIMIT);
    if (error == -EINVAL)
        return fail(error, "cannot read the profile %s: it is not a regular file", file);
    return error < 0 ? fail(error, "cannot read the profile %s: %m", file) : 0;
}

/* The file of that name in one directory, to be freed, or NULL. One that is there but broken
 * counts, so that a laxer one further down never stands in for it. */
static char *saved_file(const struct user_dirs *user, size_t rank, const char *name)
{
    AUTO_FREE char *file = xprintf("%s/%s" SUFFIX, user->profiles[rank], name);
    AUTO_FOUND struct found found = disk_find("/", file);
    AUTO_FOUND struct found directory = disk_find("/", user->profiles[rank]);
    bool dangling = found.links.count > directory.links.count;
    return found.error != -ENOENT || dangling ? TAKE_PTR(file) : NULL;
}

/* Spares a parse. Text with a zero byte may be UTF-16. */
static bool may_hold(const struct buf *text, const char *word)
{
    return text->data && (strlen(text->data) != text->size || strcasestr(text->data, word));
}

static int load_word(const struct loading *child, const char *directory, const char *word);

static int take_extends(const struct ini_line *line, void *data)
{
    const struct loading *loading = data;
    if (!line->key || strcmp(line->section, "profile") != 0 || strcmp(line->key, "extends") != 0)
        return 0;
    CLEANUP(strings_free) struct strings words = {0};
    AUTO_FREE char *directory = path_parent(loading->file);
    split_words(line->value, &words);
    for (size_t i = 0; i < words.count; i++)
        TRY(load_word(loading, directory, words.item[i]));
    return 0;
}

/* A home belongs to the profile that asks for it, so those that extend it share its login. */
static void name_home(const struct loading *loading)
{
    const char *file = path_name(loading->file);
    char **name = &loading->profile->home_name;
    free_at(name);
    if (loading->rank == PROFILE_DIRS)
        *name = xstrdup(loading->file);
    else if (strcmp(file, "default" SUFFIX) != 0)
        *name = xmemdup(file, strlen(file) - strlen(SUFFIX));
}

static int take_setting(const struct ini_line *line, void *data)
{
    const struct loading *loading = data;
    if (*line->label)
        return fail(EINVAL, "unknown section [%s %s]", line->section, line->label);
    if (!line->key)
        return profile_check_section(line->section);
    if (strcmp(line->key, "home") == 0)
        name_home(loading);
    AUTO_FREE char *origin = xprintf("%s:%d", loading->file, line->number);
    return profile_set(loading->profile, line->section, line->key, line->value,
                       &(struct source){.origin = origin});
}

static int load_file(const struct loading *child, const char *file, size_t rank)
{
    struct loading loading = {child->user, child->profile, file, rank, child};
    size_t depth = 0;
    for (; child->file; child = child->child, depth++)
        if (strcmp(child->file, file) == 0)
            return fail(ELOOP, "extends makes a loop back to %s", file);
    if (depth >= EXTENDS_DEPTH)
        return fail(ELOOP, "extends goes deeper than %d profiles", EXTENDS_DEPTH);
    if (strings_has(&loading.profile->files, file))
        return 0;
    AUTO_BUF struct buf text = {0};
    TRY(read_text(file, &text));
    if (may_hold(&text, "extends"))
        TRY(ini_read(&text, file, take_extends, &loading));
    TRY(ini_read(&text, file, take_setting, &loading));
    strings_add(&loading.profile->files, file);
    return 0;
}

static int load_word(const struct loading *child, const char *directory, const char *word)
{
    if (strcmp(word, "default") == 0)
        return 0;
    if (profile_is_path(word)) {
        AUTO_FOUND struct found found = user_dirs_resolve(child->user, directory, word);
        return load_file(child, found.path, PROFILE_DIRS);
    }
    /* A profile that extends its own name means the next one in the search order. */
    AUTO_FREE char *name = xprintf("%s" SUFFIX, word);
    bool own = child->rank < PROFILE_DIRS && strcmp(path_name(child->file), name) == 0;
    for (size_t rank = own ? child->rank + 1 : 0; rank < PROFILE_DIRS; rank++) {
        AUTO_FREE char *file = saved_file(child->user, rank, word);
        if (file)
            return load_file(child, file, rank);
    }
    if (own)
        return fail(ELOOP, "extends makes a loop: there is no other profile \"%s\"", word);
    return fail(ENOENT, "there is no profile \"%s\" (see agentuser profile list)", word);
}

/* "Always" saves its rules in a profile that has the whole list for its name. */
static bool is_own_profile(const struct user_dirs *user, const char *list)
{
    AUTO_FREE char *file = profile_is_path(list) ? NULL : saved_file(user, 0, list);
    return file != NULL;
}

/* Names with commas between them. The last may be a file, whose path may hold commas too. */
static int load_list(const struct loading *top, const char *list)
{
    const struct user_dirs *user = top->user;
    const bool whole = is_own_profile(user, list);
    const char *last = list;
    for (size_t length; !whole && last[length = strcspn(last, ",/")] == ',';) {
        AUTO_FREE char *name = xmemdup(last, length);
        if (profile_is_path(name))
            return fail(EINVAL, "%s: only the last profile of a list may be a file", name);
        TRY(load_word(top, user->here, name));
        last += length + 1 + strspn(last + length + 1, " ");
    }
    AUTO_FOUND struct found found = user_dirs_resolve(user, user->here, last);
    top->profile->name =
        xprintf("%.*s%s", (int)(last - list), list, profile_is_path(last) ? found.path : last);
    return load_word(top, user->here, last);
}

int catalog_load(const struct user_dirs *user, const char *word, struct profile *ret)
{
    const struct loading top = {user, ret, NULL, PROFILE_DIRS, NULL};
    for (size_t rank = PROFILE_DIRS; rank-- > 0;) {
        AUTO_FREE char *file = saved_file(user, rank, "default");
        if (file)
            TRY(load_file(&top, file, rank));
        else if (rank == PROFILE_DIRS - 1)
            return fail(ENOENT, "%s/default.ini is missing (install agentuser again)",
                        user->profiles[rank]);
    }
    return load_list(&top, word);
}

static bool has_read(const struct profile *profile, const char *name)
{
    AUTO_FREE char *file = xprintf("%s" SUFFIX, name);
    for (size_t i = 0; i < profile->files.count; i++)
        if (strcmp(path_name(profile->files.item[i]), file) == 0)
            return true;
    return false;
}

int catalog_load_for(const struct user_dirs *user, const char *word, const char *command,
                     struct profile *ret)
{
    if (!command)
        return catalog_load(user, word ? word : "default", ret);
    if (word)
        TRY(catalog_load(user, word, ret));
    if (word && !ret->fragment)
        return 0;
    AUTO_FREE char *match = NULL;
    TRY(catalog_match(user, command, &match));
    if (has_read(ret, match))
        return 0;
    AUTO_FREE char *list = word ? xprintf("%s,%s", match, ret->name) : xstrdup(match);
    profile_free(ret);
    return catalog_load(user, list, ret);
}

static struct catalog_entry *entry_named(const struct catalog *catalog, const char *name)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (strcmp(catalog->entries[i].name, name) == 0)
            return &catalog->entries[i];
    return NULL;
}

/* With `shadowed`, a name comes once for each directory that has it. */
static int list_files(const struct user_dirs *user, bool shadowed, struct catalog *ret)
{
    for (size_t rank = 0; rank < PROFILE_DIRS; rank++) {
        CLEANUP(strings_free) struct strings files = {0};
        int error = disk_list(user->profiles[rank], DT_UNKNOWN, &files);
        if (error < 0 && error != -ENOENT)
            return fail(error, "cannot list the profiles in %s: %m", user->profiles[rank]);
        for (size_t i = 0; i < files.count; i++) {
            const char *file = files.item[i];
            if (*file == '.' || !profile_is_path(file))
                continue;
            AUTO_FREE char *name = xmemdup(file, strlen(file) - strlen(SUFFIX));
            if (shadowed || !entry_named(ret, name))
                *PUSH(ret->entries, ret->count) = (struct catalog_entry){
                    .name = TAKE_PTR(name), .file = path_join(user->profiles[rank], file)};
        }
    }
    return 0;
}

int catalog_list(const struct user_dirs *user, struct catalog *ret)
{
    return list_files(user, false, ret);
}

static int take_description(const struct ini_line *line, void *data)
{
    struct catalog_entry *entry = data;
    /* In any section: a misplaced key must select its profile, which then reports the mistake. */
    if (line->key && strcmp(line->key, "commands") == 0)
        split_words(line->value, &entry->commands);
    if (line->key && strcmp(line->key, "fragment") == 0)
        TRY(parse_bool(line->value, &entry->fragment));
    if (line->key && strcmp(line->key, "description") == 0) {
        free(entry->description);
        entry->description = xstrdup(line->value);
    }
    return 0;
}

int catalog_describe(struct catalog_entry *entry)
{
    AUTO_BUF struct buf text = {0};
    TRY(read_text(entry->file, &text));
    return ini_read(&text, entry->file, take_description, entry);
}

/* Only a shipped file is known to be sound without a parse. */
static int describe_for(struct catalog_entry *entry, const char *command)
{
    AUTO_BUF struct buf text = {0};
    TRY(read_text(entry->file, &text));
    if (path_below(DATA_DIR, entry->file) && !may_hold(&text, command))
        return 0;
    return ini_read(&text, entry->file, take_description, entry);
}

int catalog_match(const struct user_dirs *user, const char *command, char **ret)
{
    AUTO_CATALOG struct catalog catalog = {0};
    TRY(list_files(user, true, &catalog));
    struct catalog_entry *match = entry_named(&catalog, path_name(command));
    if (match)
        TRY(catalog_describe(match));
    if (match && match->fragment)
        match = NULL;
    /* A `commands` key beats the name only from an earlier directory. */
    AUTO_FREE char *rank = match ? path_parent(match->file) : NULL;
    for (size_t i = 0; i < catalog.count; i++) {
        struct catalog_entry *entry = &catalog.entries[i];
        if (rank && path_below(rank, entry->file))
            break;
        TRY(describe_for(entry, path_name(command)));
        if (strings_has(&entry->commands, path_name(command))) {
            match = entry;
            break;
        }
    }
    *ret = xstrdup(match ? match->name : "default");
    return 0;
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) {
        free(catalog->entries[i].name);
        free(catalog->entries[i].file);
        free(catalog->entries[i].description);
        strings_free(&catalog->entries[i].commands);
    }
    free(catalog->entries);
    *catalog = (struct catalog){0};
}
