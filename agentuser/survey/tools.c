#include "survey/tools.h"

#include "base/error.h"
#include "base/path.h"
#include "policy/environment.h"
#include "policy/hosts.h"
#include "settings/scrub.h"
#include "survey/programs.h"
#include "survey/tool_files.h"
#include "survey/tool_paths.h"
#include "survey/venv.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUNDLE_LIMIT = 16 << 20 };

/* One line of one file, as it is applied. */
struct step {
    struct showing *showing;
    const struct profile *profile;
    struct tools *tools;
    struct strings *marks;
    struct tool_scope scope;
    const struct tool_file *file;
    const struct tool_line *line;
    struct strings shown; /* by the file's lines so far */
    struct strings words; /* of its value, if the key takes a list */
};

/* To be freed. */
static char *origin_of(const struct step *step)
{
    return xprintf("%s:%d", step->file->path, step->line->number);
}

static void note(const struct step *step, struct terms *list, const char *section, const char *key,
                 const char *value)
{
    AUTO_FREE char *origin = origin_of(step);
    terms_add(list, section, key, value, origin);
}

static void set(const struct step *step, const char *name, const char *value)
{
    showing_set(step->showing, name, value);
    note(step, &step->tools->brought, "environment", "set", name);
}

/* Frees the text. */
static void tell(const struct step *step, char *text)
{
    if (!strings_has(step->showing->notices, text))
        strings_add(step->showing->notices, text);
    free(text);
}

static void hide(const struct step *step, const struct found *found)
{
    AUTO_FREE char *origin = origin_of(step);
    if (found->error != -ENOENT && !S_ISCHR(found->mode) &&
        !showing_is_shared(step->showing, found->path))
        claims_add(step->showing->claims, ROLE_SECRET, ZONE_HIDE, found->path, found->error,
                   origin);
}

static bool is_certificate(const struct found *found)
{
    AUTO_BUF struct buf text = {0};
    return disk_read("/", found->path, BUNDLE_LIMIT, &text) == 0 && text.data &&
           strstr(text.data, "-----BEGIN ") && !scrub_has_private_key(text.data, text.size);
}

/* People keep keys beside their certificates, and in one file with them. */
static bool screen_certificates(const struct step *step, const struct found *found)
{
    if (!S_ISDIR(found->mode))
        return is_certificate(found);
    CLEANUP(strings_free) struct strings names = {0};
    if (disk_list(found->path, DT_UNKNOWN, &names) < 0)
        return false;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FOUND struct found entry = disk_find(found->path, names.item[i]);
        if (!entry.links.count && !is_certificate(&entry))
            hide(step, &entry);
    }
    return true;
}

/* Returns the path by which the agent finds it, to be freed. */
static char *show(struct step *step, const char *path)
{
    AUTO_FOUND struct found found = disk_find("/", path);
    if (!(S_ISREG(found.mode) || S_ISDIR(found.mode)) || !showing_trusts(step->showing, &found))
        return xstrdup(path);
    if (!strings_has(&step->shown, found.path))
        strings_add(&step->shown, found.path);
    if (!showing_is_closed(step->showing, found.path))
        return xstrdup(showing_is_closed(step->showing, path) ? found.path : path);
    if (showing_is_agents(step->showing, found.path) ||
        showing_is_shared(step->showing, found.path))
        return TAKE_PTR(found.path);
    AUTO_FREE char *origin = origin_of(step);
    if (step->line->key != TOOL_CERTIFICATES || screen_certificates(step, &found))
        showing_add(step->showing, found.path, origin);
    else
        tell(step, xprintf("%s is hidden, as it holds more than certificates (--read %s shows it)",
                           found.path, found.path));
    return TAKE_PTR(found.path);
}

