#include "survey/tool_launch.h"

#include "base/file.h"
#include "base/path.h"
#include "policy/environment.h"
#include "survey/carry/carry.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

struct passing {
    const struct user_dirs *user;
    const struct secrecy *secrecy;
    struct launch *launch;
    struct terms patterns; /* a term for each name or pattern */
    struct buf secrets;    /* the names of those that were left out */
};

/* What keeps a variable back does so in any letter case, since npm reads it in any. */
static const struct term *rule_for(const struct passing *it, const char *key, const char *name)
{
    const int flags = strcmp(key, "allow") == 0 ? 0 : FNM_CASEFOLD;
    for (size_t i = 0; i < it->patterns.count; i++) {
        const struct term *term = &it->patterns.item[i];
        const bool may_match = *term->value == '*' || (*term->value | ' ') == (*name | ' ');
        if (may_match && strcmp(term->key, key) == 0 && fnmatch(term->value, name, flags) == 0)
            return term;
    }
    return NULL;
}

static void tell(struct passing *it, char *text)
{
    strings_add(&it->launch->notices, text);
    free(text);
}

static void tell_of_hidden_paths(struct passing *it, const char *name, const char *value)
{
    AUTO_FREE char *copy = xstrdup(value);
    for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));) {
        if (*entry != '/' || entry[1] == '/')
            continue;
        AUTO_FOUND struct found found = disk_find("/", entry);
        const struct zone *zone = plan_zone_at(&it->launch->plan, found.path);
        if (!found.error && zone && zone->kind == ZONE_HIDE)
            tell(it, xprintf("%s names %s, which the agent cannot see (--read %s shows it)", name,
                             found.path, found.path));
    }
}

static void pass(struct passing *it, const struct term *rule, const char *name, const char *value)
{
    AUTO_FREE char *entry = xprintf("%s=%s", name, value);
    environment_put(&it->launch->environment, entry);
    terms_add(&it->launch->tools, "environment", rule->key, name, rule->origin);
}

/* A place that the tool writes to. The user's is not the agent's to change. */
static void pass_own(struct passing *it, const struct term *rule, const char *name,
                     const char *value)
{
    AUTO_FOUND struct found found = user_dirs_resolve(it->user, it->user->here, value);
    const struct zone *zone = plan_zone_at(&it->launch->plan, found.path);
    const char *rest = path_below(it->user->home, path_is_clean(value) ? value : found.path);
    AUTO_FREE char *own = xprintf(AGENT_HOME "/%s", rest ? rest : "");
    if (!strchr("/~", *value) || zone_lets_create(zone) || (zone && zone->kind == ZONE_SCRATCH))
        pass(it, rule, name, value);
    else if (rest)
        pass(it, rule, name, own);
}

static void pass_clean(struct passing *it, const struct term *rule, const char *name,
                       const char *value)
{
    AUTO_BUF struct buf clean = {0};
    const bool changed = scrub_value(it->secrecy, value, &clean);
    if (scrub_is_secret_name(it->secrecy, name, strlen(name)) ||
        scrub_has_private_key(value, strlen(value)) ||
        (strstr(clean.data, SCRUBBED) && !strstr(value, "://"))) {
        buf_printf(&it->secrets, "%s%s", it->secrets.size ? ", " : "", name);
        return;
    }
    /* Without the URL the tool would turn to the public registry. */
    if (changed)
        tell(it, xprintf("%s is passed without the secret in it, so that host may refuse the agent "
                         "(--env %s passes it whole)",
                         name, name));
    pass(it, rule, name, clean.data);
    tell_of_hidden_paths(it, name, clean.data);
}

static void consider(struct passing *it, const char *entry)
{
    const char *sign = strchr(entry, '=');
    if (!sign || sign == entry || strstr(entry, AGENT_HOME))
        return;
    AUTO_FREE char *name = xmemdup(entry, (size_t)(sign - entry));
    const struct term *own = rule_for(it, "own", name);
    const struct term *rule = own ? own : rule_for(it, "allow", name);
    if (rule && !environment_get(&it->launch->environment, name) &&
        !environment_describes_account(name) && !rule_for(it, "withhold", name))
        (own ? pass_own : pass_clean)(it, rule, name, sign + 1);
}

static void pass_variables(const struct user_dirs *user, const struct tools *tools,
                           const struct secrecy *secrecy, struct launch *launch)
{
    struct passing it = {user, secrecy, launch, {0}, {0}};
    for (size_t i = 0; i < tools->variables.count; i++) {
        const struct term *term = &tools->variables.item[i];
        CLEANUP(strings_free) struct strings words = {0};
        split_words(term->value, &words);
        for (size_t word = 0; word < words.count; word++)
            terms_add(&it.patterns, term->section, term->key, words.item[word], term->origin);
    }
    for (char **entry = environ; *entry; entry++)
        consider(&it, *entry);
    if (it.secrets.size)
        tell(&it, xprintf("left out as secret: %s (--env NAME passes one)", it.secrets.data));
    terms_free(&it.patterns);
    buf_free(&it.secrets);
}

/* Whatever a lasting home has there, or on the way, is the agent's. A link is renewed. */
static bool has_room(const char *home, const char *name)
{
    if (!home)
        return true;
    AUTO_FREE char *path = path_join(home, name);
    AUTO_FOUND struct found found = disk_find("/", path);
    return found.links.count ? strcmp(found.links.item[0], path) == 0 : found.error == -ENOENT;
}

static void make_links(const struct user_dirs *user, const struct tools *tools,
                       struct launch *launch)
{
    for (size_t i = 0; i < tools->links.count; i++) {
        const char *link = tools->links.item[i], *name = path_below(user->home, link);
        const struct zone *zone = plan_zone_at(&launch->plan, link);
        AUTO_FREE char *target = read_link(AT_FDCWD, link);
        if (target && zone && strcmp(zone->path, user->home) == 0 && !zone_shows(zone) &&
            has_room(launch->plan.home, name))
            *PUSH(launch->seeds, launch->seed_count) =
                (struct seed){xstrdup(name), TAKE_PTR(target), true};
    }
}

void tool_launch(const struct survey *survey, struct launch *launch)
{
    struct secrecy secrecy = {0};
    carry_read_secrecy(survey->profile, &secrecy);
    pass_variables(survey->user, &survey->tools, &secrecy, launch);
    make_links(survey->user, &survey->tools, launch);
    for (size_t i = 0; i < survey->tools.brought.count; i++) {
        const struct term *term = &survey->tools.brought.item[i];
        terms_add(&launch->tools, term->section, term->key, term->value, term->origin);
    }
    strings_free(&secrecy.names);
    strings_free(&secrecy.prefixes);
}
