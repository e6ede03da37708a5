/* agentuser explain: what an agent could do at a path, and which rule says so. Inside a context it
 * looks at the path as the agent, so that it can find nothing hidden. */
#include "base/error.h"
#include "base/path.h"
#include "cli/child.h"
#include "cli/commands/commands.h"
#include "cli/inside.h"
#include "cli/run_options.h"
#include "client/sight.h"
#include "client/start.h"
#include "guard/match.h"
#include "policy/zones.h"
#include "report/explain_terms.h"
#include "report/rights.h"
#include "survey/user_dirs.h"
#include "terminal/options.h"
#include "terminal/output.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_inside;

struct explained_right {
    const char *key, *label;
    bool by_zone, by_mode;
};
enum { READ, CREATE, CHANGE, RIGHTS };

/* The nearest directory that exists at or above a path, to be freed. */
static char *nearest_directory(const char *path)
{
    for (char *at = xstrdup(path);;) {
        AUTO_FOUND struct found found = disk_find("/", at);
        if (S_ISDIR(found.mode) || !at[1])
            return at;
        AUTO_FREE char *below = at;
        at = path_parent(below);
    }
}

/* Outside every zone, the agent is just another local account. */
static bool anyone_may_read(const char *path)
{
    AUTO_FREE char *at = xstrdup(path);
    for (mode_t needed = S_IROTH;; needed = S_IXOTH) {
        AUTO_FOUND struct found found = disk_find("/", at);
        if (found.error != -ENOENT && !(found.mode & needed))
            return false;
        if (!at[1])
            return true;
        free(at);
        at = path_parent(found.path);
    }
}

static bool is_own_home(const struct plan *plan, const struct zone *zone)
{
    return zone && zone->kind == ZONE_HIDE && plan->home_at &&
           strcmp(zone->path, plan->home_at) == 0;
}

static void find_rights(const struct plan *plan, const struct zone *zone, const struct found *found,
                        struct explained_right ret[RIGHTS])
{
    AUTO_FREE char *directory = nearest_directory(found->path);
    const char *nearest = found->error == -ENOENT ? directory : found->path;
    bool scratch = zone && (zone->kind == ZONE_SCRATCH || (is_inside && is_own_home(plan, zone)));
    bool may_add = disk_allows(directory, W_OK | X_OK);
    bool single = zone && !path_below(zone->path, directory) && !(zone->flags & ZONE_UNTRACKED);
    ret[READ] = (struct explained_right){
        "read", is_inside ? "read the user's" : "read your files", zone_lets_read(zone),
        zone ? disk_allows(nearest, R_OK) : anyone_may_read(found->path)};
    ret[CREATE] = (struct explained_right){
        "create", is_inside ? "create your own" : "create its own",
        scratch || (zone_lets_create(zone) && !single), scratch || may_add};
    /* Whoever may write to a directory may replace what it holds. */
    ret[CHANGE] = (struct explained_right){
        "change", is_inside ? "change the user's" : "change your files", zone_lets_change(zone),
        disk_allows(nearest, W_OK) || (may_add && !single)};
}

static bool asks_first(const struct zone *zone, const struct explained_right rights[RIGHTS])
{
    return zone && zone->kind == ZONE_ASK && rights[CHANGE].by_mode;
}

static enum ruling exec_ruling(const struct launch *launch, const struct zone *zone)
{
    const bool writable = zone && zone->kind != ZONE_HIDE && zone->kind != ZONE_READ;
    static const enum ruling rulings[] = {
        [EXEC_ALLOW] = RULING_ALLOW, [EXEC_ASK] = RULING_ASK, [EXEC_DENY] = RULING_DENY};
    return writable ? rulings[launch->plan.exec] : RULING_ALLOW;
}

static bool is_guarded(const struct launch *launch, const struct zone *zone, const char *path)
{
    AUTO_GUARDS struct guards guards = {0};
    for (size_t i = 0; i < launch->guard_patterns.count; i++)
        guards_add(&guards, launch->guard_patterns.item[i]);
    for (size_t i = 0; i < launch->guarded.count; i++)
        guards_add(&guards, launch->guarded.item[i]);
    return strings_has(&launch->guarded, path) || (zone && zone->flags & ZONE_GUARDED) ||
           (zone_lets_create(zone) && guards_match(&guards, path, strlen(zone->path), S_IFREG));
}

