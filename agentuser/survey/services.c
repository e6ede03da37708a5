#include "survey/services.h"

#include "base/error.h"
#include "base/ini.h"
#include "base/path.h"
#include "policy/services.h"
#include "policy/zones.h"
#include "survey/forwards.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Root decides. This is for --dry-run, and to pick from a directory. */
static int check_device(const struct plan *plan, const struct found *found)
{
    if (found->error)
        return fail(found->error, "%s: %m", found->path);
    if (!S_ISCHR(found->mode) && !S_ISBLK(found->mode))
        return fail(ENODEV, "%s is not a device (for a file, use --read or --write)", found->path);
    if (!disk_allows(found->path, R_OK) && !disk_allows(found->path, W_OK))
        return fail(EACCES, "you may not open %s yourself (join its group, and log in again)",
                    found->path);
    const struct zone *zone = plan_zone_at(plan, found->path);
    return zone ? fail(EPERM, "cannot lend %s: it is %s (%s)", found->path,
                       zone_shows(zone) ? "in a zone" : "hidden", zone->rule)
                : 0;
}

static void add_line(const struct term *line, const char *path, struct terms *out)
{
    AUTO_FREE char *name = xprintf("%.*s %s", (int)strcspn(line->value, " "), line->value, path);
    terms_add(out, line->section, line->key, name, line->origin);
}

static int add_devices(const struct term *line, const struct found *found, struct launch *launch)
{
    struct terms *out = &launch->terms;
    if (found->error || !S_ISDIR(found->mode)) {
        TRY(check_device(&launch->plan, found));
        add_line(line, found->path, out);
        return 0;
    }
    /* These hold the user's terminals. */
    if (strcmp(found->path, "/dev") == 0 || strcmp(found->path, "/dev/pts") == 0)
        return fail(EINVAL, "%s is too much to lend (name a device, or a folder such as /dev/dri)",
                    found->path);
    CLEANUP(strings_free) struct strings names = {0};
    const size_t before = out->count;
    (void)disk_list(found->path, DT_CHR, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FOUND struct found inner = disk_find(found->path, names.item[i]);
        if (check_device(&launch->plan, &inner) == 0)
            add_line(line, inner.path, out);
    }
    return out->count > before
               ? 0
               : fail(ENODEV, "%s holds no device that you may open and that is not hidden",
                      found->path);
}

static int add_forward(const struct user_dirs *user, const struct term *line, const char *typed,
                       struct launch *launch)
{
    AUTO_FREE char *address = NULL;
    TRY(forwards_resolve(user, &launch->plan, typed, &address));
    add_line(line, address, &launch->terms);
    return 0;
}

static int settle_line(const struct user_dirs *user, const struct term *line, bool is_typed,
                       struct launch *launch)
{
    const char *space = strcmp(line->section, SERVICES) == 0 ? strchr(line->value, ' ') : NULL;
    const bool is_device = space && service_argument(line->value, "device");
    const bool denies = ruling_parse(line->key) == RULING_DENY;
    if (!space || (denies && (space[1] == '*' || !(is_device || strchr(space, '/'))))) {
        terms_add(&launch->terms, line->section, line->key, line->value, line->origin);
        return 0;
    }
    AUTO_FOUND struct found found = user_dirs_resolve(user, user->here, space + 1);
    if (denies) {
        add_line(line, found.path, &launch->terms);
        return 0;
    }
    const int result =
        is_device ? add_devices(line, &found, launch) : add_forward(user, line, space + 1, launch);
    if (result == 0)
        return 0;
    if (is_typed)
        return fail(result, "%s: %s", line->origin, failure());
    /* One profile serves machines with and without it, and a resume outlasts its loss. */
    AUTO_FREE char *notice =
        xprintf("%s: skipped a %s: %s", line->origin, is_device ? "device" : "forward", failure());
    strings_add(&launch->notices, notice);
    return 0;
}

static int take_cap(const struct ini_line *line, void *terms)
{
    AUTO_FREE char *pattern = NULL;
    if (!line->key || strcmp(line->section, SERVICES) != 0 ||
        service_parse(line->value, true, NULL, &pattern) < 0 || !service_covers(pattern, "paste"))
        return 0;
    AUTO_FREE char *origin = xprintf(CONFIG_DIR "/agentuser.conf:%d", line->number);
    terms_add(terms, SERVICES, "deny", "paste", origin);
    return 0;
}

/* Root refuses a plan with a forbidden service. Nobody asks for pasting, which the agents' profiles
 * have on, so they go without it. */
static void yield_paste(struct terms *terms)
{
    AUTO_BUF struct buf text = {0};
    if (services_ruling(terms, "paste") != RULING_DENY &&
        disk_read(CONFIG_DIR, "agentuser.conf", INI_FILE_LIMIT, &text) == 0)
        (void)ini_read(&text, "agentuser.conf", take_cap, terms);
}

static size_t count_lines(const struct terms *terms)
{
    size_t count = 0;
    for (size_t i = 0; i < terms->count; i++)
        count += strcmp(terms->item[i].section, SERVICES) == 0;
    return count;
}

int services_settle(const struct user_dirs *user, const struct terms *options,
                    struct launch *launch)
{
    if (!terms_have_section(&launch->terms, SERVICES))
        return 0;
    AUTO_TERMS struct terms typed = TAKE(launch->terms, (struct terms){0});
    /* The lines of this run's options come last. */
    const size_t older = count_lines(&typed) - count_lines(options);
    for (size_t i = 0, seen = 0; i < typed.count; i++) {
        TRY(settle_line(user, &typed.item[i], seen >= older, launch));
        seen += strcmp(typed.item[i].section, SERVICES) == 0;
    }
    yield_paste(&launch->terms);
    services_list(&launch->terms, &launch->plan.services);
    if (launch->plan.services.count > PLAN_PATTERNS)
        return fail(E2BIG, "a context has at most %d services (name fewer)", PLAN_PATTERNS);
    return 0;
}
