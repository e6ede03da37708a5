#include "broker/children.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "broker/ask/questions.h"
#include "broker/child_order.h"
#include "broker/paths.h"
#include "client/broker_link.h"
#include "client/git_blinds.h"
#include "client/keeper.h"
#include "client/scope.h"
#include "client/session.h"
#include "format/monitor.h"
#include "guard/config.h"
#include "guard/veil.h"
#include "policy/zones.h"
#include "repository/vouch.h"
#include "store/family.h"
#include "store/lookup.h"
#include "survey/prepare.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEEPEST = 4, MOST_LIVE = 16, MOST_EVER = 1000, LONGEST_PROGRAM = 255 };

/* This process serves one family. A slot holds the parent of a live child. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t slot_freed = PTHREAD_COND_INITIALIZER;
static const struct broker *slots[MOST_LIVE];
static unsigned started;

struct child {
    const struct child_services *services;
    struct child_order order;
    struct context parent, context;
    struct plan plan;
    struct terms terms;
    const char *directory; /* where it starts; NULL for its home */
    int keeper;            /* the connection that holds it */
    pid_t keepers_pid;     /* or 0 */
    struct broker *broker;
};

static void child_free(struct child *child)
{
    child_order_free(&child->order);
    context_free(&child->parent);
    context_free(&child->context);
    plan_free(&child->plan);
    terms_free(&child->terms);
    close_at(&child->keeper);
    if (child->keepers_pid)
        TEMP_FAILURE_RETRY(waitpid(child->keepers_pid, NULL, 0));
}

static int find_slot(const struct broker *parent)
{
    for (int i = 0; i < MOST_LIVE; i++)
        if (slots[i] == parent)
            return i;
    return -1;
}

static int take_slot(const struct broker *parent)
{
    int depth = 0;
    for (const struct broker *above = parent; above; above = above->parent)
        depth++;
    if (depth > DEEPEST)
        return fail(EMLINK, "children nest at most %d deep", DEEPEST);
    pthread_mutex_lock(&lock);
    int slot = find_slot(NULL);
    if (parent->ended)
        slot = fail(ESRCH, "the context has ended");
    else if (slot < 0)
        slot = fail(EBUSY, "this family has %d live children already (wait for one)", MOST_LIVE);
    else if (started >= MOST_EVER)
        slot = fail(EDQUOT, "one run starts at most %d children (resume it)", MOST_EVER);
    else
        slots[slot] = parent;
    started += slot >= 0;
    pthread_mutex_unlock(&lock);
    return slot;
}

static void free_slot(int slot)
{
    pthread_mutex_lock(&lock);
    slots[slot] = NULL;
    pthread_cond_broadcast(&slot_freed);
    pthread_mutex_unlock(&lock);
}

/* Outside the zones the keeper, which looks as the user, would see more than the agent does. */
static int check_in_sight(const struct plan *parent, const char *path)
{
    if (plan_zone_at(parent, path))
        return 0;
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *above = xmemdup(path, (size_t)(slash - path));
        AUTO_CLOSE int fd = path_open(AT_FDCWD, above, O_PATH | O_DIRECTORY);
        struct stat status;
        if (fd < 0 || fstat(fd, &status) < 0 || !(status.st_mode & S_IXOTH))
            return fail(EPERM, "%s is out of the parent context's sight", path);
    }
    return 0;
}

static bool gets_copy(const struct plan *plan, const char *path)
{
    AUTO_FREE char *above = path_parent(path);
    const struct zone *zone = plan_zone_at(plan, path), *ground = plan_zone_at(plan, above);
    return !plan->acl_only && zone && zone->flags & ZONE_GUARDED && ground &&
           ground->kind == ZONE_WRITE;
}

/* A child that can have no veiled copy of a git config must not show its parent the real one. */
static void hide_veiled(const struct plan *held, struct child *child)
{
    if (!disk_has(child->parent.store, COPIES_NAME))
        return;
    for (const struct zone *it = held->zones; it < held->zones + held->zone_count; it++) {
        AUTO_BUF struct buf text = {0};
        if (config_is_named(it->path) && gets_copy(held, it->path) &&
            !gets_copy(&child->plan, it->path) &&
            zone_shows(plan_zone_at(&child->plan, it->path)) &&
            disk_read("/", it->path, SNAPSHOT_LIMIT, &text) == 0 && veil_is_needed(&text))
            plan_set_zone(&child->plan, ZONE_HIDE, it->path, ZONE_BLANK,
                          BUILT_IN "git's settings, with a credential");
    }
}

