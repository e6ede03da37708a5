#include "broker/ask/always.h"

#include "base/error.h"
#include "base/path.h"
#include "policy/hosts.h"
#include "policy/profile.h"
#include "store/lookup.h"
#include "survey/amend.h"
#include "survey/prepare.h"
#include "survey/user_dirs.h"

#include <string.h>

static char *wording(const struct question *question)
{
    return question->act && *question->act && !question_is_about(question, "host")
               ? xprintf("%s (%s)", question->subject, question->act)
               : xstrdup(question->subject);
}

bool always_was_said(const struct broker *broker, const struct question *question)
{
    AUTO_FREE char *value = wording(question);
    for (size_t i = 0; !broker->parent && i < broker->terms.count; i++) {
        const struct term *it = &broker->terms.item[i];
        if (strcmp(it->section, "always") == 0 && question_is_about(question, it->key) &&
            strcmp(it->value, value) == 0)
            return true;
    }
    return false;
}

/* Not where a stricter rule would win, nor in a profile whose network it would be the first to
 * restrict. */
static bool suits_network(const struct terms *terms, const char *host)
{
    AUTO_TERMS struct terms saved = {0};
    struct endpoint at;
    for (const struct term *it = terms->item; it < terms->item + terms->count; it++)
        if (*it->origin == '/')
            terms_add(&saved, it->section, it->key, it->value, it->origin);
    if (!hosts_restrict(&saved) || endpoint_parse(host, 0, &at) < 0)
        return false;
    terms_add(&saved, "network", "allow", host, "");
    return hosts_judge(&saved, at.host, at.port).ruling == RULING_ALLOW;
}

static int save(struct broker *broker, const struct question *question, char **ret_file)
{
    if (broker->parent || question_is_about(question, "exec"))
        return fail(EPERM, "that is never saved for %s", broker->parent ? "a child" : "a program");
    AUTO_CONTEXT struct context context = {0};
    AUTO_USER_DIRS struct user_dirs user = {0};
    TRY(context_find(broker->account.context, &context));
    TRY(user_dirs_find(&user));
    if (profile_is_path(context.profile))
        return fail(EPERM, "the profile was given as a file (add the rule to it yourself)");
    AUTO_FREE char *value = wording(question);
    const char *project = launch_work_tree(&broker->plan) ?: context.directory;
    struct amendment line = {"always", NULL, question->topic, value};
    const bool is_path = question_is_about(question, "file") || question_is_about(question, "path");
    const bool is_default = strcmp(context.profile, "default") == 0;
    if (is_path)
        line = (struct amendment){"paths", NULL,
                                  question_is_about(question, "path") ? question->act : "write",
                                  question->subject};
    else if (question_is_about(question, "host") && suits_network(&broker->terms, value))
        line = (struct amendment){"network", NULL, "allow", value};
    /* A line that the loader refuses would stop every later run. */
    AUTO_PROFILE struct profile trial = {0};
    TRY(profile_set(&trial, line.section, line.key, line.value, &(struct source){.origin = ""}));
    if (is_path && is_default) {
        if (*project != '/')
            return fail(ENOENT, "the run has no directory to tie it to");
        line.section = "directory";
        line.label = project;
        return amend_file(*ret_file = path_join(user.own_config, "config.ini"), "", &line);
    }
    AUTO_FREE char *preamble = xprintf("[profile]\nextends = %s\n", context.profile);
    *ret_file = xprintf("%s/%s.ini", user.profiles[0], context.profile);
    return amend_file(*ret_file, is_default ? "" : preamble, &line);
}

void always_save(struct broker *broker, const struct question *question)
{
    AUTO_FREE char *file = NULL;
    if (save(broker, question, &file) < 0) {
        broker_note(broker, "\"always\" for %s held only for this context: %s", question->subject,
                    failure());
        broker_audit(broker, "answer", question->subject, "not saved: %s", failure());
        return;
    }
    broker_note(broker, "\"always\" for %s is saved in %s", question->subject, file);
    broker_audit(broker, "answer", question->subject, "saved in %s", file);
}
