#include "survey/gitseed.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/commands.h"
#include "policy/environment.h"
#include "survey/gitconfig.h"
#include "survey/gitexposed.h"
#include "survey/gitkin.h"
#include "survey/gitsecret.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#define SYSTEM_CONFIG "/etc/gitconfig"
enum { IGNORE_LIMIT = 1 << 20, READ_LIMIT = 128, DEPTH_LIMIT = 10, VARIABLE_LIMIT = 1024 };
enum { CONFIG_FILE, IGNORE_FILE, ATTRIBUTES_FILE };

/* These lead to the user's credentials, daemons or logs. */
static const char *const unusable[] = {"credential.*",
                                       "core.askpass",
                                       "http.*cookiefile",
                                       "http.*savecookies",
                                       "http.*sslcert",
                                       "http.*sslkey",
                                       "user.signingkey",
                                       "sendemail.*smtp*",
                                       "imap.*",
                                       "maintenance.repo",
                                       "trace2.*",
                                       "core.fsmonitor",
                                       "commit.gpgsign",
                                       "tag.gpgsign",
                                       "push.gpgsign",
                                       "tag.forcesignannotated",
                                       NULL};
/* A repository or the system can turn these on too. The first ones sign. */
static const char *const turned_off[] = {"commit.gpgsign", "tag.gpgsign", "tag.forcesignannotated",
                                         "push.gpgsign", "core.fsmonitor"};
enum { SIGNING_KEYS = 3 };

/* These come last. The repositories are another user's, and the index holds that user's ids. What
 * git left running would be killed with the context, its locks still held. A work tree that the
 * user adds during the run is hidden. */
static const char fixed[] = "[safe]\n\tdirectory = *\n"
                            "[core]\n\tcheckStat = minimal\n"
                            "[gc]\n\tautoDetach = false\n\tworktreePruneExpire = never\n"
                            "[maintenance]\n\tautoDetach = false\n";

/* With the service "sign". tag.gpgSign stays the user's choice: it makes every tag want a message.
 */
static const char signing[] = "[commit]\n\tgpgSign = true\n[tag]\n\tforceSignAnnotated = true\n";

/* Where settings go. */
struct place {
    struct gitseed_file *file;
    bool in_force; /* each condition on the way holds, here and now */
    int depth;
};

/* Adds `text` unless it is there, and frees it. */
static void say(struct strings *list, char *text)
{
    if (!strings_has(list, text))
        strings_add(list, text);
    free(text);
}

static struct gitseed_file *add_file(struct gitseed *seed, const char *name)
{
    struct gitseed_file *file = xcalloc(1, sizeof *file);
    file->name = name ? xstrdup(name) : xprintf(GITSEED_PARTS "/%zu", seed->file_count);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): a list of pointers */
    *PUSH(seed->files, seed->file_count) = file;
    return file;
}

static void put(struct gitseed_file *file, const char *key, const char *value)
{
    strings_add(&file->keys, key);
    strings_add(&file->values, value);
}

/* The host of a URL, or of git's USER@HOST:PATH. To be freed. */
static char *host_of(const char *url)
{
    const char *mark = strstr(url, "://"), *start = mark ? mark + 3 : url;
    const char *user_end = memchr(start, '@', strcspn(start, "/"));
    start = user_end ? user_end + 1 : start;
    return xmemdup(start, strcspn(start, ":/"));
}

/* The agent has no key for ssh, and can fetch what is public from the same host as it is asked. */
static bool trades_https_for_ssh(const char *key, const char *value)
{
    if (!gitkey_is(key, GIT_KEYS("url.*.insteadof")) || strncmp(value, "http", 4) != 0)
        return false;
    const char *base = strchr(key, '.') + 1;
    AUTO_FREE char *from = host_of(value);
    AUTO_FREE char *to = host_of(base);
    return (strstr(base, "ssh://") || !strstr(base, "://")) && strcasecmp(from, to) == 0;
}

