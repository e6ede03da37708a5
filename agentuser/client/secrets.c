#include "client/secrets.h"

#include "base/error.h"
#include "base/path.h"
#include "base/walk.h"
#include "client/secret_kinds.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { NAMES_TOLD = 5 };

struct settling {
    struct secret_search *search;
    struct user_dirs user;
    struct makers makers;
    struct git_indexes indexes;
    struct strings told; /* the untracked secrets that are hidden */
    bool has_news;       /* one of them was not hidden before */
};

static bool is_open(const struct plan *plan, const char *directory)
{
    const struct zone *zone = plan_zone_at(plan, directory);
    return zone && zone_lets_read(zone) && !(zone->flags & ZONE_UNTRACKED);
}

static bool has_rule(const struct secrets *secrets, int use, const char *path)
{
    for (size_t i = 0; i < secrets->rule_count; i++)
        if (secrets->rules[i].use == use &&
            secret_rule_matches(&secrets->rules[i], path, strlen(path)))
            return true;
    return false;
}

/* Returns whether a `secret` rule is among those that match. */
static bool note_matches(struct secrets *secrets, const char *name, size_t size, const char *path)
{
    bool whole = false;
    for (size_t i = 0; i < secrets->rule_count; i++) {
        const struct secret_rule *rule = &secrets->rules[i];
        if (rule->use > PATH_UNTRACKED_SECRET || !secret_rule_matches(rule, name, size))
            continue;
        secrets_add_match(secrets, i, name, path);
        whole |= rule->use == PATH_SECRET;
    }
    return whole;
}

static bool visit(const char *path, size_t size, unsigned char type, void *data)
{
    struct launch *launch = data;
    struct secrets *secrets = &launch->secrets;
    if (note_matches(secrets, path, size, NULL) && !secret_is_tagged(path))
        return false;
    return type == DT_DIR && !has_rule(secrets, PATH_NO_SEARCH, path) &&
           is_open(&launch->plan, path) && !strings_has(&secrets->tops, path);
}

int secrets_begin(struct secret_search *search, struct launch *launch)
{
    struct secrets *secrets = &launch->secrets;
    *search = (struct secret_search){
        launch, .scan = {.visit = visit, .data = launch, .thorough = secrets->thorough}};
    for (size_t i = 0; i < secrets->tops.count; i++)
        if (is_open(&launch->plan, secrets->tops.item[i]))
            scan_add(&search->scan, secrets->tops.item[i]);
    TRY(known_secrets_load(&search->known));
    for (size_t i = 0; i < search->known.paths.count; i++) {
        const char *name = search->known.names.item[i], *path = search->known.paths.item[i];
        if (is_open(&launch->plan, path))
            note_matches(secrets, name, strlen(name), path);
    }
    return 0;
}

int secrets_step(struct secret_search *search, size_t names)
{
    return scan_step(&search->scan, names);
}

bool secrets_need_time(const struct secret_search *search)
{
    const struct secrets *secrets = &search->launch->secrets;
    for (size_t i = 0; i < secrets->match_count; i++)
        if (secret_is_tagged(secrets->matches[i].name))
            return true;
    return false;
}

bool secrets_are_guarded(struct launch *launch)
{
    /* More than the warden would copy. */
    enum { MOST_NAMES = 5000 };
    struct secrets *secrets = &launch->secrets;
    const size_t before = secrets->match_count;
    for (size_t i = 0; i < launch->plan.zone_count; i++) {
        const struct zone *zone = &launch->plan.zones[i];
        CLEANUP(scan_free) struct scan scan = {.visit = visit, .data = launch, .thorough = true};
        if (!(zone->flags & ZONE_GUARDED) || !visit(zone->path, strlen(zone->path), DT_DIR, launch))
            continue;
        scan_add(&scan, zone->path);
        if (scan_step(&scan, MOST_NAMES) < 0)
            return true;
    }
    for (size_t i = 0; i < secrets->match_count; i++) {
        const struct secret_match *match = &secrets->matches[i];
        const struct zone *zone =
            plan_zone_at(&launch->plan, match->path ? match->path : match->name);
        if (i >= before || (zone && zone->flags & ZONE_GUARDED))
            return true;
    }
    return false;
}