/* Whether the agent gets a copy to change, if the machine has the view. */
static bool is_copied(const struct launch *launch, const struct zone *zone, const char *path)
{
    if (!zone || launch->plan.acl_only || zone->flags & ZONE_SENSITIVE ||
        !is_guarded(launch, zone, path))
        return false;
    AUTO_FREE char *above = path_parent(zone->path);
    const bool is_guard = zone->kind == ZONE_READ && zone->flags & ZONE_GUARDED;
    const struct zone *ground = is_guard ? plan_zone_at(&launch->plan, above) : zone;
    return ground && ground->kind == ZONE_WRITE && !(ground->flags & ZONE_UNTRACKED) &&
           strcmp(ground->path, path) != 0;
}

static bool is_sensitive(const struct zone *zone)
{
    return zone && zone->flags & ZONE_SENSITIVE;
}

/* The right to ask for, where the zone stands in the way; or NULL. */
static const char *right_to_ask(const struct zone *zone)
{
    if (zone_lets_change(zone) ||
        (zone && (zone->kind == ZONE_ASK || strcmp(zone->rule, KEY_RULE) == 0)))
        return NULL;
    return zone_lets_read(zone) ? "write" : "read";
}

static void print_advice(const struct launch *launch, const struct zone *zone, const char *path)
{
    if (is_own_home(&launch->plan, zone))
        print_line("This is in your own home. If the user has a file of that name, it is hidden.");
    else if (zone && zone->kind == ZONE_SCRATCH)
        print_line("This %s is your own. The user's is hidden.", zone->path);
    else if (!zone_shows(zone))
        print_line("It is hidden: what you see there is not what the user has.");
    const char *right = right_to_ask(zone);
    if (is_copied(launch, zone, path))
        print_line(
            "It is guarded, because it later runs as the user. Change it as usual: you change "
            "a copy, which waits for the user's yes.%s",
            right ? " Ask only if that is refused." : "");
    else if (is_guarded(launch, zone, path))
        print_line("It is guarded, because it later runs as the user.");
    AUTO_FREE char *word = shell_path(path);
    if (right && terms_ruling(&launch->terms, "requests", RULING_ASK) != RULING_DENY)
        print_line("To ask the user: agentuser-request %s %s --reason WHY", right, word);
    if (right)
        print_line("The user can allow it for a run with: --%s %s", right, word);
}

/* The kernel says no more than "busy". */
static void print_if_held(const struct plan *plan, const struct zone *zone, const char *path)
{
    const struct zone *inner = zone_lets_change(zone) && strcmp(zone->path, path) != 0
                                   ? zones_holding_in_place(plan, path)
                                   : NULL;
    if (!inner)
        return;
    AUTO_FREE char *word = shell_path(inner->path);
    print_line("It cannot be renamed or removed, since %s in it %s.", word,
               inner->flags & ZONE_BLANK     ? "may hold secrets"
               : inner->flags & ZONE_GUARDED ? "is guarded"
                                             : "has a narrower zone");
    if (is_inside)
        print_line(
            "Move the other files one by one and tell the user what is left, or leave it all "
            "to the user.");
}

static void print_json(const struct launch *launch, const struct zone *zone,
                       const struct found *found, const struct explained_right rights[RIGHTS])
{
    json_open(NULL, '{');
    json_text("path", found->path);
    json_bool("exists", !found->error);
    json_text("profile", launch->profile);
    json_text("zone", zone ? zone_kind_name(zone->kind) : NULL);
    json_text("zone_path", zone ? zone->path : NULL);
    json_text("rule", zone ? zone->rule : NULL);
    json_bool("guarded", is_guarded(launch, zone, found->path));
    for (size_t i = 0; i < RIGHTS; i++)
        json_bool(rights[i].key, rights[i].by_zone && rights[i].by_mode);
    json_bool("ask", asks_first(zone, rights));
    json_text("exec", ruling_name(exec_ruling(launch, zone)));
    json_bool("sensitive", is_sensitive(zone));
    if (is_inside)
        json_text("request", right_to_ask(zone));
    json_close('}');
}

