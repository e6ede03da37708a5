#include "client/sight.h"

#include "base/error.h"
#include "base/path.h"
#include "guard/config.h"
#include "guard/veil.h"
#include "policy/zones.h"
#include "store/lookup.h"
#include "terminal/output.h"

#include <fcntl.h>
#include <string.h>

static struct {
    bool is_limited;
    struct context context;
    struct account account;
    struct plan plan;
    const char *directory;
} sight = {.directory = "/"};

int sight_limit(const char *uuid, const char *directory)
{
    sight.is_limited = true;
    if (!is_uuid(uuid) || !path_is_clean(directory))
        return fail(EINVAL, "only the broker runs a command for an agent");
    TRY(context_find(uuid, &sight.context));
    if (!context_is_live(&sight.context, &sight.account))
        return fail(ESRCH, "the context has ended");
    sight.directory = directory;
    short_path_from(directory);
    return context_load_plan(&sight.context, &sight.plan);
}

const struct context *sight_context(void)
{
    return sight.is_limited ? &sight.context : NULL;
}

const char *sight_directory(void)
{
    return sight.directory;
}

int sight_check_context(const char *word)
{
    const struct context *own = &sight.context;
    if (!word || (*word && strncasecmp(word, own->uuid, strlen(word)) == 0) ||
        strcmp(word, sight.account.name) == 0 || (own->name && strcmp(word, own->name) == 0))
        return 0;
    return fail(EPERM,
                "an agent sees only its own context, which \"%s\" is not (leave that out; for a "
                "path, put \"--\" before it)",
                word);
}

/* A path outside all zones was in one in an earlier run. */
bool sight_has_name(const char *path)
{
    const struct zone *zone = plan_zone_at(&sight.plan, path);
    return !sight.is_limited || (zone && zone_shows(zone));
}

bool sight_has_content(const char *path)
{
    const struct zone *zone = plan_zone_at(&sight.plan, path);
    return !sight.is_limited ||
           (zone && zone_shows(zone) && zone_lets_read(zone) && !(zone->flags & ZONE_SENSITIVE));
}

void sight_narrow(struct review *review)
{
    for (size_t i = 0; sight.is_limited && i < review->count; i++) {
        struct change *change = &review->changes[i];
        if (sight_has_name(change->track->path))
            continue;
        change->kind = CHANGE_NONE;
        struct change *to = TAKE_PTR(change->to), *from = TAKE_PTR(change->from);
        if (from)
            from->to = NULL;
        if (to)
            to->from = NULL;
        if (to && to->kind == CHANGE_RENAMED)
            to->kind = CHANGE_CREATED;
    }
}

/* The journal gives every file to the user, so only the disk can tell. */
static bool is_agents_own(const char *path)
{
    struct node node;
    AUTO_CLOSE int fd = path_open(AT_FDCWD, path, O_PATH);
    return fd >= 0 && node_stat(fd, "", &node) == 0 && node.uid == sight.account.uid;
}

static const char *bar_at(const struct change *change)
{
    const struct zone *zone = plan_zone_at(&sight.plan, change->track->path);
    if (!zone || !zone_shows(zone))
        return "it is hidden";
    /* What we read passes no gate, and so would not narrow the network. */
    if (zone->flags & (ZONE_SENSITIVE | ZONE_WATCHED))
        return "it may be sensitive (read the file itself)";
    if (!zone_lets_read(zone) &&
        (change->kind != CHANGE_CREATED || !is_agents_own(change->track->path)))
        return "it is the user's, in a private zone";
    return NULL;
}

const char *sight_bars_content(const struct change *change)
{
    if (!sight.is_limited)
        return NULL;
    const char *bar = bar_at(change);
    return bar || change->kind != CHANGE_RENAMED ? bar : bar_at(change->from);
}

const char *sight_bars_text(const char *path, const struct buf *text)
{
    const struct zone *zone = plan_zone_at(&sight.plan, path);
    return zone && zone->flags & ZONE_GUARDED && config_is_named(path) && veil_is_needed(text)
               ? "it holds a credential (read the file itself)"
               : NULL;
}
