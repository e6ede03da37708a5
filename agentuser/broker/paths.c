#include "broker/paths.h"

#include "base/error.h"
#include "base/path.h"
#include "broker/ask/questions.h"
#include "client/rezone.h"
#include "policy/regrant.h"
#include "policy/zones.h"
#include "store/store.h"
#include "survey/user_dirs.h"

#include <string.h>

int paths_load(const struct broker *broker, struct plan *ret)
{
    return context_load_plan(&(struct context){.store = broker->plan.store}, ret);
}

int paths_survey(const struct broker *broker, struct trust *ret)
{
    TRY(paths_load(broker, PUSH(ret->plans, ret->count)));
    while (broker->parent)
        broker = broker->parent;
    TRY(paths_load(broker, PUSH(ret->plans, ret->count)));
    return trust_add_revoked(ret, broker->plan.store);
}

/* All of it: a grant would not repeat what is hidden from the parent below that path. */
static bool has_all(const struct broker *broker, const char *path, bool write)
{
    AUTO_PLAN struct plan plan = {0};
    if (paths_load(broker, &plan) < 0)
        return false;
    const struct zone *top = plan_zone_at(&plan, path);
    bool has = regrant_is_given(&plan, path, write);
    for (const struct zone *it = plan.zones; it < plan.zones + plan.zone_count; it++)
        if (it == top || path_below(path, it->path))
            has &= regrant_is_given(&plan, it->path, write) && !(it->flags & ZONE_SENSITIVE);
    return has;
}

static int grant(struct broker *broker, const char *path, bool write)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    CLEANUP(strings_free) struct strings notices = {0};
    pthread_mutex_lock(&one_at_a_time);
    int result = grant_path(broker->account.context, path, write, &notices);
    pthread_mutex_unlock(&one_at_a_time);
    for (size_t i = 0; i < notices.count; i++)
        broker_note(broker, "%s", notices.item[i]);
    return result;
}

int paths_serve(struct broker *broker, int connection, struct message *request)
{
    const char *kind, *typed, *reason;
    (void)connection;
    if (record_get(&request->record, 0, "sss", &kind, &typed, &reason) < 0 ||
        (strcmp(kind, "read") != 0 && strcmp(kind, "write") != 0) ||
        (*typed != '/' && *typed != '~'))
        return fail(EINVAL, "a request is to read or write an absolute path");
    const bool write = strcmp(kind, "write") == 0;
    AUTO_USER_DIRS struct user_dirs user = {0};
    TRY(user_dirs_find(&user));
    AUTO_FOUND struct found found = user_dirs_resolve(&user, "/", typed);
    const char *bar = found.error                                 ? "the lack of such a path"
                      : zones_hide_key(&broker->plan, found.path) ? KEY_RULE
                      : broker->parent && !has_all(broker->parent, found.path, write)
                          ? "the parent's rights"
                          : NULL;
    const enum ruling ruling =
        bar ? RULING_DENY : terms_ruling(&broker->terms, "requests", RULING_ASK);
    /* One message for all, which tells nothing of what is hidden. */
    if (!question_settle(broker, ruling, bar ? bar : "requests",
                         &(struct question){"path", found.path, kind, reason}))
        return fail(EACCES, "to %s %s was not allowed, or there is no such path", kind, typed);
    return grant(broker, found.path, write);
}