/* A variable of the user's, which may hold a list. It is passed on, with the real paths. */
static void show_variable(struct step *step, const char *name)
{
    const char *value = getenv(name);
    if (!value || strstr(value, AGENT_HOME))
        return;
    AUTO_FREE char *copy = xstrdup(value);
    AUTO_BUF struct buf real = {0};
    for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));) {
        AUTO_FREE char *path = *entry == '/' ? show(step, entry) : xstrdup(entry);
        buf_printf(&real, "%s%s", path, rest ? ":" : "");
    }
    set(step, name, real.data);
}

static void apply_show(struct step *step)
{
    const char *typed = step->line->value;
    if (*typed == '$' && !strpbrk(typed, "/:") &&
        !environment_get(&step->scope.places, typed + 1)) {
        show_variable(step, typed + 1);
        return;
    }
    CLEANUP(strings_free) struct strings paths = {0};
    tool_paths_list(&step->scope, typed, &paths);
    for (size_t i = 0; i < paths.count; i++)
        free(show(step, paths.item[i]));
}

static void apply_offline(struct step *step)
{
    if (!hosts_restrict(&step->profile->terms) ||
        hosts_judge(&step->profile->terms, step->words.item[0], 443).ruling != RULING_DENY)
        return;
    for (size_t i = 1; i < step->words.count; i++) {
        AUTO_FREE char *path = tool_paths_expand(&step->scope, step->words.item[i]);
        if (path)
            free(show(step, path));
    }
}

static void apply_secret(struct step *step)
{
    CLEANUP(strings_free) struct strings paths = {0};
    const char *typed = step->line->value;
    const bool relative = strncmp(typed, "./", 2) == 0;
    for (size_t i = 0; relative && i < step->shown.count; i++)
        tool_paths_match(step->shown.item[i], typed + 2, &paths);
    if (!relative)
        tool_paths_list(&step->scope, typed, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        AUTO_FOUND struct found found = disk_find("/", paths.item[i]);
        if (found.error == -ENOENT || (relative && showing_is_agents(step->showing, found.path)))
            continue;
        hide(step, &found);
        if (step->line->key == TOOL_LEFT_OUT)
            tell(step, xprintf("the settings in %s are left out, as it may hold secrets (--read %s "
                               "shows it)",
                               found.path, found.path));
    }
}

static void apply_prefix(struct step *step)
{
    strings_add(step->marks, step->line->value);
}

static void apply_venv(struct step *step)
{
    const char *typed = step->line->value, *name = *typed == '$' ? getenv(typed + 1) : typed;
    AUTO_FREE char *origin = origin_of(step);
    if (name && *name)
        venv_show(step->showing, name, origin);
}

static void apply_set(struct step *step)
{
    const char *value = step->line->value + strcspn(step->line->value, "=") + 1;
    AUTO_FREE char *name = xmemdup(step->line->value, (size_t)(value - 1 - step->line->value));
    if (*value != '$') {
        const bool home = *value == '~' && (!value[1] || value[1] == '/');
        AUTO_FREE char *text = xprintf("%s%s", home ? AGENT_HOME : "", value + home);
        set(step, name, text);
        return;
    }
    AUTO_FREE char *path = tool_paths_expand(&step->scope, value);
    AUTO_FOUND struct found found = disk_find("/", path ? path : "/");
    if (path && !found.error)
        set(step, name, found.path);
}

/* The project records where the store is, so the agent's own must have the same path. */
static void apply_store(struct step *step)
{
    AUTO_FREE char *path = tool_paths_expand(&step->scope, step->words.item[1]);
    if (!path)
        return;
    AUTO_FOUND struct found found = disk_find("/", path);
    const char *rest = path_below(step->showing->user->home, found.path);
    const bool open = showing_is_agents(step->showing, found.path);
    AUTO_FREE char *origin = origin_of(step);
    if (showing_is_shared(step->showing, found.path) ||
        (!open && !rest && (!S_ISDIR(found.mode) || !showing_trusts(step->showing, &found))))
        return;
    AUTO_FREE char *inside = rest && !open ? xprintf(AGENT_HOME "/%s", rest) : xstrdup(found.path);
    set(step, step->words.item[0], inside);
    strings_add(&step->showing->stores, found.path);
    if (!rest && !open)
        claims_add(step->showing->claims, ROLE_BASE, ZONE_SCRATCH, found.path, 0, origin);
}