static void take_list(struct gitseed *seed, struct place place, const char *key, const char *value)
{
    const struct gitshow *show = &seed->show;
    const char *top = show->repository->top ? show->repository->top : show->user->here;
    AUTO_FREE char *beside = path_join(top, ".git");
    const bool always = place.file == seed->files[CONFIG_FILE];
    const bool is_attributes = strcmp(key, "core.attributesfile") == 0;
    struct gitseed_file *list =
        always ? seed->files[is_attributes ? ATTRIBUTES_FILE : IGNORE_FILE] : add_file(seed, NULL);
    list->is_attributes = is_attributes;
    free(list->list);
    list->list = gitconfig_name(show->user, beside, value);
    AUTO_FREE char *inside = xprintf("~/%s", list->name);
    put(place.file, key, inside);
}

/* Returns whether it came through whole. */
static bool take_setting(struct gitseed *seed, struct place place, const char *key,
                         const char *value)
{
    AUTO_FREE char *clean_key = gitsecret_clean(&seed->show.secrecy, key);
    AUTO_FREE char *clean =
        clean_key ? gitsecret_clean_value(&seed->show.secrecy, key, value) : NULL;
    const bool works = !gitkey_is(key, unusable) && !trades_https_for_ssh(key, value);
    if (place.in_force && clean_key) {
        AUTO_FREE char *setting = xprintf("%s=%s", clean_key, value);
        strings_add(&seed->in_force, setting);
    }
    if (works && clean && gitkey_is(key, GIT_KEYS("core.excludesfile", "core.attributesfile"))) {
        take_list(seed, place, key, clean);
    } else if (works && clean) {
        AUTO_FREE char *inside = gitshow_setting(&seed->show, key, clean);
        put(place.file, clean_key, inside);
    } else {
        /* The middle of a key may be the secret. */
        const char *first = strchrnul(key, '.'), *last = strrchr(key, '.');
        AUTO_FREE char *name =
            xprintf("%.*s%s%s", (int)(first - key), key, first == last ? "" : ".*", last ?: "");
        const bool protects = gitkey_is(key, GIT_KEYS("hook.*", "filter.*", "secrets.*", "url.*"));
        say(works && protects ? seed->show.notices : &seed->left_out,
            xprintf("git goes without your %s: %s", name,
                    works ? "it seems to hold a credential" : "it cannot work for the agent"));
    }
    return clean && strcmp(clean, value) == 0 && strcmp(clean_key, key) == 0;
}

static void take_file(struct gitseed *seed, struct place place, const char *name, bool is_users);

/* NOLINTNEXTLINE(misc-no-recursion): at most DEPTH_LIMIT deep */
static void take_include(struct gitseed *seed, struct place place, const char *condition,
                         const char *name)
{
    place.depth++;
    if (*condition && disk_has("/", name)) {
        struct gitseed_file *part = add_file(seed, NULL);
        AUTO_FREE char *clean = gitsecret_clean(&seed->show.secrecy, condition);
        AUTO_FREE char *key = xprintf("includeif.%s.path", clean ? clean : SCRUBBED);
        AUTO_FREE char *inside = xprintf("~/%s", part->name);
        put(place.file, key, inside);
        place.file = part;
        place.in_force &= gitconfig_holds(condition, seed->show.repository->git_dir);
    }
    take_file(seed, place, name, false);
}

/* A file that an agent may have written is not copied and shows nothing: git reads it inside, with
 * the agent's rights.
 * NOLINTNEXTLINE(misc-no-recursion) */
static void take_file(struct gitseed *seed, struct place place, const char *name, bool is_users)
{
    struct gitshow *show = &seed->show;
    AUTO_FOUND struct found file = disk_find("/", name);
    if (!S_ISREG(file.mode))
        return;
    CLEANUP(strings_free) struct strings keys = {0};
    CLEANUP(strings_free) struct strings values = {0};
    if (place.depth > DEPTH_LIMIT || seed->reads_left-- <= 0 ||
        gitconfig_load(file.path, &keys, &values) < 0) {
        say(show->notices, xprintf("git goes without the settings in %s: it cannot be read, or "
                                   "is past the limits of size and includes",
                                   file.path));
        return;
    }
    const bool is_copied = is_users || gitshow_may_use(show, &file);
    if (!is_copied) {
        gitshow_hide_if_secret(show, file.path, &keys, &values);
        put(place.file, "include.path", file.path);
        if (place.in_force) {
            gitshow_need(show, file.path, "some of your settings");
            gitconfig_read(show->user, "/", name, show->repository->git_dir, &seed->in_force);
        }
        return;
    }
    bool whole = true;
    for (size_t i = 0; i < keys.count; i++) {
        AUTO_FREE char *condition = gitconfig_condition(show->user, file.path, keys.item[i]);
        AUTO_FREE char *next = condition ? gitconfig_name(show->user, name, values.item[i]) : NULL;
        if (next)
            take_include(seed, place, condition, next);
        else
            whole &= take_setting(seed, place, keys.item[i], values.item[i]);
    }
    if (!whole)
        gitshow_hide_if_secret(show, file.path, &keys, &values);
}

