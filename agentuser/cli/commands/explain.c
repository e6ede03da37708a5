/* agentuser explain: what an agent could do at a path, and which rule says so. */
#include "base/error.h"
#include "base/path.h"
#include "cli/commands/commands.h"
#include "cli/run_options.h"
#include "client/start.h"
#include "policy/zones.h"
#include "report/explain_terms.h"
#include "survey/user_dirs.h"
#include "terminal/options.h"
#include "terminal/output.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static void find_rights(const struct zone *zone, const struct found *found,
                        struct explained_right ret[RIGHTS])
{
    AUTO_FREE char *directory = nearest_directory(found->path);
    const char *nearest = found->error == -ENOENT ? directory : found->path;
    bool scratch = zone && zone->kind == ZONE_SCRATCH;
    bool may_add = disk_allows(directory, W_OK | X_OK);
    bool single = zone && !path_below(zone->path, directory) && !(zone->flags & ZONE_UNTRACKED);
    ret[READ] =
        (struct explained_right){"read", "read your files", zone_lets_read(zone),
                                 zone ? disk_allows(nearest, R_OK) : anyone_may_read(found->path)};
    ret[CREATE] = (struct explained_right){"create", "create its own",
                                           scratch || (zone_lets_create(zone) && !single),
                                           scratch || may_add};
    /* Whoever may write to a directory may replace what it holds. */
    ret[CHANGE] = (struct explained_right){"change", "change your files", zone_lets_change(zone),
                                           disk_allows(nearest, W_OK) || (may_add && !single)};
}

static bool asks_first(const struct zone *zone, const struct explained_right rights[RIGHTS])
{
    return zone && zone->kind == ZONE_ASK && rights[CHANGE].by_mode;
}

static enum ruling exec_ruling(const struct launch *launch, const struct zone *zone)
{
    const bool writable = zone && zone->kind != ZONE_HIDE && zone->kind != ZONE_READ;
    return writable ? terms_ruling(&launch->terms, "exec", RULING_ALLOW) : RULING_ALLOW;
}

static bool is_sensitive(const struct zone *zone)
{
    return zone && zone->flags & ZONE_SENSITIVE;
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
    json_bool("guarded",
              strings_has(&launch->guarded, found->path) || (zone && (zone->flags & ZONE_GUARDED)));
    for (size_t i = 0; i < RIGHTS; i++)
        json_bool(rights[i].key, rights[i].by_zone && rights[i].by_mode);
    json_bool("ask", asks_first(zone, rights));
    json_text("exec", ruling_name(exec_ruling(launch, zone)));
    json_bool("sensitive", is_sensitive(zone));
    json_close('}');
}

static void print_text(const struct launch *launch, const struct zone *zone,
                       const struct found *found, const struct explained_right rights[RIGHTS])
{
    print_line("%s%s", found->path, found->error == -ENOENT ? " (does not exist)" : "");
    for (size_t i = 0; i < RIGHTS; i++) {
        const char *barred = zone ? "no: you may not either" : "no: other accounts may not";
        print_line("  %-18s %s", rights[i].label,
                   i == CHANGE && asks_first(zone, rights) ? "once you say yes"
                   : !rights[i].by_zone                    ? "no"
                   : rights[i].by_mode                     ? "yes"
                                                           : barred);
    }
    if (exec_ruling(launch, zone) != RULING_ALLOW)
        print_line("  %-18s once you approve the file (exec = %s)", "run or load it",
                   ruling_name(exec_ruling(launch, zone)));
    if (zone) {
        print_line("  %-18s %s %s", "zone", zone_kind_name(zone->kind), zone->path);
        print_line("  %-18s %s", "rule", zone->rule);
    } else {
        print_line("  %-18s none: the system is read-only", "zone");
    }
    print_line("  %-18s %s", "profile", launch->profile);
    if (zone && (zone->flags & ZONE_GUARDED))
        print_line("It is guarded, because it later runs as you.");
    else if (strings_has(&launch->guarded, found->path))
        print_line("It later runs as you, so the summary tells if it is new or changed.");
    if (is_sensitive(zone))
        print_line("It is sensitive: reading it narrows the context's network.");
    if (zone && zone->kind == ZONE_SCRATCH)
        print_line("The agent gets an empty %s of its own.", zone->path);
}

static int explain(struct start *start, const char *typed)
{
    AUTO_USER_DIRS struct user_dirs user = {0};
    TRY(user_dirs_find(&user));
    TRY(start_prepare(start));
    AUTO_FOUND struct found found = user_dirs_resolve(&user, user.here, typed);
    if (found.error && found.error != -ENOENT && found.error != -EACCES)
        return fail(found.error, "cannot explain %s: %m", typed);
    const struct zone *zone = plan_zone_at(&start->launch.plan, found.path);
    struct explained_right rights[RIGHTS];
    find_rights(zone, &found, rights);
    (start->request.json ? print_json : print_text)(&start->launch, zone, &found, rights);
    return 0;
}

struct topics {
    const char *host, *credential;
    char **command;
    bool children;
};

/* Takes the topics' options out of the arguments, --command with all that follows. */
static int take_topics(char **argv, struct topics *ret)
{
    enum { HOST = OPTION_OWN, CREDENTIAL, CHILDREN, COMMAND };
    static const struct option options[] = {
        {"host", required_argument, NULL, HOST},
        {"credential", required_argument, NULL, CREDENTIAL},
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
        else
            *kept++ = reader.word;
        while (code == OPTION_DASHES && *reader.next)
            *kept++ = *reader.next++;
    }
    *kept = NULL;
    return (int)(kept - argv);
}

static int explain_topic(struct start *start, const struct topics *topic)
{
    const bool json = start->request.json;
    TRY(start_prepare(start));
    if (topic->host)
        return explain_host(&start->launch, topic->host, json);
    if (topic->credential)
        return explain_credential(&start->launch, topic->credential, json);
    if (topic->command)
        explain_command(&start->launch, topic->command, json);
    else
        explain_children(&start->launch, json);
    return 0;
}

int command_explain(int argc, char **argv)
{
    AUTO_START struct start start = START_EMPTY;
    struct topics topics = {0};
    argc = take_topics(argv, &topics);
    const int named = !!topics.host + !!topics.credential + !!topics.command + topics.children;
    if (request_parse(argc, argv, &start.request) < 0) {
        report_failure();
        return EXIT_USAGE;
    }
    if (start.request.help)
        return WANTS_HELP;
    const char *path = start.request.operands[0];
    if (!path && named == 1)
        return explain_topic(&start, &topics) < 0 ? report_failure() : EXIT_SUCCESS;
    if (!path || !*path || start.request.operands[1] || named) {
        say("explain takes one path, --host HOST, --credential NAME, --children or --command "
            "ARG... (try agentuser explain --help)");
        return EXIT_USAGE;
    }
    /* The path is no command, and must not choose a profile. */
    start.request.operands++;
    return explain(&start, path) < 0 ? report_failure() : EXIT_SUCCESS;
}
