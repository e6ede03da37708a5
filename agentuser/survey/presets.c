#include "survey/presets.h"

#include "policy/credentials.h"
#include "policy/environment.h"
#include "survey/disk.h"

#include <string.h>

enum { LOGIN_LIMIT = 1 << 20 };

struct settling {
    const struct strings *variables;
    const char *home;
    struct strings *environment, *notices;
    struct credentials all;
};

static bool is_about(const char *entry, const char *name)
{
    return strcspn(entry, "=") == strlen(name) && strncmp(entry, name, strlen(name)) == 0;
}

/* What the profile or an option sets, else the user's own value. NULL if that is empty. */
static const char *value_of(const struct settling *it, const char *name)
{
    const char *value = getenv(name);
    for (size_t i = 0; i < it->environment->count; i++)
        if (is_about(it->environment->item[i], name))
            value = it->environment->item[i] + strlen(name) + 1;
    return value && *value ? value : NULL;
}

static void pass_on(const struct settling *it, const char *name)
{
    const char *value = name ? value_of(it, name) : NULL;
    AUTO_FREE char *entry = value ? xprintf("%s=%s", name, value) : NULL;
    if (entry)
        environment_put(it->environment, entry);
}

static bool is_named(const struct settling *it, const char *name)
{
    for (size_t i = 0; i < it->variables->count; i++)
        if (is_about(it->variables->item[i], name))
            return true;
    return false;
}

/* By a line that is no preset, wherever it stands, or by a later preset. */
static bool is_overruled(const struct settling *it, const struct credential *preset)
{
    for (const struct credential *other = it->all.item; other < it->all.item + it->all.count;
         other++) {
        if (strcmp(other->variable, preset->variable) == 0 && (!other->preset || other > preset))
            return true;
        if (!other->preset && other->base && preset->base && strcmp(other->base, preset->base) == 0)
            return true;
    }
    return false;
}

/* The agent writes this file, but all that it can gain by that is to lose a key. */
static bool is_logged_in(const struct settling *it, const struct credential *preset)
{
    const char *colon = preset->login && it->home ? strchr(preset->login, ':') : NULL;
    if (!colon)
        return false;
    AUTO_FREE char *name = xmemdup(preset->login, (size_t)(colon - preset->login));
    AUTO_FOUND struct found file = disk_find(it->home, name);
    AUTO_BUF struct buf text = {0};
    return !file.links.count && disk_read("/", file.path, LOGIN_LIMIT, &text) == 0 && text.data &&
           strstr(text.data, colon + 1);
}

/* The line to serve, to be freed, or NULL if the broker cannot reach the user's URL. */
static char *served_line(const struct settling *it, const struct credential *preset)
{
    const char *own = value_of(it, preset->base);
    if ((own && strpbrk(own, " \t\"'")) || (preset->alias && value_of(it, preset->alias)))
        return NULL;
    AUTO_FREE char *line =
        xprintf("%s url=%s%s base=%s optional", preset->variable, own ? own : preset->site,
                own ? "" : preset->prefix, preset->base);
    return credential_check(line) < 0 ? NULL : TAKE_PTR(line);
}

static void hand_over(const struct settling *it, const struct credential *preset, const char *why)
{
    AUTO_FREE char *notice = xprintf("the agent can read %s, since %s", preset->variable, why);
    pass_on(it, preset->variable);
    strings_add(it->notices, notice);
}

/* Adds what becomes of a preset to `out`. */
static void settle(const struct settling *it, const struct credential *preset, struct terms *out)
{
    if (is_overruled(it, preset))
        return;
    pass_on(it, preset->base);
    pass_on(it, preset->alias);
    if (!value_of(it, preset->variable))
        return;
    if (!preset->base) {
        hand_over(it, preset, "its program takes no URL from a variable, and so no placeholder");
        return;
    }
    AUTO_FREE char *line = served_line(it, preset);
    const bool aliased = preset->alias && value_of(it, preset->alias);
    AUTO_FREE char *reason =
        aliased ? xprintf("%s is set (set %s instead)", preset->alias, preset->base)
                : xprintf("%s is not a plain https URL", preset->base);
    if (is_named(it, preset->variable))
        hand_over(it, preset, "--env or [environment] names it");
    else if (is_logged_in(it, preset))
        terms_add(out, "credentials", "deny", preset->variable, preset->rule);
    else if (line)
        terms_add(out, "credentials", ruling_name(preset->ruling), line, preset->rule);
    else
        hand_over(it, preset, reason);
}

void presets_settle(const struct strings *variables, const char *home, struct terms *terms,
                    struct strings *environment, struct strings *notices)
{
    struct settling it = {variables, home, environment, notices, {0}};
    if (credentials_read_all(terms, &it.all) == 0) {
        AUTO_TERMS struct terms old = TAKE(*terms, (struct terms){0});
        const struct credential *next = it.all.item;
        for (const struct term *term = old.item; term < old.item + old.count; term++) {
            const struct credential *line = strcmp(term->section, "credentials") ? NULL : next++;
            if (line && line->preset)
                settle(&it, line, terms);
            else
                terms_add(terms, term->section, term->key, term->value, term->origin);
        }
    }
    credentials_free(&it.all);
}
