#include "survey/trust.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "format/account.h"
#include "policy/zones.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REVOKED_NAME "revoked.%u"

void trust_add(struct trust *trust, const struct plan *plan)
{
    struct plan *copy = PUSH(trust->plans, trust->count);
    for (const struct zone *it = plan->zones; it < plan->zones + plan->zone_count; it++)
        plan_set_zone(copy, it->kind, it->path, it->flags, it->rule);
}

int trust_note_revoked(const char *store, const struct plan *before)
{
    AUTO_BUF struct buf text = {0};
    plan_write(before, &text);
    for (unsigned number = 1;; number++) {
        AUTO_FREE char *name = xprintf(REVOKED_NAME, number);
        if (!disk_has(store, name))
            return store_replace_file(store, name, &text);
    }
}

int trust_add_revoked(struct trust *trust, const char *store)
{
    for (unsigned number = 1;; number++) {
        AUTO_FREE char *path = xprintf("%s/" REVOKED_NAME, store, number);
        AUTO_BUF struct buf text = {0};
        const int result = read_file(AT_FDCWD, path, PLAN_BYTES, &text);
        if (result < 0)
            return result == -ENOENT ? 0 : fail(result, "cannot read %s: %m", path);
        if (plan_read(&text, PUSH(trust->plans, trust->count)) < 0)
            return fail(EBADMSG, "cannot read %s: %s", path, failure());
    }
}

int trust_add_context(struct trust *trust, const struct context *context)
{
    AUTO_PLAN struct plan plan = {0};
    TRY(context_load_plan(context, &plan));
    trust_add(trust, &plan);
    return trust_add_revoked(trust, context->store);
}

void trust_free(struct trust *trust)
{
    for (size_t i = 0; i < trust->count; i++)
        plan_free(&trust->plans[i]);
    free(trust->plans);
    *trust = (struct trust){0};
}

static bool is_open(const struct zone *zone)
{
    return zone_lets_create(zone) || (zone && zone->kind == ZONE_SCRATCH);
}

static bool plan_opens(const struct plan *plan, const char *path)
{
    for (const struct zone *it = plan->zones; it < plan->zones + plan->zone_count; it++)
        if (is_open(it) && path_below(path, it->path))
            return true;
    return is_open(plan_zone_at(plan, path));
}

/* Outside all zones an agent has the rights of any other account. */
static bool is_closed(const struct trust *trust, const char *path)
{
    for (size_t i = 0; i < trust->count; i++)
        if (plan_opens(&trust->plans[i], path))
            return false;
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FOUND struct found above = disk_find(parent, "");
    return !path_below(LIVE_DIR, path) && !path_is_kernel(path) &&
           (above.error || !(above.mode & S_IWOTH));
}

bool trust_holds(const struct trust *trust, const struct found *found)
{
    for (size_t i = 0; i < found->links.count; i++)
        if (!is_closed(trust, found->links.item[i]))
            return false;
    struct account account;
    if (!found->error && (found->mode & S_IWOTH || account_by_uid(found->owner, &account) == 0))
        return false;
    return is_closed(trust, found->path);
}

bool trust_holds_path(const struct trust *trust, const char *absolute)
{
    AUTO_FOUND struct found found = disk_find("/", absolute);
    return *absolute == '/' && trust_holds(trust, &found);
}

char *trust_search_path(const struct trust *trust, const char *path)
{
    struct buf kept = {0};
    AUTO_FREE char *copy = xstrdup(path);
    for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));)
        if (trust_holds_path(trust, entry))
            buf_printf(&kept, "%s%s", kept.size ? ":" : "", entry);
    /* An empty PATH would mean the current directory. */
    return kept.data ? kept.data : xstrdup("/usr/bin:/bin");
}

char *trust_find_program(const struct trust *trust, const char *search_path, const char *name)
{
    AUTO_FREE char *copy = xstrdup(search_path);
    for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));) {
        AUTO_FOUND struct found found = disk_find(entry, name);
        if (!found.error && S_ISREG(found.mode) && disk_allows(found.path, X_OK) &&
            trust_holds(trust, &found))
            return path_join(entry, name);
    }
    return NULL;
}