static void print_text(const struct launch *launch, const struct zone *zone,
                       const struct found *found, const struct explained_right rights[RIGHTS])
{
    const bool is_missing = found->error == -ENOENT && (!is_inside || zone_shows(zone));
    const char *barred = !zone       ? "no: other accounts may not"
                         : is_inside ? "no: the user may not either"
                                     : "no: you may not either";
    print_line("%s%s", found->path, is_missing ? " (does not exist)" : "");
    const bool copied = is_copied(launch, zone, found->path);
    for (size_t i = 0; i < RIGHTS; i++) {
        print_line("  %-18s %s", rights[i].label,
                   i == CREATE && copied ? "as a copy"
                   : i == CHANGE && (copied || asks_first(zone, rights))
                       ? (is_inside ? "once the user says yes" : "once you say yes")
                   : !rights[i].by_zone ? "no"
                   : rights[i].by_mode  ? "yes"
                                        : barred);
    }
    if (exec_ruling(launch, zone) != RULING_ALLOW)
        print_line("  %-18s once %s the file (exec = %s)", "run or load it",
                   is_inside ? "the user approves" : "you approve",
                   ruling_name(exec_ruling(launch, zone)));
    if (zone) {
        print_line("  %-18s %s %s", "zone", zone_kind_name(zone->kind), zone->path);
        print_line("  %-18s %s", "rule", zone->rule);
    } else {
        print_line("  %-18s none: the system is read-only", "zone");
    }
    print_line("  %-18s %s", "profile", launch->profile);
    if (is_inside)
        print_advice(launch, zone, found->path);
    else if (copied)
        print_line("It is guarded, because it later runs as you. With the view the agent changes a "
                   "copy, which waits for agentuser keep.");
    else if (zone && (zone->flags & ZONE_GUARDED))
        print_line("It is guarded, because it later runs as you.");
    else if (is_guarded(launch, zone, found->path))
        print_line("It later runs as you, so the summary tells if it is new or changed.");
    print_if_held(&launch->plan, zone, found->path);
    if (zone && zone->flags & ZONE_BLANK)
        print_line("It may hold secrets, so it looks empty.");
    if (is_sensitive(zone))
        print_line("It is sensitive: reading it narrows the context's network.");
    if (!is_inside && zone && zone->kind == ZONE_SCRATCH)
        print_line("The agent gets an empty %s of its own.", zone->path);
}

static int explain(struct start *start, const char *typed)
{
    AUTO_USER_DIRS struct user_dirs user = {0};
    TRY(user_dirs_find(&user));
    TRY(is_inside ? inside_load_rules(&start->launch) : start_prepare(start));
    AUTO_FOUND struct found found = user_dirs_resolve(&user, user.here, typed);
    if (found.error && found.error != -ENOENT && found.error != -EACCES)
        return fail(found.error, "cannot explain %s: %m", typed);
    AUTO_FREE char *device = xprintf("device %s", found.path);
    if (strings_has(&start->launch.plan.services, device))
        return explain_service(&start->launch, device, start->request.json);
    const struct zone *zone = plan_zone_at(&start->launch.plan, found.path);
    struct explained_right rights[RIGHTS];
    find_rights(&start->launch.plan, zone, &found, rights);
    (start->request.json ? print_json : print_text)(&start->launch, zone, &found, rights);
    return 0;
}

struct topics {
    const char *host, *credential, *service;
    char **command;
    bool children;
};

/* Takes the topics' options out of the arguments, --command with all that follows. */
static int take_topics(char **argv, struct topics *ret)
{
    enum { HOST = OPTION_OWN, CREDENTIAL, SERVICE, CHILDREN, COMMAND };
    static const struct option options[] = {
        {"host", required_argument, NULL, HOST},
        {"credential", required_argument, NULL, CREDENTIAL},
        {"service", required_argument, NULL, SERVICE},
        {"children", no_argument, NULL, CHILDREN},
        {"command", no_argument, NULL, COMMAND},
        {0},
    };
    char **kept = argv;
    struct option_reader reader = {.next = argv, .options = options};
    for (int code; !ret->command && (code = option_next(&reader)) != OPTION_END;) {
        if (code == COMMAND && *reader.next)
            ret->command = reader.next;
        else if (code == CHILDREN)
            ret->children = true;
        else if (code == HOST && reader.value)
            ret->host = reader.value;
        else if (code == CREDENTIAL && reader.value)
            ret->credential = reader.value;
        else if (code == SERVICE && reader.value)
            ret->service = reader.value;
        else
            *kept++ = reader.word;
        while (code == OPTION_DASHES && *reader.next)
            *kept++ = *reader.next++;
    }
    *kept = NULL;
    return (int)(kept - argv);
}

