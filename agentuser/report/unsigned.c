#include "report/unsigned.h"

#include "policy/services.h"
#include "survey/gitconfig.h"

bool unsigned_were_made(const struct repository *repository)
{
    AUTO_USER_DIRS struct user_dirs user = {0};
    AUTO_TERMS struct terms terms = {0};
    if (!repository->committers.count || user_dirs_find(&user) < 0 ||
        context_load_terms(repository->review->history->context, &terms) < 0 ||
        services_ruling(&terms, "sign") != RULING_DENY)
        return false;
    const char *git_dir = COMMON_DIR(repository);
    CLEANUP(strings_free) struct strings settings = {0};
    gitconfig_read_system(&user, NULL, git_dir, &settings);
    gitconfig_read_global(&user, git_dir, &settings);
    gitconfig_read(&user, git_dir, "config", git_dir, &settings);
    /* Those of other people were only pulled. */
    const char *email =
        gitconfig_get(&settings, "committer.email") ?: gitconfig_get(&settings, "user.email");
    return !gitconfig_is_false(gitconfig_get(&settings, "commit.gpgsign")) &&
           (!email || strings_has(&repository->committers, email));
}
