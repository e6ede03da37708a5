#include "client/start.h"

#include "base/error.h"
#include "base/text.h"
#include "client/devices.h"
#include "client/home_points.h"
#include "client/keeper.h"
#include "client/scope.h"
#include "client/session.h"
#include "history/archive.h"
#include "history/lendable.h"
#include "history/prune.h"
#include "policy/environment.h"
#include "repository/vouch.h"
#include "store/lookup.h"
#include "survey/prepare.h"
#include "terminal/output.h"

#include <string.h>
#include <unistd.h>

static int find_earlier(struct start *start)
{
    const struct request *request = &start->request;
    TRY(context_find(request->context, &start->context));
    TRY(context_load_plan(&start->context, &start->earlier));
    TRY(context_load_terms(&start->context, &start->request.earlier_terms));
    start->exists = true;
    start->was_live =
        context_is_live(&start->context, &start->account) && keeper_is_alive(&start->account);
    if (!start->was_live && start->context.parent)
        return fail(EINVAL, "a child context cannot be resumed (resume its parent, %.8s)",
                    start->context.parent);
    if (!start->was_live || !(request->shapes_plan || request->profile || request->name))
        return 0;
    AUTO_FREE char *label = context_label(&start->context);
    return fail(EBUSY,
                "cannot change the zones, profile, name or limits of %s: it is live (leave those "
                "options out, or first: agentuser destroy %s)",
                label, label);
}

int start_prepare(struct start *start)
{
    if (start->request.no_files)
        return fail(EINVAL, "--no-files is for a child, started inside a context (try --hide .)");
    if (start->request.context || start->request.resume_latest)
        TRY(find_earlier(start));
    if (!start->was_live && !start->request.dry_run)
        keeper_spawn_early();
    TRY(launch_prepare(&start->request, start->exists ? &start->earlier : NULL,
                       start->context.profile, &start->launch));
    if (!start->was_live)
        return late_secrets_begin(&start->secrets, &start->launch, start->can_hold);

    /* A live context keeps its plan, and may not see the directory that we are in. */
    struct launch *launch = &start->launch;
    plan_free(&launch->plan);
    launch->plan = TAKE(start->earlier, (struct plan){0});
    if (launch->plan.own_network)
        environment_drop_proxies(&launch->environment);
    free(launch->directory);
    launch->directory = getcwd(NULL, 0);
    const struct zone *zone =
        launch->directory ? plan_zone_at(&launch->plan, launch->directory) : NULL;
    if (!zone || zone->kind == ZONE_HIDE || zone->kind == ZONE_SCRATCH)
        free_at(&launch->directory);
    return 0;
}

static void replace_text(char **field, const char *text)
{
    free(*field);
    *field = xstrdup(text);
}

/* For the audit trail. A NAME=VALUE that was typed in its place may hold a secret. */
static const char *program_name(const char *word)
{
    const char *slash = strrchr(word, '/');
    return strpbrk(word, "= ") && access(word, X_OK) < 0 ? "?" : slash ? slash + 1 : word;
}

