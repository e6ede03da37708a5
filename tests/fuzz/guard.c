/* A git config that the agent has written. If it passes for harmless, our other reader of such
 * files finds no key in it that runs something; nor does it in the harmless part of any. */
#include "fuzz.h"
#include "guard/config.h"
#include "guard/match.h"
#include "survey/gitconfig.h"

#include <fnmatch.h>
#include <sys/stat.h>

#define PATH "/p/.git/modules/m/config"

static void check_runs_nothing(const struct snapshot *file)
{
    CLEANUP(strings_free) struct strings settings = {0};
    gitconfig_parse(file->bytes.size ? file->bytes.data : "", &settings);
    for (size_t i = 0; i < settings.count; i++)
        CHECK(fnmatch("@(core.pager=|core.hookspath=|include.path=|alias.)*", settings.item[i],
                      FNM_EXTMATCH) != 0);
}

static void fuzz(struct buf *input)
{
    const struct snapshot file = {S_IFREG, 0, *input};
    AUTO_SNAPSHOT struct snapshot part = {.mode = S_IFREG};
    CLEANUP(strings_free) struct strings settings = {0};
    if (config_change_is_harmless(PATH, &no_snapshot, &file))
        check_runs_nothing(&file);
    if (config_merge(PATH, &no_snapshot, &file, true, &part) &&
        config_change_is_harmless(PATH, &no_snapshot, &part))
        check_runs_nothing(&part);
    config_list(input, &settings);
    free(guard_pointed_config("/p/m/.git", &file));
    free(guard_pointed_config("/p/.git/worktrees/w/commondir", &file));
}
