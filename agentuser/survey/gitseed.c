#include "survey/gitseed.h"

#include "base/path.h"
#include "survey/git.h"
#include "survey/gitconfig.h"

#include <string.h>

enum { IGNORE_LIMIT = 1 << 16 };

char *gitseed_config(const struct strings *global)
{
    static const char *const carried[][2] = {
        {"user", "name"}, {"user", "email"}, {"init", "defaultbranch"}};
    struct buf text = {0};
    /* The repositories are another user's, the index holds that user's ids, and .git/config is
     * read-only. */
    buf_text(&text, "[safe]\n\tdirectory = *\n"
                    "[core]\n\tcheckStat = minimal\n"
                    "[branch]\n\tautoSetupMerge = false\n");
    for (size_t i = 0; i < COUNT(carried); i++) {
        AUTO_FREE char *key = xprintf("%s.%s", carried[i][0], carried[i][1]);
        const char *value = gitconfig_get(global, key);
        if (value) {
            buf_printf(&text, "[%s]\n", carried[i][0]);
            gitconfig_write(&text, carried[i][1], value);
        }
    }
    return text.data;
}

static void ignore_file(const struct user_dirs *user, const char *path, struct buf *out)
{
    AUTO_FREE char *directory = path_parent(path);
    AUTO_GIT_DIRS struct git_dirs repository = {0};
    const char *top = git_find(user, directory, &repository) ? repository.top : directory;
    buf_text(out, "\n/");
    for (const char *at = path_below(top, path); at && *at; at++)
        buf_printf(out, "%s%c", strchr("*?[\\ ", *at) ? "\\" : "", *at == '\n' ? '?' : *at);
}

char *gitseed_ignore(const struct user_dirs *user, const struct strings *global,
                     const struct strings *masked)
{
    const char *chosen = gitconfig_get(global, "core.excludesfile");
    AUTO_FOUND struct found file =
        user_dirs_resolve(user, user->config, chosen ? chosen : "git/ignore");
    struct buf text = {0};
    bool whole = disk_read("/", file.path, IGNORE_LIMIT, &text) == 0;
    buf_cut(&text, whole && text.data ? strlen(text.data) : 0);
    for (size_t i = 0; i < masked->count; i++)
        ignore_file(user, masked->item[i], &text);
    buf_text(&text, "\n");
    return text.data;
}