static int plan_child(const struct broker *parent, struct child *child)
{
    const struct wishes *wishes = &child->order.wishes;
    AUTO_PLAN struct plan held = {0};
    TRY(context_find(parent->account.context, &child->parent));
    TRY(context_load_plan(&child->parent, &held));
    TRY(subset_terms(&parent->terms, wishes, &child->terms));
    /* Rounded up, as the keeper does when it turns the ttl into an expiry. */
    const int64_t now = (time_now() + NANOSECONDS - 1) / NANOSECONDS;
    TRY(subset_plan(&held, parent->account.expires - now, wishes, &child->plan));
    for (size_t i = 0; i < wishes->options.path_count; i++)
        TRY(check_in_sight(&held, wishes->options.paths[i].path));
    hide_veiled(&held, child);
    if (child->plan.own_network && !held.own_network)
        launch_hide_network_services(&child->plan);
    const char *here = child->order.directory;
    const struct zone *zone = here ? plan_zone_at(&child->plan, here) : NULL;
    child->directory = zone && zone_shows(zone) ? here : NULL;
    return 0;
}

static int make_store(struct child *child)
{
    struct context *context = &child->context;
    const struct context *parent = &child->parent;
    const char *program = path_name(child->order.command.item[0]);
    TRY(family_note_child(parent));
    TRY(context_create(context));
    context->parent = xstrdup(parent->uuid);
    context->name = child->order.name ? xstrdup(child->order.name) : NULL;
    context->directory = xstrdup(child->directory ? child->directory : "");
    context->profile = xstrdup(parent->profile);
    context->started = time_now();
    for (size_t i = 0; i < parent->guarded.count; i++)
        strings_add(&context->guarded, parent->guarded.item[i]);
    memcpy(child->plan.context, context->uuid, UUID_SIZE);
    child->plan.store = xstrdup(context->store);
    child->plan.program = xmemdup(program, strnlen(program, LONGEST_PROGRAM));
    context->command = TAKE(child->order.command, (struct strings){0});
    TRY(context_save_terms(context, &child->terms));
    return context_save(context, &child->plan);
}

static int start_keeper(struct broker *parent, struct child *child)
{
    CLEANUP(broker_link_close) struct broker_link link = BROKER_LINK_EMPTY;
    AUTO_CLOSE int keeper = scope_spawn_keeper(&child->plan.limits, &child->keepers_pid);
    if (keeper < 0)
        keeper = keeper_spawn_process(&child->keepers_pid);
    int channels[2] = {-1, -1};
    int result = keeper < 0 ? keeper : broker_link_channels(&link, channels);
    if (result == 0)
        result = keeper_send_start(keeper, &child->plan, channels);
    if (result == 0)
        result = link.listener = keeper_await_ready(keeper);
    close_at(&channels[0]);
    close_at(&channels[1]);
    TRY(result);
    child->keeper = TAKE_FD(keeper);
    child->broker = broker_new(parent, &child->plan, &child->terms, TAKE_FD(link.listener),
                               TAKE_FD(link.channels[0]), TAKE_FD(link.channels[1]));
    return child->broker ? 0 : -ESRCH;
}

/* A revoke ends the children that it finds live, and could have missed this one. */
static int check_still_within(const struct broker *child)
{
    AUTO_PLAN struct plan held = {0};
    TRY(paths_load(child->parent, &held));
    const char *path = subset_excess(&child->plan, &held);
    return path ? fail(EPERM, "%s has just been revoked (try again)", path) : 0;
}

