#include "report/explain_terms.h"

#include "base/error.h"
#include "policy/commands.h"
#include "policy/credentials.h"
#include "policy/hosts.h"
#include "policy/services.h"
#include "survey/command_form.h"
#include "terminal/output.h"

#include <string.h>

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
    if (hosts_children_only(&launch->terms) && it.ruling != RULING_DENY)
        it = (struct finding){"host", typed, RULING_DENY,
                              terms_last(&launch->terms, "network", "children-only")->origin, NULL};
    print_finding(launch, &it, json);
    return 0;
}

void explain_command(const struct launch *launch, char *const *argv, bool json)
{
    AUTO_FREE char *line = commands_quote(argv);
    CLEANUP(form_free) struct form form = {0};
    form_read(argv, &form);
    form_foresee(&form);
    const struct term *term =
        form.has_settings ? NULL : commands_find(&launch->terms, form.words.item);
    print_finding(launch,
                  &(struct finding){
                      "command", line, term ? (enum ruling)ruling_parse(term->key) : RULING_DENY,
                      term ? term->origin : NULL, "none matches: it runs as the agent, not as you"},
                  json);
}

int explain_credential(const struct launch *launch, const char *variable, bool json)
{
    AUTO_CREDENTIALS struct credentials all = {0};
    TRY(credentials_read_all(&launch->terms, &all));
    struct finding it = {"credential", variable, RULING_DENY, NULL, "none names it"};
    for (size_t i = 0; i < all.count; i++)
        if (strcmp(all.item[i].variable, variable) == 0)
            it = (struct finding){it.topic, variable, all.item[i].ruling, all.item[i].rule, NULL};
    print_finding(launch, &it, json);
    return 0;
}

int explain_service(const struct launch *launch, const char *typed, bool json)
{
    AUTO_FREE char *name = NULL;
    TRY(service_parse(typed, false, NULL, &name));
    const struct term *term = services_find(&launch->terms, name);
    print_finding(launch,
                  &(struct finding){"service", name, services_ruling(&launch->terms, name),
                                    term ? term->origin : NULL, "none names it"},
                  json);
    return 0;
}

void explain_children(const struct launch *launch, bool json)
{
    const struct term *term = terms_last(&launch->terms, "profile", "children");
    print_finding(launch,
                  &(struct finding){"children", "starting a child context",
                                    terms_ruling(&launch->terms, "children", RULING_ALLOW),
                                    term ? term->origin : NULL, "none: that is the default"},
                  json);
}