static int hide(struct secret_search *search, const char *path, unsigned flags, const char *rule)
{
    struct plan *plan = &search->launch->plan;
    plan_set_zone(plan, ZONE_HIDE, path, flags, rule);
    plan_set_zone(&search->added, ZONE_HIDE, path, flags, rule);
    if (plan->zone_count > PLAN_ZONES)
        return fail(E2BIG,
                    "%s: with %s there are more secrets than the %d zones of a context can hide "
                    "(hide their directories instead)",
                    rule, path, PLAN_ZONES);
    return 0;
}

static bool is_tracked(struct settling *settling, const struct git_dirs *repository,
                       const char *path)
{
    return git_indexes_track(&settling->indexes, &settling->user, repository, path);
}

struct tracked_below {
    struct settling *settling;
    const struct git_dirs *repository;
    const char *rule;
};

static int stand_in_if_tracked(const struct walk_entry *entry, void *data)
{
    const struct tracked_below *it = data;
    struct secret_search *search = it->settling->search;
    if (strings_has(&search->launch->secrets.named, entry->path))
        return 0;
    if (entry->type == DT_REG && search->launch->plan.zone_count < PLAN_ZONES / 2 &&
        is_tracked(it->settling, it->repository, entry->path))
        TRY(hide(search, entry->path, ZONE_BLANK | ZONE_ALIKE, it->rule));
    return entry->type == DT_DIR ? WALK_ENTER : 0;
}

/* Git would take the tracked files of a hidden directory for deleted, so each gets a stand-in. */
static int keep_tracked(struct settling *settling, const struct git_dirs *repository,
                        const struct found *found, const char *rule)
{
    if (!S_ISDIR(found->mode))
        return is_tracked(settling, repository, found->path)
                   ? hide(settling->search, found->path, ZONE_BLANK | ZONE_ALIKE, rule)
                   : 0;
    AUTO_CLOSE int fd = path_open(AT_FDCWD, found->path, O_PATH | O_DIRECTORY);
    struct tracked_below below = {settling, repository, rule};
    const struct walk walk = {
        .visit = stand_in_if_tracked, .unreadable = walk_pass_over, .data = &below};
    return fd < 0 ? 0 : walk_tree(fd, found->path, &walk);
}

/* The index is the agent's to write. So of a file that was hidden before, the name there is not
 * enough. People also call a Python environment .env. */
static bool is_harmless(struct settling *settling, const struct git_dirs *repository,
                        const struct found *found, bool is_template)
{
    const struct secret_search *search = settling->search;
    if (!S_ISREG(found->mode) || (is_template && !repository->top))
        return true;
    if (repository->top && is_tracked(settling, repository, found->path) &&
        (!strings_has(&search->known.paths, found->path) ||
         secret_is_staged(&search->launch->plan, repository, found->path)))
        return true;
    return secret_is_public(found->path);
}

static int settle_match(struct settling *settling, const struct secret_match *match)
{
    struct secret_search *search = settling->search;
    struct secrets *secrets = &search->launch->secrets;
    struct secret_rule *rule = &secrets->rules[match->rule];
    const struct plan *plan = &search->launch->plan;
    AUTO_FOUND struct found found = disk_find("/", match->path ? match->path : match->name);
    AUTO_FREE char *directory = path_parent(found.path), *beside = path_parent(match->name);
    const struct zone *zone = plan_zone_at(plan, found.path),
                      *around = plan_zone_at(plan, directory);
    rule->matched |= found.error != -ENOENT;
    /* An agent could have closed a directory in one run, to open it again in the next. */
    if (found.error && found.error != -ENOENT && found.error != -ELOOP && zone_lets_change(zone))
        return fail(found.error, "%s: cannot look at %s: %m (mend its directories' modes)",
                    rule->origin, found.path);
    if (found.error || S_ISCHR(found.mode) || path_below(found.path, beside) ||
        path_is_kernel(found.path) || strings_has(&secrets->named, found.path) ||
        plan_zone_at(&search->added, found.path))
        return 0;
    const bool is_claimed = zone && zone != around && strcmp(zone->rule, rule->origin) == 0;
    if (!is_claimed && (!zone_lets_read(zone) || (zone && zone->flags & ZONE_UNTRACKED)))
        return 0;

    const bool can_stage = zone_lets_create(around), local = rule->use == PATH_UNTRACKED_SECRET;
    const bool is_template = local && has_rule(secrets, PATH_TEMPLATE, found.path);
    AUTO_GIT_DIRS struct git_dirs repository = {0};
    if (local || can_stage)
        git_find(&settling->user, directory, &repository);
    if (!is_claimed) {
        if ((local && is_harmless(settling, &repository, &found, is_template)) ||
            secret_is_agents(&settling->makers, found.path))
            return 0;
        const bool is_new = zone && !strings_has(&search->known.paths, found.path);
        settling->has_news |= is_new && local;
        if (is_new && !is_template)
            known_secrets_put(&search->fresh, match->name, found.path);
        if (zone && local)
            strings_add(&settling->told, found.path);
        TRY(hide(search, found.path, ZONE_BLANK, rule->origin));
    }
    return can_stage && repository.top ? keep_tracked(settling, &repository, &found, rule->origin)
                                       : 0;
}

