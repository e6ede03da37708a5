#include "survey/gitshow.h"

#include "base/path.h"
#include "base/text.h"
#include "survey/carry/carry.h"
#include "survey/gitconfig.h"
#include "survey/gitsecret.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#define BLANKS " \t\n\"'"
#define BREAKS ";&|(){}`!"
#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+./@"
enum { HOOK_LIMIT = 64 };

/* Settings whose value is a file, a directory, or a command. */
static const char *const files[] = {"commit.template",
                                    "mailmap.file",
                                    "blame.ignorerevsfile",
                                    "diff.orderfile",
                                    "*fsck.skiplist",
                                    "format.signaturefile",
                                    "http.*sslcainfo",
                                    "http.*pinnedpubkey",
                                    "gpg.ssh.allowedsignersfile",
                                    "gpg.ssh.revocationfile",
                                    NULL};
static const char *const directories[] = {"core.hookspath", "init.templatedir", "http.*sslcapath",
                                          NULL};
static const char *const commands[] = {"alias.*",
                                       "hook.*.command",
                                       "filter.*",
                                       "merge.*.driver",
                                       "diff.*.textconv",
                                       "diff.*.command",
                                       "diff.external",
                                       "*tool.*.cmd",
                                       "*tool.*.path",
                                       "*.editor",
                                       "core.pager",
                                       "pager.*",
                                       "trailer.*.cmd",
                                       "interactive.difffilter",
                                       NULL};
/* Words after which a command, or a script, follows. */
static const char *const runners[] = {"sh",   "bash", "dash", "zsh",  "python*",
                                      "perl", "ruby", "node", "exec", "env",
                                      "if",   "then", "else", "do",   NULL};
/* Neither these nor a directory above them is shown whole. */
static const char *const shared[] = {".config/git", ".local/share", ".local/state", ".cache"};

void gitshow_begin(struct gitshow *show, const struct profile *profile)
{
    carry_read_secrecy(profile, &show->secrecy);
    AUTO_PLAN struct plan open = {0};
    for (size_t i = 0; i < show->claims->count; i++) {
        const struct claim *claim = &show->claims->item[i];
        if (zone_lets_create(&(struct zone){.kind = claim->kind}))
            plan_set_zone(&open, claim->kind, claim->path, 0, claim->rule);
    }
    if (show->claims->work_tree)
        plan_set_zone(&open, ZONE_WRITE, show->claims->work_tree, 0, "");
    trust_add(&show->trust, &open);
}

bool gitshow_may_use(const struct gitshow *show, const struct found *found)
{
    for (size_t i = 0; i < show->claims->count; i++) {
        const struct claim *claim = &show->claims->item[i];
        const bool hides = claim->role == ROLE_SECRET || claim->role == ROLE_STATE ||
                           (claim->role == ROLE_NAMED && claim->kind == ZONE_HIDE);
        if (hides && path_below(claim->path, found->path))
            return false;
    }
    return !found->error && trust_holds(&show->trust, found);
}

static bool is_too_wide(const struct gitshow *show, const char *path)
{
    for (size_t i = 0; i < COUNT(shared); i++) {
        AUTO_FOUND struct found directory = disk_find(show->user->home, shared[i]);
        if (path_below(path, directory.path))
            return true;
    }
    return path_below(path, show->user->config) || path_below(path, show->user->home);
}

static bool expose(struct gitshow *show, const struct found *found, bool directory)
{
    if (!(directory ? S_ISDIR(found->mode) : S_ISREG(found->mode)) ||
        !gitshow_may_use(show, found) || (directory && is_too_wide(show, found->path)))
        return false;
    claims_add(show->claims, ROLE_TOOL, ZONE_READ, found->path, 0, GITSHOW_RULE);
    return true;
}

/* A hook is often a link to a script that is kept elsewhere. */
static void expose_hooks(struct gitshow *show, const char *directory)
{
    CLEANUP(strings_free) struct strings links = {0};
    (void)disk_list(directory, DT_LNK, &links);
    for (size_t i = 0; i < links.count && i < HOOK_LIMIT; i++) {
        AUTO_FOUND struct found script = disk_find(directory, links.item[i]);
        if (script.mode & S_IXUSR)
            expose(show, &script, false);
    }
}

void gitshow_hide_if_secret(struct gitshow *show, const char *path, const struct strings *keys,
                            const struct strings *values)
{
    for (size_t i = 0; i < keys->count; i++) {
        if (gitsecret_is_in(&show->secrecy, keys->item[i], values->item[i])) {
            claims_add(show->claims, ROLE_SECRET, ZONE_HIDE, path, 0,
                       BUILT_IN "git's settings, with a credential");
            return;
        }
    }
}

static void expose_template(struct gitshow *show, const char *directory)
{
    AUTO_FREE char *hooks = path_join(directory, "hooks");
    expose_hooks(show, hooks);
    AUTO_FOUND struct found config = disk_find(directory, "config");
    CLEANUP(strings_free) struct strings keys = {0};
    CLEANUP(strings_free) struct strings values = {0};
    if (gitconfig_load(config.path, &keys, &values) == 0)
        gitshow_hide_if_secret(show, config.path, &keys, &values);
}

/* The file that a word of a command names by an absolute path, to be freed; or NULL. */
static char *word_path(const struct gitshow *show, const char *word)
{
    static const char *const homes[] = {"~/", "$HOME/", "${HOME}/"};
    for (size_t i = 0; i < COUNT(homes); i++)
        if (strncmp(word, homes[i], strlen(homes[i])) == 0)
            return path_join(show->user->home, word + strlen(homes[i]));
    return *word == '/' ? xstrdup(word) : NULL;
}

