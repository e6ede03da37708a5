#include "survey/user_dirs.h"

#include "base/error.h"
#include "base/path.h"

#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *resolved(const char *directory, const char *name)
{
    AUTO_FOUND struct found found = disk_find(directory, name);
    return TAKE_PTR(found.path);
}

static char *xdg_directory(const char *home, const char *variable, const char *usual)
{
    const char *value = getenv(variable);
    return resolved(home, value && *value == '/' ? value : usual);
}

/* The value of KEY="$HOME/name" or KEY="/path" in user-dirs.dirs, relative to the home. */
static char *user_dir_value(const char *text, const char *key, const char *usual)
{
    struct buf value = {0};
    buf_text(&value, usual);
    for (const char *line = text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\r\n");
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        const char *at = line + strlen(key);
        at += strspn(at, " \t=\"");
        buf_cut(&value, 0);
        if (strncmp(at, "$HOME", 5) == 0) {
            buf_text(&value, ".");
            at += 5;
        }
        for (; !strchr("\"\r\n", *at); at++) {
            at += *at == '\\' && at[1];
            buf_add(&value, at, 1);
        }
    }
    return value.data;
}

static void find_user_dirs(struct user_dirs *user)
{
    static const char *const names[USER_DIRS][2] = {{"XDG_DOCUMENTS_DIR", "Documents"},
                                                    {"XDG_DOWNLOAD_DIR", "Downloads"},
                                                    {"XDG_DESKTOP_DIR", "Desktop"}};
    AUTO_BUF struct buf text = {0};
    (void)disk_read(user->config, "user-dirs.dirs", 1 << 16, &text);
    for (size_t i = 0; i < USER_DIRS; i++) {
        AUTO_FREE char *name = user_dir_value(text.data ? text.data : "", names[i][0], names[i][1]);
        AUTO_FOUND struct found found = disk_find(user->home, name);
        if (S_ISDIR(found.mode) && !path_below(found.path, user->home))
            user->xdg[i] = TAKE_PTR(found.path);
    }
}

int user_dirs_find(struct user_dirs *ret)
{
    const char *home = getenv("HOME");
    if (!home || *home != '/') {
        const struct passwd *user = getpwuid(getuid());
        home = user ? user->pw_dir : NULL;
    }
    if (!home || *home != '/')
        return fail(ENOENT, "cannot find your home (set HOME)");
    ret->home = resolved("/", home);
    ret->here = getcwd(NULL, 0);
    if (!ret->here)
        return fail(errno, "cannot find the current directory: %m (change to another)");
    ret->config = xdg_directory(ret->home, "XDG_CONFIG_HOME", ".config");
    AUTO_FREE char *state = xdg_directory(ret->home, "XDG_STATE_HOME", ".local/state");
    ret->own_config = resolved(ret->config, "agentuser");
    ret->own_state = resolved(state, "agentuser");
    ret->profiles[0] = path_join(ret->own_config, "profiles");
    ret->profiles[1] = xstrdup(CONFIG_DIR "/profiles");
    ret->profiles[2] = xstrdup(DATA_DIR "/profiles");
    find_user_dirs(ret);
    return 0;
}

void user_dirs_free(struct user_dirs *user)
{
    free(user->home);
    free(user->here);
    free(user->config);
    free(user->own_config);
    free(user->own_state);
    for (size_t i = 0; i < PROFILE_DIRS; i++)
        free(user->profiles[i]);
    for (size_t i = 0; i < USER_DIRS; i++)
        free(user->xdg[i]);
    *user = (struct user_dirs){0};
}

struct found user_dirs_resolve(const struct user_dirs *user, const char *directory,
                               const char *typed)
{
    if (typed[0] == '~' && (!typed[1] || typed[1] == '/'))
        return disk_find(user->home, typed + 1 + strspn(typed + 1, "/"));
    return disk_find(directory, typed);
}

bool user_dirs_is_xdg(const struct user_dirs *user, const char *path)
{
    for (size_t i = 0; i < USER_DIRS; i++)
        if (user->xdg[i] && strcmp(user->xdg[i], path) == 0)
            return true;
    return false;
}