static void take_variables(struct gitseed *seed)
{
    int64_t count = 0;
    const char *typed = getenv("GIT_CONFIG_COUNT");
    if (!typed || parse_count(typed, &count) < 0)
        return;
    const struct place place = {&seed->variables, true, 0};
    for (int i = 0; i < count && i < VARIABLE_LIMIT; i++) {
        AUTO_FREE char *key_name = xprintf("GIT_CONFIG_KEY_%d", i);
        AUTO_FREE char *value_name = xprintf("GIT_CONFIG_VALUE_%d", i);
        const char *key = getenv(key_name), *value = getenv(value_name);
        AUTO_BUF struct buf text = {0};
        CLEANUP(strings_free) struct strings keys = {0};
        CLEANUP(strings_free) struct strings values = {0};
        /* This gives the key the spelling of one from a file. */
        gitconfig_write_whole(&text, key ? key : "", "");
        gitconfig_split(text.data ? text.data : "", &keys, &values);
        if (!value || keys.count != 1)
            continue;
        AUTO_FREE char *condition = gitconfig_condition(seed->show.user, "/", keys.item[0]);
        AUTO_FREE char *next = gitconfig_name(seed->show.user, "/", value);
        if (condition)
            take_include(seed, place, condition, next);
        else
            take_setting(seed, place, keys.item[0], value);
    }
}

static bool replaces_system(void)
{
    return getenv("GIT_CONFIG_SYSTEM") || !gitconfig_is_false(getenv("GIT_CONFIG_NOSYSTEM"));
}

static void take_chosen(struct gitseed *seed, struct place place, const char *chosen)
{
    AUTO_FREE char *name =
        *chosen == '/' ? xstrdup(chosen) : path_join(seed->show.user->here, chosen);
    take_file(seed, place, name, false);
}

/* The two usual files are guarded, also where they are links into the work tree. */
static void take_global(struct gitseed *seed)
{
    const struct user_dirs *user = seed->show.user;
    const struct place place = {seed->files[CONFIG_FILE], true, 0};
    const char *top = seed->show.claims->work_tree, *system = getenv("GIT_CONFIG_SYSTEM");
    if (!replaces_system())
        gitconfig_read(user, "/", SYSTEM_CONFIG, seed->show.repository->git_dir, &seed->in_force);
    else if (system && gitconfig_is_false(getenv("GIT_CONFIG_NOSYSTEM")))
        take_chosen(seed, place, system);
    const char *chosen = getenv("GIT_CONFIG_GLOBAL");
    if (chosen) {
        take_chosen(seed, place, chosen);
        return;
    }
    AUTO_FREE char *first = path_join(user->config, "git/config");
    AUTO_FREE char *second = path_join(user->home, ".gitconfig");
    take_file(seed, place, first, !top || !path_below(top, first));
    take_file(seed, place, second, true);
}

/* The agent reads this file in its place, and may have written it. */
static void look_at_repository(struct gitseed *seed, const char *directory, const char *name)
{
    struct gitshow *show = &seed->show;
    CLEANUP(strings_free) struct strings included = {0};
    gitconfig_list_included(show->user, directory, name, show->repository->git_dir, &included);
    for (size_t i = 0; i < included.count; i++)
        gitshow_need(show, included.item[i], "some of the repository's settings");
    gitconfig_read(show->user, directory, name, show->repository->git_dir, &seed->in_force);
}

