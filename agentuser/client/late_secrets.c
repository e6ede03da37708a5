#include "client/late_secrets.h"

#include "base/error.h"
#include "base/path.h"
#include "client/git_blinds.h"
#include "client/keeper.h"
#include "client/session.h"
#include "store/lookup.h"
#include "usher/protocol.h"

#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>

/* So many take about half a millisecond. */
enum { NAMES_AT_ONCE = 600 };

static bool is_read_while_held(const struct strings *tops)
{
    for (size_t i = 0; i < tops->count; i++)
        if (hold_lets_read(tops->item[i]))
            return true;
    return false;
}

int late_secrets_begin(struct late_secrets *late, struct launch *launch, bool can_hold)
{
    /* ACL grants go through every name anyway, and would do so twice. */
    can_hold &= !launch->plan.acl_only && !is_read_while_held(&launch->secrets.tops);
    TRY(secrets_begin(&late->search, launch));
    const int seen = secrets_step(&late->search, NAMES_AT_ONCE);
    TRY(seen);
    late->is_due =
        can_hold && (!seen || secrets_need_time(&late->search)) && !secrets_are_guarded(launch);
    if (late->is_due)
        return 0;
    TRY(secrets_step(&late->search, SIZE_MAX));
    return secrets_settle(&late->search);
}

static void *search_on(void *data)
{
    struct late_secrets *late = data;
    int seen = 0;
    while (seen == 0 && !late->stops)
        seen = secrets_step(&late->search, NAMES_AT_ONCE);
    late->failure = seen < 0 ? xstrdup(failure()) : NULL;
    if (eventfd_write(late->done, 1) < 0)
        abort(); /* The run would wait for ever. */
    return NULL;
}

static int start_thread(struct late_secrets *late)
{
    AUTO_CLOSE int done = or_errno(eventfd(0, EFD_CLOEXEC));
    AUTO_CLOSE int release = or_errno(eventfd(0, EFD_CLOEXEC));
    TRY(done);
    TRY(release);
    sigset_t all, before;
    sigfillset(&all);
    late->done = done;
    late->release = release;
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&late->thread, NULL, search_on, late);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    TRY(-error);
    done = release = -1;
    late->has_thread = true;
    return 0;
}

int late_secrets_furnish(struct late_secrets *late, int usher)
{
    const struct launch *launch = late->search.launch;
    TRY(git_blinds_plant(usher, &launch->plan, launch));
    if (!late->is_due)
        return known_secrets_add(&late->search.fresh);
    const int result = start_thread(late);
    if (result < 0)
        return fail(result, "cannot search for secrets: %m");
    return session_hold(usher, late->release);
}

static void stop_thread(struct late_secrets *late)
{
    late->stops = true;
    if (late->is_due && late->has_thread)
        pthread_join(late->thread, NULL);
    late->is_due = false;
}

static int cover(struct secret_search *search, const struct context *context,
                 const struct account *account)
{
    struct plan *added = &search->added;
    const char *directory = search->launch->directory;
    /* A mount does not move a process that is in the directory already. */
    const struct zone *zone = directory ? plan_zone_at(added, directory) : NULL;
    if (zone && plan_zone_at(&search->launch->plan, directory)->kind == ZONE_HIDE)
        return fail(EPERM, "%s hides %s, where the agent is to start (start in another directory)",
                    zone->rule, zone->path);
    memcpy(added->context, context->uuid, UUID_SIZE);
    added->store = xstrdup(context->store);
    AUTO_CLOSE int keeper = keeper_connect(account);
    TRY(keeper);
    TRY(keeper_ask(keeper, "cover", added));
    /* A grant may have changed it meanwhile. */
    AUTO_PLAN struct plan saved = {0};
    TRY(context_load_plan(context, &saved));
    for (zone = added->zones; zone < added->zones + added->zone_count; zone++)
        plan_set_zone(&saved, zone->kind, zone->path, zone->flags, zone->rule);
    TRY(context_save(context, &saved));
    TRY(known_secrets_add(&search->fresh));
    AUTO_CLOSE int usher = session_connect(account);
    TRY(usher);
    TRY(git_blinds_plant(usher, &search->launch->plan, search->launch));
    return session_sync(usher);
}

int late_secrets_finish(struct late_secrets *late, const struct context *context,
                        const struct account *account)
{
    stop_thread(late);
    if (late->failure)
        return fail(EIO, "%s", late->failure);
    TRY(secrets_settle(&late->search));
    if (late->search.added.zone_count)
        TRY(cover(&late->search, context, account));
    return eventfd_write(late->release, 1) < 0 ? fail(errno, "cannot start the command: %m") : 0;
}

void late_secrets_free(struct late_secrets *late)
{
    stop_thread(late);
    if (TAKE(late->has_thread, false)) {
        close_at(&late->done);
        close_at(&late->release);
    }
    free_at(&late->failure);
    secret_search_free(&late->search);
}
