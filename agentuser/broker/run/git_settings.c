#include "broker/run/git_settings.h"

#include "base/error.h"
#include "base/path.h"
#include "broker/run/git_push.h"
#include "broker/run/git_start.h"
#include "policy/commands.h"
#include "policy/gitcall.h"
#include "survey/gitconfig.h"

#include <fnmatch.h>
#include <string.h>

#define FILE_SCHEME "file://"

/* These say where git connects to and what it accepts, and are taken as they were at the start. */
static const char *const pinned[] = {"remote.*.url",
                                     "remote.*.pushurl",
                                     "remote.*.gh-resolved",
                                     "transfer.fsckobjects",
                                     "fetch.fsckobjects",
                                     "fetch.fsck.*",
                                     NULL};
/* These name a remote, but could also be a URL. */
static const char *const naming[] = {"remote.pushdefault", "branch.*.remote", "branch.*.pushremote",
                                     NULL};
static const char *const carried[] = {"remote.*.fetch",
                                      "remote.*.push",
                                      "remote.*.proxy",
                                      "remote.*.tagopt",
                                      "remote.*.prune",
                                      "remote.*.mirror",
                                      "url.*",
                                      "credential.*",
                                      "branch.*.merge",
                                      "http.*",
                                      "protocol.*",
                                      "ssh.variant",
                                      "core.sshcommand",
                                      "core.askpass",
                                      "push.default",
                                      "fetch.prune",
                                      "push.followtags",
                                      "push.autosetupremote",
                                      "push.useforceifincludes",
                                      "push.pushoption",
                                      "transfer.credentialsinurl",
                                      "remote.*.skipdefaultupdate",
                                      "remote.*.skipfetchall",
                                      "extensions.objectformat",
                                      NULL};

/* These come last, and so win. All that is fetched stays in packs, which are easy to hand over. */
static const char fixed[] = "[core]\n\tbare = true\n\thooksPath = /dev/null\n\tfsmonitor = false\n"
                            "\tcommitGraph = false\n\tuseReplaceRefs = false\n"
                            "\talternateRefsCommand = true\n\trepositoryFormatVersion = 1\n"
                            "[fetch]\n\trecurseSubmodules = no\n\tunpackLimit = 1\n"
                            "[push]\n\trecurseSubmodules = no\n\tgpgSign = false\n"
                            "[submodule]\n\trecurse = false\n"
                            "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";

struct writing {
    const struct trust *trust;
    const char *top;
    bool names_local, names_unsafe;
    struct buf *out;
};

static bool is_like(const char *pattern, const char *key)
{
    return fnmatch(pattern, key, 0) == 0;
}

/* The path in a URL that git would take for a local one, else NULL. */
static const char *local_path(const char *url)
{
    if (strncmp(url, FILE_SCHEME, strlen(FILE_SCHEME)) == 0)
        return url + strlen(FILE_SCHEME);
    return url[strcspn(url, ":/")] == ':' ? NULL : url;
}

/* A local remote's hooks and config run as the user. Returns the URL, made absolute. */
static char *vet_url(struct writing *writing, const char *url)
{
    const char *path = local_path(url);
    if (!path)
        return xstrdup(url);
    AUTO_FREE char *full = *path == '/'   ? xstrdup(path)
                           : *path == '~' ? xprintf("%s%s", getenv("HOME") ?: "", path + 1)
                                          : path_join(writing->top, path);
    AUTO_FOUND struct found found = disk_find("/", full);
    AUTO_FREE char *suffixed = xprintf("%s.git", found.path);
    const bool unclear =
        (path != url && (*path != '/' || strchr(path, '%'))) || (*path == '~' && path[1] != '/');
    writing->names_local = true;
    writing->names_unsafe |= unclear || !trust_holds(writing->trust, &found) ||
                             (found.error && !trust_holds_path(writing->trust, suffixed));
    return xstrdup(*path == '/' || *path == '~' ? url : found.path);
}

static void write_setting(struct writing *writing, const char *key, const char *value)
{
    const char *first = strchr(key, '.'), *last = strrchr(key, '.');
    if (!first || !last || !last[1] || strpbrk(key, "\"\\\n"))
        return;
    buf_printf(writing->out, "[%.*s", (int)(first - key), key);
    if (first != last) {
        AUTO_FREE char *middle = xmemdup(first + 1, (size_t)(last - first - 1));
        buf_printf(writing->out, " \"%s\"", middle);
        if (is_like("url.*", key))
            free(vet_url(writing, middle));
    }
    buf_text(writing->out, "]\n");
    const bool is_url = is_like("remote.*.url", key) || is_like("remote.*.pushurl", key);
    AUTO_FREE char *vetted = is_url ? vet_url(writing, value) : xstrdup(value);
    gitconfig_write(writing->out, last + 1, vetted);
}

static bool is_remote(const char *name)
{
    AUTO_FREE char *key = xprintf("remote.%s.url", name);
    return !strchr(name, '=') && gitconfig_get(git_start_settings(true), key);
}

static void carry(struct writing *writing, const struct strings *settings, const char *const *keys)
{
    for (size_t i = 0; i < settings->count; i++) {
        const char *setting = settings->item[i], *value = strchr(setting, '=') + 1;
        AUTO_FREE char *key = xmemdup(setting, (size_t)(value - 1 - setting));
        for (const char *const *it = keys; *it; it++)
            if (is_like(*it, key) && (keys != naming || is_remote(value) ||
                                      strings_has(git_start_settings(true), setting)))
                write_setting(writing, key, value);
    }
}

static int vet_remote(struct writing *writing, const struct user_command *command)
{
    size_t index = 0;
    if (user_command_is(command, "git", NULL))
        TRY(gitcall_check(command->words.item, &index));
    const char *word = command->words.item[index];
    if (!index || is_remote(word))
        return 0;
    const char *path = local_path(word);
    if (!command->pattern || !commands_spells(command->pattern, command->words.item, index) ||
        (path && *path != '/'))
        return fail(EPERM,
                    "\"%s\" is no remote that the user had when the run began (the user can add "
                    "it, and run again with -c)",
                    word);
    free(vet_url(writing, word));
    return 0;
}

int git_settings_write(const struct user_command *command, const struct user_dirs *user,
                       const struct git_dirs *repository, struct buf *out)
{
    AUTO_FREE char *config = path_join(repository->common_dir, "config");
    if (!trust_holds_path(&command->trust, config))
        return fail(EPERM, "cannot run git as the user: the agent can write %s", config);
    CLEANUP(strings_free) struct strings settings = {0};
    gitconfig_read_trusted(user, &command->trust, repository->git_dir, config, &settings);
    struct writing writing = {.trust = &command->trust, .top = repository->top, .out = out};
    carry(&writing, git_start_settings(true), pinned);
    carry(&writing, &settings, naming);
    carry(&writing, &settings, carried);
    TRY(vet_remote(&writing, command));
    buf_text(out, fixed);
    if (!writing.names_local || writing.names_unsafe)
        buf_text(out, "[protocol \"file\"]\n\tallow = never\n");
    if (!user_command_is(command, "git", "push"))
        return 0;
    /* The private git reads the system's settings by itself, so only here are they needed. */
    CLEANUP(strings_free) struct strings all = {0};
    gitconfig_read_system(user, &command->trust, repository->git_dir, &all);
    for (size_t i = 0; i < settings.count; i++)
        strings_add(&all, settings.item[i]);
    return git_push_vet(command, &all);
}
