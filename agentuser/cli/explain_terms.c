#include "cli/explain_terms.h"

#include "base/error.h"
#include "cli/output.h"
#include "policy/commands.h"
#include "policy/hosts.h"

struct finding {
    const char *topic, *subject;
    enum ruling ruling;
    const char *rule, *otherwise; /* what to say if the rule is NULL */
};

static void print_finding(const struct launch *launch, const struct finding *it, bool json)
{
    if (json) {
        json_open(NULL, '{');
        json_text(it->topic, it->subject);
        json_text("profile", launch->profile);
        json_text("ruling", ruling_name(it->ruling));
        json_text("rule", it->rule);
        json_close('}');
        return;
    }
    print_line("%s", it->subject);
    print_line("  %-18s %s", "ruling", ruling_name(it->ruling));
    print_line("  %-18s %s", "rule", it->rule ? it->rule : it->otherwise);
    print_line("  %-18s %s", "profile", launch->profile);
}

int explain_host(const struct launch *launch, const char *typed, bool json)
{
    struct endpoint at;
    TRY(endpoint_parse(typed, 0, &at));
    struct finding it = {"host", typed, RULING_ALLOW, NULL, "none: the network is open"};
    if (hosts_restrict(&launch->terms)) {
        const struct host_verdict verdict = hosts_judge(&launch->terms, at.host, at.port);
        it = (struct finding){"host", typed, verdict.ruling, verdict.rule, "none matches"};
    }
    print_finding(launch, &it, json);
    return 0;
}

void explain_command(const struct launch *launch, char *const *argv, bool json)
{
    AUTO_FREE char *line = commands_quote(argv);
    const struct term *term = commands_find(&launch->terms, argv);
    print_finding(launch,
                  &(struct finding){
                      "command", line, term ? (enum ruling)ruling_parse(term->key) : RULING_DENY,
                      term ? term->origin : NULL, "none matches: it runs as the agent, not as you"},
                  json);
}
