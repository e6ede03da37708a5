#include "broker/run/git_settings.h"

#include "base/error.h"
#include "base/path.h"
#include "policy/commands.h"
#include "policy/gitcall.h"
#include "survey/gitconfig.h"

#include <fnmatch.h>
#include <string.h>

#define FILE_SCHEME "file://"

static const char *const carried[] = {
    "remote.*.url",    "remote.*.pushurl",     "remote.*.fetch",
    "remote.*.push",   "remote.*.proxy",       "remote.*.tagopt",
    "remote.*.prune",  "remote.*.mirror",      "url.*",
    "credential.*",    "remote.pushdefault",   "branch.*.remote",
    "branch.*.merge",  "branch.*.pushremote",  "http.*",
    "protocol.*",      "ssh.variant",          "core.sshcommand",
    "core.askpass",    "push.default",         "fetch.prune",
    "push.followtags", "push.autosetupremote", "extensions.objectformat"};

/* These come last, and so win. All that is fetched stays in packs, which are easy to hand over. */
static const char fixed[] = "[core]\n\tbare = true\n\thooksPath = /dev/null\n\tfsmonitor = false\n"
                            "\tcommitGraph = false\n\tuseReplaceRefs = false\n"
                            "\talternateRefsCommand = true\n\trepositoryFormatVersion = 1\n"
                            "[fetch]\n\trecurseSubmodules = no\n\tunpackLimit = 1\n"
                            "[push]\n\trecurseSubmodules = no\n[submodule]\n\trecurse = false\n"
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

static void carry(struct writing *writing, const char *setting)
{
    const size_t length = strcspn(setting, "=");
    AUTO_FREE char *key = xmemdup(setting, length);
    for (size_t i = 0; i < COUNT(carried); i++)
        if (is_like(carried[i], key))
            write_setting(writing, key, setting + length + 1);
}

static int vet_remote(struct writing *writing, const struct user_command *command,
                      const struct strings *settings)
{
    size_t index;
    TRY(gitcall_check(command->words.item, &index));
    const char *word = command->words.item[index];
    AUTO_FREE char *key = xprintf("remote.%s.url", word);
    if (!index || (!strchr(word, '=') && gitconfig_get(settings, key)))
        return 0;
    const char *path = local_path(word);
    if (!command->pattern || !commands_spells(command->pattern, index) || (path && *path != '/'))
        return fail(EPERM, "\"%s\" is no remote of the user's (the user can: git remote add)",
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
    for (size_t i = 0; i < settings.count; i++)
        carry(&writing, settings.item[i]);
    TRY(vet_remote(&writing, command, &settings));
    buf_text(out, fixed);
    if (!writing.names_local || writing.names_unsafe)
        buf_text(out, "[protocol \"file\"]\n\tallow = never\n");
    return 0;
}
