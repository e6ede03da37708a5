#include "client/pastable.h"

#include "base/error.h"
#include "base/path.h"
#include "client/secret_kinds.h"
#include "store/known_secrets.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What is hidden only because nobody has asked for it. */
static bool is_merely_unasked(const char *rule)
{
    static const char *const rules[] = {BUILT_IN "your home", BUILT_IN "the homes",
                                        BUILT_IN "removable media", BUILT_IN "temporary files",
                                        USER_DIR_RULE};
    for (size_t i = 0; i < COUNT(rules); i++)
        if (strcmp(rule, rules[i]) == 0)
            return true;
    return false;
}

/* The plan leaves out a hide that lies in another, so the claims are asked too. */
static int check_hides(const struct claims *claims, const struct plan *plan, const char *path)
{
    const struct claim *named = NULL;
    for (const struct claim *it = claims->item; it < claims->item + claims->count; it++) {
        if (!path_below(it->path, path))
            continue;
        if (it->role == ROLE_SECRET)
            return fail(EPERM, "it is a secret (%s)", it->rule);
        if (it->role == ROLE_NAMED && (!named || path_below(named->path, it->path)))
            named = it;
        if (it->role != ROLE_NAMED && it->kind == ZONE_HIDE && !is_merely_unasked(it->rule))
            return fail(EPERM, "it is hidden (%s)", it->rule);
    }
    if (named && !zone_lets_read(&(struct zone){.kind = named->kind}))
        return fail(EPERM, "it is hidden (%s)", named->rule);
    const struct zone *zone = plan_zone_at(plan, path);
    if (zone && zone->flags & ZONE_SENSITIVE)
        return fail(EPERM, "it is sensitive");
    return zone && !is_merely_unasked(zone->rule) ? fail(EPERM, "it is hidden (%s)", zone->rule)
                                                  : 0;
}

static bool rule_covers(const struct secret_rule *rule, const struct user_dirs *user,
                        const char *path)
{
    AUTO_FREE char *part = xstrdup(path);
    for (char *end; *part; *end = '\0') {
        if (secret_rule_matches(rule, part, strlen(part)))
            return true;
        end = strrchr(part, '/');
    }
    if (!strchr("/~", *rule->typed))
        return false;
    /* It may have been made since the start. */
    AUTO_FOUND struct found named = user_dirs_resolve(user, "/", rule->typed);
    return !named.error && path_below(named.path, path);
}

static bool is_template(const struct secrets *secrets, const char *path)
{
    for (size_t i = 0; i < secrets->rule_count; i++)
        if (secrets->rules[i].use == PATH_TEMPLATE &&
            secret_rule_matches(&secrets->rules[i], path, strlen(path)))
            return true;
    return false;
}

static int check_secrets(const struct secrets *secrets, const struct user_dirs *user,
                         const struct found *file)
{
    const bool harmless = is_template(secrets, file->path) || secret_is_public(file->path);
    for (size_t i = 0; i < secrets->rule_count; i++) {
        const struct secret_rule *rule = &secrets->rules[i];
        if (rule->use != PATH_SECRET && (rule->use != PATH_UNTRACKED_SECRET || harmless))
            continue;
        bool covers = rule_covers(rule, user, file->path);
        for (size_t j = 0; j < file->links.count; j++)
            covers |= rule_covers(rule, user, file->links.item[j]);
        if (covers)
            return fail(EPERM, "it is a secret (%s)", rule->origin);
    }
    CLEANUP(known_secrets_free) struct known_secrets known = {0};
    TRY(known_secrets_load(&known));
    return strings_has(&known.paths, file->path) ? fail(EPERM, "it was hidden as a secret before")
                                                 : 0;
}

static int judge_links(const struct trust *trust, const struct user_dirs *user,
                       const struct strings *links)
{
    int verdict = PASTABLE_YES;
    for (size_t i = 0; i < links->count; i++) {
        const char *link = links->item[i];
        struct stat status;
        bool planted = lstat(link, &status) < 0 || (status.st_uid && status.st_uid != getuid());
        for (size_t j = 0; j < trust->count; j++)
            planted |= zone_lets_create(plan_zone_at(&trust->plans[j], link));
        if (planted)
            return fail(ELOOP, "somebody else could have made the symlink %s", link);
        /* A home is never a work tree. */
        AUTO_FREE char *parent = path_parent(link);
        if (status.st_uid == getuid() && parent[1] && strcmp(parent, user->home) != 0)
            verdict = PASTABLE_IF_CONFIRMED;
    }
    return verdict;
}

/* Such as its settings, from which the secrets were taken out. */
static bool has_own_version(const struct launch *launch, const char *name)
{
    for (size_t i = 0; i < launch->cargo.file_count; i++)
        if (strcmp(launch->cargo.files[i].name, name) == 0)
            return true;
    for (size_t i = 0; i < launch->seed_count; i++)
        if (strcmp(launch->seeds[i].name, name) == 0)
            return true;
    struct stat status;
    AUTO_FREE char *own = launch->plan.home ? path_join(launch->plan.home, name) : NULL;
    return own && lstat(own, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
}

static bool anyone_can_read(const char *path)
{
    AUTO_FREE char *part = xstrdup(path);
    struct stat status;
    for (mode_t needed = S_IROTH; *part; needed = S_IXOTH) {
        if (stat(part, &status) < 0 || !(status.st_mode & needed))
            return false;
        *strrchr(part, '/') = '\0';
    }
    return true;
}

int pastable_judge(const struct launch *launch, const struct trust *trust,
                   const struct user_dirs *user, const struct found *file)
{
    const struct plan *plan = &trust->plans[0];
    const struct zone *zone = plan_zone_at(plan, file->path);
    if (zone && zone_lets_read(zone))
        return judge_links(trust, user, &file->links) == PASTABLE_YES &&
                       (file->links.count || strcmp(zone->path, file->path) == 0)
                   ? PASTABLE_GIVEN
                   : PASTABLE_NEEDLESS;
    if (path_is_kernel(file->path) || path_below(LIVE_DIR, file->path) ||
        (!zone && anyone_can_read(file->path)))
        return PASTABLE_NEEDLESS;
    TRY(check_secrets(&launch->secrets, user, file));
    TRY(check_hides(&launch->claims, plan, file->path));
    for (size_t i = 0; i < file->links.count; i++)
        TRY(check_hides(&launch->claims, &(struct plan){0}, file->links.item[i]));
    const char *name = path_below(user->home, file->path);
    if (name && has_own_version(launch, name))
        return PASTABLE_NEEDLESS;
    return judge_links(trust, user, &file->links);
}