static void tell(struct launch *launch, const struct strings *hidden, const char *here)
{
    AUTO_BUF struct buf text = {0};
    if (hidden->count == 1)
        buf_printf(&text, "%s is hidden, as it may hold secrets (--read %s shows it)",
                   hidden->item[0], hidden->item[0]);
    for (size_t i = 0; hidden->count > 1 && i < hidden->count && i < NAMES_TOLD; i++) {
        const char *below = path_below(here, hidden->item[i]);
        buf_printf(&text, "%s%s", i ? ", " : "", below ? below : hidden->item[i]);
    }
    if (hidden->count > NAMES_TOLD)
        buf_printf(&text, " and %zu more", hidden->count - NAMES_TOLD);
    if (hidden->count > 1)
        buf_text(&text, " are hidden, as they may hold secrets (--read FILE shows one)");
    if (text.size)
        strings_add(&launch->notices, text.data);

    for (size_t i = 0; i < launch->secrets.rule_count; i++) {
        const struct secret_rule *rule = &launch->secrets.rules[i];
        if (!rule->is_users || rule->matched || rule->use > PATH_UNTRACKED_SECRET)
            continue;
        AUTO_FREE char *notice =
            xprintf("%s: %s matches no file, so it hides nothing (is it spelt right?)",
                    rule->origin, rule->typed);
        strings_add(&launch->notices, notice);
    }
}

/* A directory comes before what it holds, and a `secret` before a weaker rule for the same name. */
static int by_name(const void *a, const void *b, void *data)
{
    const struct secret_match *one = a, *other = b;
    const struct secret_rule *rules = data;
    const int order = path_compare(one->name, other->name);
    const int strength = rules[one->rule].use - rules[other->rule].use;
    return order      ? order
           : strength ? strength
                      : (one->rule < other->rule) - (one->rule > other->rule);
}

int secrets_settle(struct secret_search *search)
{
    struct secrets *secrets = &search->launch->secrets;
    struct settling settling = {.search = search};
    int result = secrets->match_count ? user_dirs_find(&settling.user) : 0;
    if (secrets->match_count)
        qsort_r(secrets->matches, secrets->match_count, sizeof *secrets->matches, by_name,
                secrets->rules);
    for (size_t i = 0; result >= 0 && i < secrets->match_count; i++)
        result = settle_match(&settling, &secrets->matches[i]);
    if (!settling.has_news)
        strings_free(&settling.told);
    if (result >= 0)
        tell(search->launch, &settling.told, settling.user.here);
    user_dirs_free(&settling.user);
    makers_free(&settling.makers);
    git_indexes_free(&settling.indexes);
    strings_free(&settling.told);
    return result;
}

void secret_search_free(struct secret_search *search)
{
    scan_free(&search->scan);
    known_secrets_free(&search->known);
    known_secrets_free(&search->fresh);
    plan_free(&search->added);
    search->launch = NULL;
}

int secrets_hide(struct launch *launch)
{
    CLEANUP(secret_search_free) struct secret_search search = {0};
    TRY(secrets_begin(&search, launch));
    TRY(secrets_step(&search, SIZE_MAX));
    return secrets_settle(&search);
}