static void add_guards(struct start *start)
{
    const struct strings *lists[] = {&start->launch.guard_patterns, &start->launch.guarded};
    for (size_t list = 0; list < COUNT(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            if (!strings_has(&start->context.guarded, lists[list]->item[i]))
                strings_add(&start->context.guarded, lists[list]->item[i]);
}

static void describe_run(struct start *start, bool detached)
{
    struct context *context = &start->context;
    struct launch *launch = &start->launch;
    AUTO_FREE char *here = getcwd(NULL, 0);
    replace_text(&context->directory, here ? here : "");
    replace_text(&context->profile, launch->profile);
    if (start->request.name)
        replace_text(&context->name, start->request.name);
    strings_free(&context->command);
    for (char **word = start->request.operands; *word; word++)
        strings_add(&context->command, *word);
    context->started = time_now();

    memcpy(launch->plan.context, context->uuid, UUID_SIZE);
    replace_text(&launch->plan.store, context->store);
    launch->plan.detached = detached;
    if (context->command.count)
        replace_text(&launch->plan.program, program_name(context->command.item[0]));
}

static void make_parents(const struct launch *launch)
{
    if (!launch->plan.home)
        return;
    for (size_t i = 0; i < launch->cargo.file_count; i++)
        if (launch->cargo.files[i].kind != CARRIED_GONE)
            home_make_parents(&launch->plan, launch->cargo.files[i].name);
    for (size_t i = 0; i < launch->seed_count; i++)
        home_make_parents(&launch->plan, launch->seeds[i].name);
}

static int start_keeper(struct start *start)
{
    TRY(launch_make_state(&start->launch));
    AUTO_CLOSE int points = -1;
    TRY(home_points_make(&start->launch.plan, &points));
    make_parents(&start->launch);
    AUTO_CLOSE int keeper = keeper_spawn();
    const int scoped = scope_spawn_keeper(&start->launch.plan.limits, NULL);
    if (scoped >= 0) {
        close_at(&keeper); /* The helper that was started early just exits. */
        keeper = scoped;
    }
    TRY(keeper);
    const bool brokered = broker_is_needed(&start->launch);
    int channels[2] = {-1, -1};
    int result = brokered ? broker_link_channels(&start->broker, channels) : 0;
    if (result == 0)
        result = keeper_send_start(keeper, &start->launch.plan, channels);
    close_at(&channels[0]);
    close_at(&channels[1]);
    TRY(result);
    if (brokered)
        broker_link_spawn(&start->broker); /* A failure shows when it is to start. */
    TRY(start->broker.listener = keeper_await_ready(keeper));
    start->keeper = TAKE_FD(keeper);
    if (!context_is_live(&start->context, &start->account))
        return fail(ESRCH, "the context ended before it could be entered");
    return brokered ? broker_link_start(&start->broker, &start->launch) : 0;
}

static int furnish(struct start *start)
{
    const struct launch *launch = &start->launch;
    start->usher = session_connect(&start->account);
    TRY(start->usher);
    const struct cargo_file *carried = launch->cargo.files;
    for (size_t i = 0; i < launch->cargo.file_count; i++)
        TRY(session_carry(start->usher, carried[i].name, carried[i].kind, &carried[i].content));
    for (size_t i = 0; i < launch->seed_count; i++)
        TRY(session_seed(start->usher, launch->seeds[i].name, launch->seeds[i].content,
                         launch->seeds[i].is_link));
    TRY(late_secrets_furnish(&start->secrets, start->usher));
    TRY(session_set_defaults(
        start->usher,
        &(struct surroundings){.directory = launch->directory, .variables = &launch->environment}));
    cargo_save(&launch->cargo, !start->request.quiet);
    return 0;
}

static int create(struct start *start, bool detached)
{
    TRY(context_create(&start->context));
    add_guards(start);
    describe_run(start, detached);
    TRY(context_save_terms(&start->context, &start->launch.terms));
    TRY(context_save(&start->context, &start->launch.plan));
    TRY(start_keeper(start));
    return furnish(start);
}

static int resume(struct start *start, bool detached)
{
    /* No revert may move the files between our look at them and their lending. */
    AUTO_CLOSE int lock = context_lock(&start->context);
    TRY(lock);
    if (context_is_live(&start->context, &start->account)) {
        if (keeper_is_alive(&start->account))
            return fail(EBUSY, "another command has just resumed this context (try again)");
        TRY(keeper_destroy(start->context.uuid));
    }
    /* The warden reads them from the record. */
    add_guards(start);
    TRY(store_write(&start->context, &start->earlier));
    describe_run(start, detached);
    struct plan *plan = &start->launch.plan;
    TRY(history_lendable(&start->context, &plan->lent));
    TRY(start_keeper(start));
    TRY(furnish(start));
    /* Only now: a plan that was refused must not come back with every later resume. */
    strings_free(&plan->lent);
    TRY(context_save_terms(&start->context, &start->launch.terms));
    return context_save(&start->context, plan);
}

/* Keeps the message of the failure that it follows. */
static void undo_start(struct start *start)
{
    AUTO_FREE char *cause = xstrdup(failure());
    if (start->keeper >= 0 && start_end(start) < 0)
        report_failure();
    /* What is still live needs its store for gc. */
    if (!start->exists && start->context.store && !context_is_live(&start->context, NULL))
        context_remove(&start->context);
    fail_with(EIO, "%s", cause);
}

int start_context(struct start *start, bool detached)
{
    if (start->was_live) {
        TRY(start->keeper = keeper_enter(&start->account));
        start->usher = session_connect(&start->account);
        return start->usher < 0 ? start->usher : 0;
    }
    const struct strings *told =
        start->request.quiet ? &start->launch.warnings : &start->launch.notices;
    for (size_t i = 0; i < told->count; i++)
        say("%s", told->item[i]);
    devices_ask(&start->launch);
    int result = start->exists ? resume(start, detached) : create(start, detached);
    if (result < 0)
        undo_start(start);
    else if (!detached)
        start->follower = archive_follow(start->context.store);
    if (result >= 0 && !detached)
        start->voucher = vouch_follow(&start->context);
    return result;
}

int start_end(struct start *start)
{
    AUTO_CLOSE int keeper = TAKE_FD(start->keeper);
    start->secrets.stops = true;
    vouch_stop(&start->voucher);
    if (keeper_list_waiting(&start->account) == 0)
        vouch(&start->context);
    int result = keeper_end(keeper);
    AUTO_FREE char *cause = xstrdup(failure());
    archive_stop(&start->follower);
    if (result == 0)
        history_note_if_spent(&start->context);
    fail_with(EIO, "%s", cause);
    if (result != -ECONNRESET)
        return result;
    /* The keeper was killed, so a fresh helper has to clean up. */
    TRY(keeper_destroy(start->context.uuid));
    fail_with(ECONNRESET, "the context's keeper was killed");
    return 1;
}

void start_free(struct start *start)
{
    late_secrets_free(&start->secrets);
    broker_link_close(&start->broker);
    close_at(&start->usher);
    close_at(&start->keeper);
    launch_free(&start->launch);
    plan_free(&start->earlier);
    context_free(&start->context);
    request_free(&start->request);
}