/* The next word that a shell would run, by its path; it ends at `*at`. A file that is only an
 * argument may be a key, and does not count. */
static char *next_program(const struct gitshow *show, const char **at, const char **ret_start)
{
    for (bool runs = *at == *ret_start; *(*at += strspn(*at, BLANKS));) {
        const size_t skip = strncmp(*at, "${HOME}", 7) == 0 ? 7 : 0;
        const size_t length = skip + strcspn(*at + skip, BLANKS BREAKS);
        AUTO_FREE char *word = xmemdup(*at, length);
        *ret_start = *at;
        *at += length ? length : 1;
        const bool is_runner =
            gitkey_is(strrchr(word, '/') ? strrchr(word, '/') + 1 : word, runners);
        char *path = runs && !is_runner ? word_path(show, word) : NULL;
        if (path)
            return path;
        runs = length ? runs && (is_runner || (*word != '-' && strchr(word, '=')))
                      : !strchr(")}", **ret_start);
    }
    return NULL;
}

/* Each program gets its real path: a link to it may be hidden, and ~ may be elsewhere. */
static char *expose_command(struct gitshow *show, const char *command)
{
    struct buf out = {0};
    const char *at = command, *start = command, *done = command;
    for (char *path; (path = next_program(show, &at, &start)); free(path)) {
        AUTO_FOUND struct found program = disk_find("/", path);
        if (!expose(show, &program, false) || !path_below(show->user->home, path) ||
            program.path[strspn(program.path, PLAIN)])
            continue;
        buf_printf(&out, "%.*s%s", (int)(start - done), done, program.path);
        done = at;
    }
    buf_text(&out, done);
    return out.data;
}

char *gitshow_setting(struct gitshow *show, const char *key, const char *value)
{
    if (gitkey_is(key, commands))
        return expose_command(show, value);
    const bool directory = gitkey_is(key, directories);
    if ((!directory && !gitkey_is(key, files)) || (*value != '/' && strncmp(value, "~/", 2) != 0))
        return xstrdup(value);
    AUTO_FOUND struct found found = user_dirs_resolve(show->user, "/", value);
    const bool shown = expose(show, &found, directory);
    if (shown && strcmp(key, "core.hookspath") == 0)
        expose_hooks(show, found.path);
    if (shown && strcmp(key, "init.templatedir") == 0)
        expose_template(show, found.path);
    return TAKE_PTR(found.path);
}

void gitshow_need(struct gitshow *show, const char *path, const char *reason)
{
    if (strings_has(&show->needed, path))
        return;
    strings_add(&show->needed, path);
    strings_add(&show->reasons, reason);
}

/* Git passes over a hook whose link leads nowhere, and says nothing. */
static void need_hooks(struct gitshow *show, const char *directory)
{
    CLEANUP(strings_free) struct strings links = {0};
    (void)disk_list(directory, DT_LNK, &links);
    for (size_t i = 0; i < links.count && i < HOOK_LIMIT; i++) {
        AUTO_FOUND struct found script = disk_find(directory, links.item[i]);
        AUTO_FREE char *reason = xprintf("the hook %s", links.item[i]);
        if (script.error)
            continue;
        gitshow_need(show, script.path, reason);
        for (size_t link = 1; link < script.links.count; link++) {
            AUTO_FREE char *parent = path_parent(script.links.item[link]);
            gitshow_need(show, parent, reason);
        }
    }
}

bool gitshow_is_vital(const char *key)
{
    return gitkey_is(key, files) || gitkey_is(key, directories) ||
           gitkey_is(key, GIT_KEYS("hook.*.command", "filter.*", "merge.*.driver"));
}

void gitshow_need_setting(struct gitshow *show, const char *key, const char *value)
{
    const char *top = show->repository->top ? show->repository->top : show->user->here;
    if (gitkey_is(key, commands)) {
        const char *at = value, *start = value;
        for (char *path; (path = next_program(show, &at, &start)); free(path)) {
            AUTO_FOUND struct found program = disk_find("/", path);
            if (!program.error)
                gitshow_need(show, program.path, key);
        }
    } else if (*value) {
        AUTO_FOUND struct found found = user_dirs_resolve(show->user, top, value);
        if (S_ISREG(found.mode) || S_ISDIR(found.mode))
            gitshow_need(show, found.path, key);
        if (S_ISDIR(found.mode) && strcmp(key, "core.hookspath") == 0)
            need_hooks(show, found.path);
    }
}

void gitshow_check(const struct gitshow *show, const struct plan *plan, struct strings *notices)
{
    for (size_t i = 0; i < show->needed.count; i++) {
        const char *path = show->needed.item[i];
        /* Often in ~/.ssh. Few runs verify unless they sign, and git itself says what it lacks. */
        const bool spare = strcmp(show->reasons.item[i], "gpg.ssh.allowedsignersfile") == 0 &&
                           !strings_has(&plan->services, "sign");
        if (spare || zone_lets_read(plan_zone_at(plan, path)))
            continue;
        AUTO_FREE char *notice =
            xprintf("git goes without %s, as %s is hidden (--read %s shows it)",
                    show->reasons.item[i], path, path);
        strings_add(notices, notice);
    }
}

void gitshow_free(struct gitshow *show)
{
    trust_free(&show->trust);
    strings_free(&show->secrecy.names);
    strings_free(&show->secrecy.prefixes);
    strings_free(&show->needed);
    strings_free(&show->reasons);
}