static int explain_topic(const struct launch *launch, const struct topics *topic, bool json)
{
    if (topic->host)
        return explain_host(launch, topic->host, json);
    if (topic->credential)
        return explain_credential(launch, topic->credential, json);
    if (topic->service)
        return explain_service(launch, topic->service, json);
    if (topic->command)
        explain_command(launch, topic->command, json);
    else
        explain_children(launch, json);
    return 0;
}

/* For the broker: by the terms that the context has, whatever the profile says by now. */
static int explain_live_topic(const struct context *context, const struct topics *topic, bool json)
{
    CLEANUP(launch_free) struct launch launch = {.profile = xstrdup(context->profile)};
    TRY(context_load_terms(context, &launch.terms));
    return explain_topic(&launch, topic, json);
}

static int explain_zones(bool json)
{
    CLEANUP(launch_free) struct launch launch = {0};
    TRY(inside_load_rules(&launch));
    rights_print(&launch, json);
    return 0;
}

static int count_topics(const struct topics *topics)
{
    return !!topics->host + !!topics->credential + !!topics->service + !!topics->command +
           topics->children;
}

/* The options of run would describe another context, and have us read a profile. */
static int explain_for_agent(int argc, char **argv)
{
    CLEANUP(strings_free) struct strings typed = {0};
    for (char **word = argv; *word; word++)
        strings_add(&typed, *word);
    struct topics topics = {0};
    AUTO_START struct start start = START_EMPTY;
    const char *path = NULL;
    int operands = 0;
    bool options = true, is_wrong = false;
    take_topics(argv, &topics);
    for (char **word = argv + 1; *word; word++) {
        if (!options || **word != '-') {
            path = *word;
            operands++;
        } else if (strcmp(*word, "--") == 0) {
            options = false;
        } else if (strcmp(*word, "--json") == 0) {
            start.request.json = true;
        } else {
            is_wrong = true;
        }
    }
    const bool json = start.request.json, has_topic = count_topics(&topics);
    if (is_wrong || operands + count_topics(&topics) > 1 || (path && !*path) ||
        (sight_context() && !has_topic)) {
        say("inside a context, explain takes --json and at most one of PATH, --host HOST, "
            "--credential NAME, --service NAME, --children and --command ARG...");
        return EXIT_USAGE;
    }
    if (has_topic && !sight_context())
        return inside_inspect(argc, typed.item);
    is_inside = true;
    const int result = has_topic ? explain_live_topic(sight_context(), &topics, json)
                       : path    ? explain(&start, path)
                                 : explain_zones(json);
    return result < 0 ? report_failure() : EXIT_SUCCESS;
}

int command_explain(int argc, char **argv)
{
    if (sight_context() || child_is_due())
        return explain_for_agent(argc, argv);
    AUTO_START struct start start = START_EMPTY;
    struct topics topics = {0};
    argc = take_topics(argv, &topics);
    const int named = count_topics(&topics);
    if (request_parse(argc, argv, &start.request) < 0) {
        report_failure();
        return EXIT_USAGE;
    }
    if (start.request.help)
        return WANTS_HELP;
    const char *path = start.request.operands[0];
    if (!path && named == 1)
        return start_prepare(&start) < 0 ||
                       explain_topic(&start.launch, &topics, start.request.json) < 0
                   ? report_failure()
                   : EXIT_SUCCESS;
    if (!path || !*path || start.request.operands[1] || named) {
        say("explain takes one path, --host HOST, --credential NAME, --service NAME, --children or "
            "--command "
            "ARG... (try agentuser explain --help)");
        return EXIT_USAGE;
    }
    /* The path is no command, and must not choose a profile. */
    start.request.operands++;
    return explain(&start, path) < 0 ? report_failure() : EXIT_SUCCESS;
}
