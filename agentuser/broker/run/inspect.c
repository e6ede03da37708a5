#include "broker/run/inspect.h"

#include "base/error.h"
#include "base/path.h"
#include "broker/paths.h"
#include "broker/run/user_command.h"
#include "format/broker.h"
#include "policy/zones.h"
#include "store/lookup.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { WORDS_BYTES = 128 << 10 };

/* Only what finds the store and git's ignore rules, and tells the time. */
static void add_environment(struct strings *out)
{
    static const char *const names[] = {"HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME",
                                        "GIT_CONFIG_GLOBAL", "TZ"};
    strings_add(out, "LC_ALL=C");
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *value = getenv(names[i]);
        AUTO_FREE char *entry = value ? xprintf("%s=%s", names[i], value) : NULL;
        if (entry)
            strings_add(out, entry);
    }
}

static int describe_plan(const struct broker *broker, struct buf *out)
{
    AUTO_PLAN struct plan plan = {0};
    TRY(paths_load(broker, &plan));
    plan_write(&plan, out);
    return 0;
}

/* The agent gets nothing before the end. With a pipe it could hold the command up until a path was
 * revoked, and then have it read what the user has put there since. */
static int run(struct user_command *command)
{
    AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
    if (output < 0 || errors < 0)
        return fail(errno, "cannot run %s: %m", command->program);
    AUTO_BUF struct buf before = {0};
    AUTO_BUF struct buf after = {0};
    TRY(describe_plan(command->broker, &before));
    const int status = user_command_run_into(command, (int[]){output, errors});
    TRY(status);
    TRY(describe_plan(command->broker, &after));
    if (strcmp(before.data, after.data) != 0)
        return fail(EAGAIN, "the context's zones have just changed (try again)");
    AUTO_BUF struct buf reply = {0};
    record_add(&reply, "inspected", "i", status);
    const int result = channel_send(command->connection, &reply, (int[]){output, errors}, 2);
    return result < 0 ? fail(result, "cannot send the answer: %m") : 0;
}

int inspect_serve(struct broker *broker, int connection, struct message *request)
{
    CLEANUP(user_command_free)
    struct user_command command = {.broker = broker,
                                   .connection = connection,
                                   .after_sensitive = true, /* it reaches no network */
                                   .program = xstrdup(BIN_DIR "/agentuser")};
    const char *directory;
    if (record_get(&request->record, 0, "s", &directory) < 0 || !path_is_clean(directory) ||
        request->fd_count != 1)
        return fail(EBADMSG, "that is no request to inspect the context");
    const char *const head[] = {"agentuser", FOR_AGENT_OPTION, broker->account.context, directory};
    for (size_t i = 0; i < COUNT(head); i++)
        strings_add(&command.words, head[i]);
    TRY(user_command_read_words(&command, request->fd[0], WORDS_BYTES));
    add_environment(&command.environment);
    return user_command_counted(&command, run);
}

/* Outside the zones the agent is any other account. */
static bool anyone_lists(const char *directory)
{
    AUTO_FREE char *at = xstrdup(directory);
    for (mode_t needed = S_IROTH | S_IXOTH;; needed = S_IXOTH) {
        struct stat status;
        if (stat(at, &status) < 0 || (status.st_mode & needed) != needed)
            return false;
        if (!at[1])
            return true;
        AUTO_FREE char *below = at;
        at = path_parent(below);
    }
}

/* A hidden path has a stand-in, whose name shows wherever its directory does. */
static bool is_in_sight(const struct plan *plan, const struct zone *zone)
{
    if (plan->home_at && strcmp(zone->path, plan->home_at) == 0)
        return true;
    AUTO_FREE char *directory = path_parent(zone->path);
    const struct zone *outer = plan_zone_at(plan, directory);
    return zone->kind != ZONE_HIDE || (outer ? zone_shows(outer) : anyone_lists(directory));
}

static int seal_plan(const struct plan *plan)
{
    AUTO_PLAN struct plan told = {.store = xstrdup("/"),
                                  .home = plan->home ? xstrdup(plan->home) : NULL,
                                  .home_at = plan->home_at ? xstrdup(plan->home_at) : NULL,
                                  .own_network = plan->own_network,
                                  .acl_only = plan->acl_only,
                                  .exec = plan->exec};
    memcpy(told.context, plan->context, UUID_SIZE);
    for (const struct zone *it = plan->zones; it < plan->zones + plan->zone_count; it++)
        if (is_in_sight(plan, it))
            plan_set_zone(&told, it->kind, it->path, it->flags, it->rule);
    AUTO_BUF struct buf text = {0};
    plan_write(&told, &text);
    return sealed_file_make(&text);
}

static int seal_guarded(const struct plan *plan, const struct strings *guarded)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < guarded->count; i++) {
        const bool is_pattern = *guarded->item[i] != '/';
        const struct zone *zone = is_pattern ? NULL : plan_zone_at(plan, guarded->item[i]);
        if (is_pattern || (zone && zone_shows(zone)))
            buf_add(&text, guarded->item[i], strlen(guarded->item[i]) + 1);
    }
    return sealed_file_make(&text);
}

int inspect_serve_rules(struct broker *broker, int connection, struct message *request)
{
    (void)request;
    AUTO_CONTEXT struct context context = {0};
    AUTO_PLAN struct plan plan = {0};
    TRY(context_find(broker->account.context, &context));
    TRY(paths_load(broker, &plan));
    AUTO_CLOSE int zones = seal_plan(&plan);
    AUTO_CLOSE int guarded = seal_guarded(&plan, &context.guarded);
    AUTO_BUF struct buf reply = {0};
    record_add(&reply, "rules", "ss", context.profile,
               ruling_name(terms_ruling(&broker->terms, "requests", RULING_ASK)));
    const int result = zones < 0     ? zones
                       : guarded < 0 ? guarded
                                     : channel_send(connection, &reply, (int[]){zones, guarded}, 2);
    return result < 0 ? fail(result, "cannot send the rules: %m") : 0;
}