static int hand_over(const struct child *child, int connection)
{
    CLEANUP(strings_free) struct strings variables = {0};
    TRY(child->services->start(child->broker, &variables));
    AUTO_CLOSE int usher = session_connect(&child->broker->account);
    TRY(usher);
    TRY(git_blinds_plant(usher, &child->plan, NULL));
    /* A requester that does not read must not keep its child alive. */
    fcntl(connection, F_SETFL, O_NONBLOCK);
    for (size_t i = 0; i < variables.count; i++)
        channel_say(connection, "variable", "s", variables.item[i]);
    AUTO_BUF struct buf ready = {0};
    record_add(&ready, "ready", "ss", child->broker->account.name, child->directory);
    int result = channel_send(connection, &ready, &usher, 1);
    return result < 0 ? fail(result, "cannot hand over the child: %m") : 0;
}

/* The parent's keeper is watched too, since the connection could have been passed to the child. */
static void await_end(const struct child *child, int connection, int parents_keeper)
{
    struct pollfd watch[] = {
        {child->keeper, POLLIN, 0}, {connection, POLLIN, 0}, {parents_keeper, POLLIN, 0}};
    AUTO_MESSAGE struct message message = {0};
    while (TEMP_FAILURE_RETRY(poll(watch, COUNT(watch), -1)) > 0 && !watch[1].revents &&
           !watch[2].revents && channel_receive(child->keeper, &message) > 0 &&
           record_is(&message.record, "notice") && message.record.count)
        channel_say(connection, "notice", "s", message.record.field[0]);
}

static void end_child(struct child *child)
{
    struct account account;
    if (child->keeper >= 0 && context_is_live(&child->context, &account) &&
        keeper_list_waiting(&account) == 0)
        vouch(&child->context);
    if (child->keeper >= 0 && keeper_end(child->keeper) < 0 &&
        context_is_live(&child->context, NULL))
        keeper_destroy(child->context.uuid);
    if (child->broker)
        child->services->stop(child->broker);
    else if (child->context.store && !context_is_live(&child->context, NULL))
        context_remove(&child->context);
}

static int run_child(struct broker *parent, struct child *child, int connection)
{
    const char *program = child->order.command.item[0];
    if (!question_settle(parent, terms_ruling(&parent->terms, "children", RULING_ALLOW), "children",
                         &(struct question){"child", program, NULL, NULL}))
        return fail(EACCES, "starting a child was not allowed (see children in the profile)");
    AUTO_CLOSE int parents_keeper = keeper_connect(&parent->account);
    TRY(parents_keeper);
    /* Again, for what was revoked while the user thought. */
    context_free(&child->parent);
    plan_free(&child->plan);
    terms_free(&child->terms);
    TRY(plan_child(parent, child));
    TRY(make_store(child));
    TRY(start_keeper(parent, child));
    TRY(check_still_within(child->broker));
    broker_audit(parent, "child", child->context.uuid, "%s", child->broker->plan.program);
    TRY(hand_over(child, connection));
    await_end(child, connection, parents_keeper);
    return 0;
}

int children_serve(struct broker *broker, int connection, struct message *request,
                   const struct child_services *services)
{
    AUTO_BUF struct buf text = {0};
    CLEANUP(child_free) struct child child = {.services = services, .keeper = -1};
    if (request->fd_count != 1 || sealed_file_read(request->fd[0], CHILD_ORDER_BYTES, &text) < 0)
        return fail(E2BIG, "a child's command and options have at most %d bytes",
                    CHILD_ORDER_BYTES);
    TRY(child_order_read(&text, &child.order));
    if (plan_child(broker, &child) < 0) {
        broker_audit(broker, "deny", "child", "%s", failure());
        return -EPERM;
    }
    const int slot = take_slot(broker);
    TRY(slot);
    int result = run_child(broker, &child, connection);
    AUTO_FREE char *cause = xstrdup(failure());
    end_child(&child);
    free_slot(slot);
    /* Closing a socket with a message unread would cost the requester our answer. */
    AUTO_MESSAGE struct message last = {0};
    if (result == 0)
        channel_receive(connection, &last);
    return result < 0 ? fail(result, "%s", cause) : 0;
}

void children_stop(struct broker *broker)
{
    pthread_mutex_lock(&lock);
    while (find_slot(broker) >= 0)
        pthread_cond_wait(&slot_freed, &lock);
    pthread_mutex_unlock(&lock);
}
