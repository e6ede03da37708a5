#include "survey/keys.h"

#include "base/error.h"
#include "base/path.h"
#include "policy/environment.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TELLING_LENGTH = 8 }; /* a shorter value turns up in other variables by chance */

struct found key_find(const struct user_dirs *user, const struct credential *credential)
{
    const char *name = credential->from.item[0], *search = getenv("PATH");
    if (strchr(name, '/'))
        return user_dirs_resolve(user, "/", name);
    AUTO_FREE char *copy = xstrdup(search ? search : "/usr/bin:/bin");
    for (char *rest = copy, *directory; (directory = strsep(&rest, ":"));) {
        if (*directory != '/')
            continue;
        AUTO_FREE char *path = path_join(directory, name);
        struct found found = disk_find("/", path);
        if (!found.error && S_ISREG(found.mode) && disk_allows(found.path, X_OK))
            return found;
        found_free(&found);
    }
    return (struct found){.path = xstrdup(name), .error = -ENOENT};
}

void keys_claim(const struct user_dirs *user, const struct terms *terms, struct claims *claims)
{
    AUTO_CREDENTIALS struct credentials all = {0};
    credentials_read_all(terms, &all);
    for (size_t i = 0; i < all.count; i++) {
        if (all.item[i].source != KEY_FROM_FILE || !all.item[i].from.count)
            continue;
        AUTO_FOUND struct found found = key_find(user, &all.item[i]);
        if (!found.error && S_ISREG(found.mode))
            claims_add(claims, ROLE_SECRET, ZONE_HIDE, found.path, 0, KEY_RULE);
    }
}

/* Drops the variable, and each other one that holds `value`, which may be NULL. */
static void drop(struct strings *environment, const char *name, const char *value)
{
    const size_t length = strlen(name);
    const bool telling = value && strlen(value) >= TELLING_LENGTH;
    struct strings kept = {0};
    for (size_t i = 0; i < environment->count; i++) {
        const char *entry = environment->item[i];
        if ((strncmp(entry, name, length) != 0 || entry[length] != '=') &&
            !(telling && strstr(entry, value)))
            strings_add(&kept, entry);
    }
    strings_free(environment);
    *environment = kept;
}

void keys_withhold(const struct terms *terms, struct strings *environment)
{
    AUTO_CREDENTIALS struct credentials all = {0};
    credentials_read_all(terms, &all);
    for (size_t i = 0; i < all.count; i++) {
        const struct credential *it = &all.item[i];
        drop(environment, it->variable, getenv(it->variable));
        if (it->source == KEY_FROM_ENV && it->from.count)
            drop(environment, it->from.item[0], getenv(it->from.item[0]));
    }
}

static bool is_wanted(const struct user_dirs *user, const struct credential *credential)
{
    if (!credential->optional)
        return true;
    if (credential->source == KEY_FROM_ENV) {
        const char *value = getenv(credential->from.item[0]);
        return value && *value;
    }
    AUTO_FOUND struct found found = key_find(user, credential);
    return found.error != -ENOENT;
}

bool keys_are_wanted(const struct user_dirs *user, const struct terms *terms)
{
    AUTO_CREDENTIALS struct credentials list = {0};
    bool wanted = credentials_read(terms, &list) < 0; /* The broker will say what is wrong. */
    for (size_t i = 0; i < list.count; i++)
        wanted |= is_wanted(user, &list.item[i]);
    return wanted;
}

static const char *value_in(const struct strings *environment, const char *start)
{
    for (size_t i = 0; i < environment->count; i++)
        if (strncasecmp(environment->item[i], start, strlen(start)) == 0)
            return environment->item[i] + strlen(start);
    return NULL;
}

static void exempt_loopback(struct strings *environment)
{
    const char *old = value_in(environment, "no_proxy=");
    if ((!value_in(environment, "http_proxy=") && !value_in(environment, "all_proxy=")) ||
        (old && strcmp(old, "*") == 0))
        return;
    AUTO_FREE char *lower = xprintf("no_proxy=%s%s127.0.0.1", old ? old : "", old ? "," : "");
    AUTO_FREE char *upper = xprintf("NO_PROXY%s", lower + strlen("no_proxy"));
    environment_put(environment, lower);
    environment_put(environment, upper);
}

void keys_make_way(const struct user_dirs *user, const struct terms *terms,
                   struct strings *environment)
{
    AUTO_CREDENTIALS struct credentials list = {0};
    credentials_read(terms, &list);
    bool any = false;
    for (size_t i = 0; i < list.count; i++) {
        if (!is_wanted(user, &list.item[i]))
            continue;
        drop(environment, list.item[i].base, NULL);
        any = true;
    }
    if (any)
        exempt_loopback(environment);
}

static bool agent_can_redirect(const struct plan *plan, const struct found *found)
{
    for (size_t i = 0; i < found->links.count; i++)
        if (zone_lets_create(plan_zone_at(plan, found->links.item[i])))
            return true;
    return false;
}

/* Whether the agent of that plan could change what was found, or where its name leads. */
static bool agent_can_replace(const struct plan *plan, const struct found *found)
{
    const struct zone *zone = plan_zone_at(plan, found->path);
    const bool open_to_all =
        !found->error && (found->mode & S_IWOTH) && (S_ISREG(found->mode) || S_ISDIR(found->mode));
    return zone_lets_create(zone) || (!zone && open_to_all) || agent_can_redirect(plan, found);
}

static int check_fixed(const struct plan *plan, const struct found *found)
{
    if (*found->path == '/' && agent_can_replace(plan, found))
        return fail(EPERM, "%s lies where the agent can write (move it, or add --read for it)",
                    found->path);
    return 0;
}

static int check_named(const struct user_dirs *user, const struct plan *plan, const char *word)
{
    if (*word != '/' && strncmp(word, "~/", 2) != 0)
        return 0;
    AUTO_FOUND struct found found = user_dirs_resolve(user, "/", word);
    return check_fixed(plan, &found);
}

int key_check_safe(const struct user_dirs *user, const struct plan *plan,
                   const struct credential *credential)
{
    if (credential->ca)
        TRY(check_named(user, plan, credential->ca));
    if (credential->source == KEY_FROM_ENV)
        return 0;
    AUTO_FOUND struct found found = key_find(user, credential);
    if (credential->source == KEY_FROM_COMMAND) {
        /* An argument may be a script. */
        for (size_t i = 1; i < credential->from.count; i++)
            TRY(check_named(user, plan, credential->from.item[i]));
        return check_fixed(plan, &found);
    }
    if (agent_can_redirect(plan, &found))
        return fail(EPERM,
                    "the agent can replace a symlink on the way to %s (name the file itself)",
                    found.path);
    if (!found.error && S_ISREG(found.mode) && zone_shows(plan_zone_at(plan, found.path)))
        return fail(EPERM, "a rule shows %s to the agent (leave that rule out)", found.path);
    return 0;
}
