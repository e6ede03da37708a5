#include "report/rights.h"

#include "terminal/output.h"

static const char *const headings[ZONE_KINDS] = {
    [ZONE_WRITE] = "You may read and change:",
    [ZONE_ASK] = "You may read and add files; a change to the user's waits for a yes:",
    [ZONE_PROTECT] = "You may read and add files, but not change the user's:",
    [ZONE_PRIVATE] = "You may add files, but not read the user's:",
    [ZONE_READ] = "You may only read:",
    [ZONE_HIDE] = "Hidden:",
    [ZONE_SCRATCH] = "Temporary, and your own:",
};

static void print_kind(const struct plan *plan, enum zone_kind kind)
{
    const char *heading = headings[kind];
    for (const struct zone *it = plan->zones; it < plan->zones + plan->zone_count; it++) {
        if (it->kind != kind)
            continue;
        if (heading)
            print_line("%s", TAKE_PTR(heading));
        print_line("  %s  (%s%s%s)", it->path, it->flags & ZONE_GUARDED ? "guarded, " : "",
                   it->flags & ZONE_SENSITIVE ? "sensitive, " : "", it->rule);
    }
}

static void print_text(const struct launch *launch)
{
    const struct plan *plan = &launch->plan;
    print_line("Profile %s. The longest path that fits decides; the rest is read-only.",
               launch->profile);
    for (int kind = ZONE_WRITE; kind >= ZONE_HIDE; kind--)
        print_kind(plan, kind);
    print_kind(plan, ZONE_SCRATCH);
    if (plan->home_at)
        print_line("You have a home of your own at %s, in place of the user's.", plan->home_at);
    if (plan->own_network)
        print_line("The network is reached by a proxy (see agentuser explain --host HOST).");
    if (plan->exec != EXEC_ALLOW)
        print_line("A program that you could write runs only once the user approves it.");
    if (terms_ruling(&launch->terms, "requests", RULING_ASK) != RULING_DENY)
        print_line("To ask for more: agentuser-request read|write PATH --reason WHY");
}

static void print_json(const struct launch *launch)
{
    const struct plan *plan = &launch->plan;
    json_open(NULL, '{');
    json_text("context", plan->context);
    json_text("profile", launch->profile);
    json_open("zones", '[');
    for (const struct zone *it = plan->zones; it < plan->zones + plan->zone_count; it++) {
        json_open(NULL, '{');
        json_text("path", it->path);
        json_text("zone", zone_kind_name(it->kind));
        json_text("rule", it->rule);
        json_bool("guarded", it->flags & ZONE_GUARDED);
        json_bool("sensitive", it->flags & ZONE_SENSITIVE);
        json_close('}');
    }
    json_close(']');
    json_bool("own_network", plan->own_network);
    json_text("requests", ruling_name(terms_ruling(&launch->terms, "requests", RULING_ASK)));
    json_close('}');
}

void rights_print(const struct launch *launch, bool json)
{
    (json ? print_json : print_text)(launch);
}
