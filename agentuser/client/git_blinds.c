#include "client/git_blinds.h"

#include "base/error.h"
#include "base/path.h"
#include "client/session.h"
#include "policy/zones.h"
#include "store/store.h"
#include "survey/git.h"
#include "survey/gitseed.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

/* Global patterns hold in every repository, so the filter first makes sure that it has a stand-in.
 */
static const char filter[] =
    "[filter \"agentuser-secret\"]\n"
    "\trequired = true\n"
    "\tsmudge = cat\n"
    "\tclean = \"if test ! -r %f || test -w %f || grep -qa . <%f; then cat; "
    "elif test \\\"$(git cat-file -s :0:%f 2>/dev/null)\\\" -gt 0 2>/dev/null; "
    "then git cat-file blob :0:%f; "
    "else echo agentuser: %f is a hidden secret, so it cannot be staged >&2; false; fi\"\n";

/* A blank would end a pattern in an attributes file, and quotes are not for ignore files. */
static void add_pattern(struct buf *out, const char *name, const char *rest)
{
    buf_text(out, "/");
    for (; *name; name++) {
        const bool blank = strchr(" \t\r\n", *name);
        buf_printf(out, "%s%c", strchr("*?[\\", *name) ? "\\" : "", blank ? '?' : *name);
    }
    buf_printf(out, "%s\n", rest);
}

static int add_lines(const struct plan *plan, struct buf *ignores, struct buf *attributes)
{
    AUTO_USER_DIRS struct user_dirs user = {0};
    for (const struct zone *zone = plan->zones; zone < plan->zones + plan->zone_count; zone++) {
        if (zone->kind != ZONE_HIDE || !(zone->flags & ZONE_BLANK))
            continue;
        AUTO_FREE char *directory = path_parent(zone->path);
        if (!(zone->flags & ZONE_ALIKE) && !zone_lets_create(plan_zone_at(plan, directory)))
            continue;
        if (!user.home)
            TRY(user_dirs_find(&user));
        /* Where there is no repository yet, the agent may make one in any directory above. */
        AUTO_GIT_DIRS struct git_dirs repository = {0};
        const bool found = git_find(&user, directory, &repository);
        const char *top = found ? repository.top : plan_zone_at(plan, directory)->path;
        for (const char *name = path_below(top, zone->path); name;) {
            add_pattern(ignores, name, "");
            add_pattern(attributes, name, " filter=agentuser-secret");
            const char *slash = found ? NULL : strchr(name, '/');
            name = slash ? slash + 1 : NULL;
        }
    }
    return 0;
}

/* Our seeds have just replaced the files of the other contexts that share a lasting home. */
static int add_housemates(const struct plan *plan, struct buf *ignores, struct buf *attributes)
{
    AUTO_FREE char *stores = path_parent(plan->store);
    CLEANUP(strings_free) struct strings names = {0};
    (void)disk_list(ACCOUNTS_DIR, DT_UNKNOWN, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct account account;
        AUTO_CONTEXT struct context context = {0};
        AUTO_PLAN struct plan other = {0};
        if (account_by_name(names.item[i], &account) == 0 && account.owner == getuid() &&
            strcmp(account.context, plan->context) != 0 &&
            store_load(stores, account.context, &context) == 0 &&
            context_load_plan(&context, &other) == 0 && other.home &&
            strcmp(other.home, plan->home) == 0)
            TRY(add_lines(&other, ignores, attributes));
    }
    return 0;
}

int git_blinds_plant(int usher, const struct plan *plan, const struct launch *launch)
{
    AUTO_BUF struct buf ignores = {0}, attributes = {0};
    TRY(add_lines(plan, &ignores, &attributes));
    if (plan->home)
        TRY(add_housemates(plan, &ignores, &attributes));
    if (!ignores.size)
        return 0;
    for (size_t i = 0; launch && i < launch->git_ignores.count; i++)
        TRY(session_append(usher, launch->git_ignores.item[i], ignores.data));
    for (size_t i = 0; launch && i < launch->git_attributes.count; i++)
        TRY(session_append(usher, launch->git_attributes.item[i], attributes.data));
    TRY(session_append(usher, GITSEED_CONFIG, filter));
    TRY(session_append(usher, GITSEED_ATTRIBUTES, attributes.data));
    return session_append(usher, GITSEED_IGNORE, ignores.data);
}