static void apply_names(struct step *step)
{
    note(step, &step->tools->variables, "environment", tool_key_name(step->line->key),
         step->line->value);
}

static void apply_seed(struct step *step)
{
    note(step, &step->tools->settings, "profile", "seed", step->line->value);
}

/* As a word of a carry line. */
static void add_word(struct buf *line, const char *text)
{
    for (; *text; text++) {
        buf_text(line, *text == ' ' ? "\\" : "");
        buf_add(line, text, 1);
    }
}

/* From the top of the agent's home, to be freed; NULL if it lies elsewhere. */
static char *name_in_home(const struct step *step, const char *typed)
{
    AUTO_FREE char *path = tool_paths_expand_inside(&step->scope, typed);
    const char *rest =
        path && path_is_clean(path) ? path_below(step->showing->user->home, path) : NULL;
    return rest && *rest ? xstrdup(rest) : NULL;
}

/* If so, the line is needed although its source is gone: it takes the copy away. */
static bool may_have_copy(const struct step *step, const char *target, const char *options)
{
    const char *home = step->showing->lasting_home;
    return home && (strstr(options, "to=") || disk_has(home, target));
}

static void apply_carry(struct step *step)
{
    const char *value = step->line->value, *options = value + strcspn(value, " \t");
    AUTO_FREE char *typed = xmemdup(value, (size_t)(options - value));
    AUTO_FREE char *source = tool_paths_expand(&step->scope, typed);
    AUTO_FREE char *target = name_in_home(step, typed);
    if (!source || strchr(source, '\t') || !(target || strstr(options, "to=")))
        return;
    if (access(source, F_OK) == 0)
        note(step, &step->tools->brought, "profile", "carry", source);
    else if (!may_have_copy(step, target, options))
        return;
    AUTO_BUF struct buf line = {0};
    add_word(&line, source);
    buf_text(&line, target ? " to=" : "");
    add_word(&line, target ? target : "");
    buf_text(&line, options);
    note(step, &step->tools->settings, "profile", "carry", line.data);
}

static void apply_cache(struct step *step)
{
    AUTO_FREE char *name = name_in_home(step, step->line->value);
    AUTO_FREE char *path = name ? xprintf("~/%s", name) : NULL;
    if (path)
        note(step, &step->tools->settings, "profile", "cache", path);
}

static const struct {
    void (*apply)(struct step *step);
    bool only_if_there, has_words;
} actions[TOOL_KEYS] = {
    [TOOL_SHOW] = {apply_show, true, false},
    [TOOL_PREFIX] = {apply_prefix, false, false},
    [TOOL_VENV] = {apply_venv, false, false},
    [TOOL_OFFLINE] = {apply_offline, true, true},
    [TOOL_CERTIFICATES] = {apply_show, false, false},
    [TOOL_SECRET] = {apply_secret, true, false},
    [TOOL_LEFT_OUT] = {apply_secret, true, false},
    [TOOL_CARRY] = {apply_carry, false, false},
    [TOOL_SEED] = {apply_seed, true, false},
    [TOOL_CACHE] = {apply_cache, false, false},
    [TOOL_STORE] = {apply_store, true, true},
    [TOOL_ALLOW] = {apply_names, false, false},
    [TOOL_WITHHOLD] = {apply_names, false, false},
    [TOOL_OWN] = {apply_names, false, false},
    [TOOL_SET] = {apply_set, true, false},
};

static bool is_own(const struct tool_file *file, const char *name)
{
    for (size_t i = 0; getenv(name) && i < file->count; i++) {
        CLEANUP(strings_free) struct strings names = {0};
        if (file->lines[i].key == TOOL_OWN)
            split_words(file->lines[i].value, &names);
        if (strings_has(&names, name))
            return true;
    }
    return false;
}