static void note_needs(struct gitseed *seed)
{
    const char *common = seed->show.repository->common_dir;
    for (size_t i = 0; i < seed->in_force.count; i++) {
        const char *setting = seed->in_force.item[i], *value = strchr(setting, '=') + 1;
        AUTO_FREE char *key = xmemdup(setting, (size_t)(value - 1 - setting));
        if (gitshow_is_vital(key) && gitconfig_get(&seed->in_force, key) == value)
            gitshow_need_setting(&seed->show, key, value);
    }
    AUTO_FREE char *hooks = common ? path_join(common, "hooks") : NULL;
    if (hooks && !gitconfig_get(&seed->in_force, "core.hookspath"))
        gitshow_need_setting(&seed->show, "core.hookspath", hooks);
}

void gitseed_survey(struct survey *survey, struct gitseed *ret)
{
    const struct git_dirs *repository = &survey->repository;
    ret->show = (struct gitshow){.user = survey->user,
                                 .repository = repository,
                                 .claims = &survey->claims,
                                 .notices = &survey->notices};
    ret->reads_left = READ_LIMIT;
    gitshow_begin(&ret->show, survey->profile);
    add_file(ret, GITSEED_CONFIG);
    add_file(ret, GITSEED_IGNORE)->list = path_join(ret->show.user->config, "git/ignore");
    add_file(ret, GITSEED_ATTRIBUTES)->list = path_join(ret->show.user->config, "git/attributes");
    ret->files[ATTRIBUTES_FILE]->is_attributes = true;
    take_global(ret);
    if (repository->git_dir) {
        look_at_repository(ret, repository->common_dir, "config");
        look_at_repository(ret, repository->git_dir, "config.worktree");
    }
    take_variables(ret);
    note_needs(ret);
    gitkin_claim_alternates(&ret->show);
}

static char *write_list(const struct gitseed *seed, const char *name, struct launch *launch)
{
    AUTO_FOUND struct found file = disk_find("/", name);
    const struct zone *zone = plan_zone_at(&launch->plan, file.path);
    const bool allowed = gitshow_may_use(&seed->show, &file) ||
                         (zone && zone_lets_read(zone) && !(zone->flags & ZONE_SENSITIVE));
    struct buf text = {0};
    const bool whole = allowed && disk_read("/", file.path, IGNORE_LIMIT, &text) == 0;
    if (!whole && S_ISREG(file.mode))
        say(&launch->notices, xprintf("git goes without the patterns in %s: it is hidden or "
                                      "over 1 MiB",
                                      file.path));
    buf_cut(&text, whole && text.data ? strlen(text.data) : 0);
    buf_text(&text, "\n");
    return text.data;
}

/* Git stops at an include that it may not read. And the one way out of a network of its own is the
 * proxy in its environment. */
static bool suits(const struct launch *launch, const struct gitseed_file *file, size_t place)
{
    const char *key = file->keys.item[place];
    if (strcmp(key, "include.path") == 0)
        return zone_lets_read(plan_zone_at(&launch->plan, file->values.item[place]));
    return !launch->plan.own_network || !gitkey_is(key, GIT_KEYS("http.*proxy", "remote.*.proxy"));
}

static char *write_config(const struct gitseed_file *file, const struct launch *launch,
                          const char *end)
{
    struct buf text = {0};
    for (size_t i = 0; i < file->keys.count; i++)
        if (suits(launch, file, i))
            gitconfig_write_whole(&text, file->keys.item[i], file->values.item[i]);
    buf_printf(&text, "%s\n", end);
    return text.data;
}

static void set_variable(struct launch *launch, char *entry)
{
    environment_put(&launch->environment, entry);
    free(entry);
}

static void pass_setting(struct launch *launch, int *count, const char *key, const char *value)
{
    set_variable(launch, xprintf("GIT_CONFIG_KEY_%d=%s", *count, key));
    set_variable(launch, xprintf("GIT_CONFIG_VALUE_%d=%s", *count, value));
    set_variable(launch, xprintf("GIT_CONFIG_COUNT=%d", ++*count));
}

static bool signs(const struct launch *launch)
{
    return strings_has(&launch->plan.services, "sign");
}

