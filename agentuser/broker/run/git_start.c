#include "broker/run/git_start.h"

#include "base/error.h"
#include "base/path.h"
#include "survey/git.h"
#include "survey/gitconfig.h"
#include "survey/prepare.h"

/* Filled before any request is served. */
static struct strings global, all;

int git_start_read(struct broker *broker, struct strings *variables)
{
    (void)variables;
    AUTO_USER_DIRS struct user_dirs user = {0};
    if (broker->parent || user_dirs_find(&user) < 0)
        return 0;
    AUTO_TRUST struct trust trust = {0};
    trust_add(&trust, &broker->plan);
    TRY(trust_add_revoked(&trust, broker->plan.store));
    AUTO_GIT_DIRS struct git_dirs repository = {0};
    const char *top = launch_work_tree(&broker->plan);
    const bool has_one = top && git_open(&user, top, &repository) && repository.git_dir;
    AUTO_FREE char *config = has_one ? path_join(repository.common_dir, "config") : NULL;
    gitconfig_read_system(&user, &trust, repository.git_dir, &global);
    for (size_t i = 0; i < global.count; i++)
        strings_add(&all, global.item[i]);
    gitconfig_read_trusted(&user, &trust, repository.git_dir, NULL, &global);
    gitconfig_read_trusted(&user, &trust, repository.git_dir, config, &all);
    return 0;
}

const struct strings *git_start_settings(bool with_repository)
{
    return with_repository ? &all : &global;
}