static void define_variables(const struct tool_file *file, struct tool_scope *scope)
{
    for (size_t i = 0; i < file->count; i++) {
        CLEANUP(strings_free) struct strings words = {0};
        if (file->lines[i].key != TOOL_VARIABLE)
            continue;
        split_words(file->lines[i].value, &words);
        tool_paths_define(scope, words.item[0], &(struct strings){words.item + 1, words.count - 1},
                          is_own(file, words.item[0]));
    }
}

static bool is_there(const struct tool_file *file, const struct tool_scope *scope)
{
    CLEANUP(strings_free) struct strings signs = {0};
    for (size_t i = 0; i < file->count; i++)
        if (file->lines[i].key == TOOL_IF)
            split_words(file->lines[i].value, &signs);
    for (size_t i = 0; i < signs.count; i++) {
        AUTO_FREE char *path = tool_paths_expand(scope, signs.item[i]);
        if (path && disk_has("/", path))
            return true;
    }
    return !signs.count;
}

static void apply_file(struct step step)
{
    const struct tool_file *file = step.file;
    define_variables(file, &step.scope);
    const bool there = is_there(file, &step.scope);
    /* By key, so that a secret is looked for in all that is shown, wherever its line stands. */
    for (enum tool_key key = 0; key < TOOL_KEYS; key++) {
        if (!actions[key].apply || (actions[key].only_if_there && !there))
            continue;
        for (step.line = file->lines; step.line < file->lines + file->count; step.line++) {
            if (step.line->key != key)
                continue;
            if (actions[key].has_words)
                split_words(step.line->value, &step.words);
            actions[key].apply(&step);
            strings_free(&step.words);
        }
    }
    strings_free(&step.shown);
    tool_scope_free(&step.scope);
}

/* It may be a link into a repository of dotfiles. */
static void guard_file(const struct showing *showing, const char *path)
{
    AUTO_FOUND struct found found = disk_find("/", path);
    claims_add(showing->claims, ROLE_GUARD, ZONE_READ, found.path, found.error,
               BUILT_IN "agentuser's settings");
}

int tools_find(struct showing *showing, const struct profile *profile, const char *command,
               struct tools *ret)
{
    CLEANUP(tool_files_free) struct tool_files files = {0};
    CLEANUP(strings_free) struct strings marks = {0};
    TRY(tool_files_read(showing->user, &files));
    showing->links = &ret->links;
    for (const struct tool_file *file = files.item; file < files.item + files.count; file++) {
        if (path_below(showing->user->own_config, file->path))
            guard_file(showing, file->path);
        apply_file(
            (struct step){showing, profile, ret, &marks, {.showing = showing}, .file = file});
    }
    programs_show(showing, &marks, command);
    strings_free(&showing->stores);
    return 0;
}

int tools_extend(const struct tools *tools, struct profile *profile)
{
    const size_t own = profile->setting_count;
    for (size_t i = 0; i < tools->settings.count; i++) {
        const struct term *term = &tools->settings.item[i];
        const int error = profile_set(profile, term->section, term->key, term->value,
                                      &(struct source){.origin = term->origin});
        if (error < 0)
            return fail(error, "%s: %s", term->origin, failure());
    }
    /* They go first, so that the profile's own lines have the last word. */
    const size_t size = sizeof *profile->settings, added = profile->setting_count - own;
    AUTO_FREE char *last = xmemdup(profile->settings + own, added * size);
    memmove(profile->settings + added, profile->settings, own * size);
    memcpy(profile->settings, last, added * size);
    return 0;
}

void tools_free(struct tools *tools)
{
    terms_free(&tools->settings);
    terms_free(&tools->variables);
    terms_free(&tools->brought);
    strings_free(&tools->links);
}