/* Only a variable outranks a repository's own setting. Those that a profile sets come first. */
static void pass_variables(const struct gitseed *seed, struct launch *launch)
{
    const char *given = gitconfig_get(&launch->environment, "GIT_CONFIG_COUNT");
    int64_t taken = 0;
    int count = given && parse_count(given, &taken) == 0 && taken < VARIABLE_LIMIT ? (int)taken : 0;
    for (size_t i = 0; !given && i < seed->variables.keys.count; i++)
        if (suits(launch, &seed->variables, i))
            pass_setting(launch, &count, seed->variables.keys.item[i],
                         seed->variables.values.item[i]);
    for (size_t i = 0; i < COUNT(turned_off); i++) {
        if (gitconfig_is_false(gitconfig_get(&seed->in_force, turned_off[i])))
            continue;
        if (i >= SIGNING_KEYS || !signs(launch))
            pass_setting(launch, &count, turned_off[i], "false");
    }
    if (signs(launch)) { /* The broker knows the real ones. */
        pass_setting(launch, &count, "gpg.format", "openpgp");
        pass_setting(launch, &count, "gpg.program", COMMANDS_STAND_IN);
    }
    if (replaces_system())
        environment_put(&launch->environment, "GIT_CONFIG_NOSYSTEM=1");
}

/* What LFS stored in the agent's own home would be lost, and its commits with it. */
static void check_lfs(const struct gitseed *seed, struct launch *launch)
{
    const char *storage = gitconfig_get(&seed->in_force, "lfs.storage");
    if (!storage || !seed->show.repository->common_dir)
        return;
    AUTO_FOUND struct found found = disk_find(seed->show.repository->common_dir, storage);
    if (!zone_lets_create(plan_zone_at(&launch->plan, found.path)))
        say(&launch->notices, xprintf("Git LFS keeps its files in %s, where the agent cannot add "
                                      "any (--protect %s lets it)",
                                      found.path, found.path));
}

void gitseed_launch(const struct gitseed *seed, struct launch *launch)
{
    const bool signs_tags = !gitconfig_is_false(gitconfig_get(&seed->in_force, "tag.gpgsign"));
    AUTO_FREE char *end = xprintf("%s%s%s", fixed, signs(launch) ? signing : "",
                                  signs(launch) && signs_tags ? "\tgpgSign = true\n" : "");
    for (size_t i = 0; i < seed->file_count; i++) {
        const struct gitseed_file *file = seed->files[i];
        AUTO_FREE char *text = file->list ? write_list(seed, file->list, launch)
                                          : write_config(file, launch, i == CONFIG_FILE ? end : "");
        if (file->list && i > ATTRIBUTES_FILE)
            strings_add(file->is_attributes ? &launch->git_attributes : &launch->git_ignores,
                        file->name);
        /* A lasting home may hold the file of an earlier run. */
        if (launch->plan.home || text[strspn(text, "\n")])
            *PUSH(launch->seeds, launch->seed_count) =
                (struct seed){.name = xstrdup(file->name), .content = TAKE_PTR(text)};
    }
    pass_variables(seed, launch);
    gitshow_check(&seed->show, &launch->plan, &launch->notices);
    check_lfs(seed, launch);
    gitexposed_find(&seed->show, launch);
    gitexposed_tell(launch, "/", &launch->notices);
    gitkin_finish(seed->show.user, &launch->plan, &launch->notices);
    for (size_t i = 0; i < seed->left_out.count; i++)
        strings_add(&launch->skipped, seed->left_out.item[i]);
}

static void free_file(struct gitseed_file *file)
{
    free(file->name);
    free(file->list);
    strings_free(&file->keys);
    strings_free(&file->values);
}

void gitseed_free(struct gitseed *seed)
{
    for (size_t i = 0; i < seed->file_count; i++) {
        free_file(seed->files[i]);
        free(seed->files[i]);
    }
    free(seed->files);
    free_file(&seed->variables);
    gitshow_free(&seed->show);
    strings_free(&seed->in_force);
    strings_free(&seed->left_out);
}

void gitseed_list(const char *home, struct strings *names)
{
    strings_add(names, GITSEED_CONFIG);
    strings_add(names, GITSEED_IGNORE);
    strings_add(names, GITSEED_ATTRIBUTES);
    AUTO_FREE char *directory = path_join(home, GITSEED_PARTS);
    CLEANUP(strings_free) struct strings parts = {0};
    (void)disk_list(directory, DT_REG, &parts);
    for (size_t i = 0; i < parts.count; i++)
        say(names, path_join(GITSEED_PARTS, parts.item[i]));
}
