#include "cli/child.h"

#include "base/error.h"
#include "base/path.h"
#include "client/broker_request.h"
#include "policy/commands.h"
#include "policy/environment.h"
#include "policy/subset.h"
#include "survey/carry/carry.h"
#include "survey/disk.h"
#include "survey/gitseed.h"
#include "terminal/output.h"
#include "terminal/streams.h"

#include <dirent.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SEED_BYTES = 1 << 20, SET_UP_FILE_BYTES = 16 << 20, SET_UP_BYTES = 128 << 20 };

bool child_is_due(void)
{
    struct account account;
    return account_by_uid(getuid(), &account) == 0;
}

static int not_for_children(const char *option)
{
    return fail(EINVAL,
                "%s is not for a child context, which takes zones, --no-files, --net, --ttl, "
                "--name, --env and its parent's services",
                option);
}

/* Symlinks are followed here, with the agent's rights: the broker follows none. */
static int write_setting(const struct profile_setting *setting, struct buf *out)
{
    if (strcmp(setting->section, "environment") == 0)
        return 0;
    if (!subset_takes(setting->section, setting->key))
        return not_for_children(setting->origin);
    const bool is_path = strcmp(setting->section, "paths") == 0;
    AUTO_FREE char *path = is_path ? realpath(setting->value, NULL) : NULL;
    if (is_path && !path)
        return fail(errno, "%s %s: %m", setting->origin, setting->value);
    record_add(out, "setting", "sss", setting->section, setting->key, path ? path : setting->value);
    return 0;
}

static int send_order(const struct request *request, char *const *command)
{
    if (request->report)
        return not_for_children("--report");
    if (request->profile || request->context || request->resume_latest || request->dry_run ||
        request->json)
        return not_for_children(request->profile   ? "--profile"
                                : request->dry_run ? "--dry-run"
                                : request->json    ? "--json"
                                                   : "resuming");
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *here = getcwd(NULL, 0);
    for (size_t i = 0; i < request->rules->setting_count; i++)
        TRY(write_setting(&request->rules->settings[i], &text));
    if (request->no_files)
        record_add(&text, "no-files", "");
    if (request->name)
        record_add(&text, "name", "s", request->name);
    if (here)
        record_add(&text, "directory", "s", here);
    for (; *command; command++)
        record_add(&text, "argument", "s", *command);
    AUTO_CLOSE int sealed = sealed_file_make(&text);
    if (sealed < 0)
        return fail(sealed, "cannot send the request: %m");
    buf_cut(&text, 0);
    record_add(&text, "child", "");
    return client_send(&text, &sealed, 1);
}

/* Like any process it inherits our variables, but with its own home in place of ours. */
static void inherit_variables(const char *home, struct strings *out)
{
    CLEANUP(strings_free) struct strings ours = {0};
    environment_select(&(struct strings){(char *[]){"*", NULL}, 1}, environ, &ours);
    for (size_t i = 0; i < ours.count; i++) {
        AUTO_BUF struct buf entry = {0};
        const char *rest = ours.item[i];
        for (const char *at; home && (at = strstr(rest, home)); rest = at + strlen(home))
            buf_printf(&entry, "%.*s" AGENT_HOME, (int)(at - rest), rest);
        buf_text(&entry, rest);
        strings_add(out, entry.data);
    }
}

/* Our copies of the user's settings. The broker reads none of them. */
static int carry_set_up(int usher, const char *home)
{
    const char *carried = getenv(CARRIED_VARIABLE);
    CLEANUP(strings_free) struct strings names = {0};
    AUTO_FREE char *list = home && carried ? xstrdup(carried) : NULL;
    for (char *rest = list, *name; (name = strsep(&rest, ":"));)
        strings_add(&names, name);
    size_t bytes = 0;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = path_join(home, names.item[i]);
        CLEANUP(strings_free) struct strings inner = {0};
        AUTO_BUF struct buf content = {0};
        struct stat status;
        if (!*names.item[i] || !path_is_clean(path) || lstat(path, &status) < 0)
            continue;
        if (S_ISDIR(status.st_mode))
            (void)disk_list(path, DT_UNKNOWN, &inner);
        for (size_t j = 0; j < inner.count; j++) {
            AUTO_FREE char *name = path_join(names.item[i], inner.item[j]);
            strings_add(&names, name);
        }
        if (!S_ISREG(status.st_mode) || disk_read("/", path, SET_UP_FILE_BYTES, &content) < 0)
            continue;
        if ((bytes += content.size) > SET_UP_BYTES) {
            say("the child has only the first %d MiB of the set-up", SET_UP_BYTES >> 20);
            break;
        }
        TRY(session_carry(usher, names.item[i],
                          status.st_mode & S_IXUSR ? CARRIED_PROGRAM : CARRIED_FILE, &content));
    }
    return 0;
}

static int seed_git(int usher, const char *home)
{
    CLEANUP(strings_free) struct strings names = {0};
    if (home)
        gitseed_list(home, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_BUF struct buf text = {0};
        if (disk_read(home, names.item[i], SEED_BYTES, &text) == 0 && text.size)
            TRY(session_seed(usher, names.item[i], text.data, false));
    }
    return 0;
}

static int seed_stand_ins(int usher, const char *home)
{
    AUTO_FREE char *links = home ? path_join(home, COMMANDS_LINKS) : NULL;
    CLEANUP(strings_free) struct strings programs = {0};
    if (links)
        (void)disk_list(links, DT_LNK, &programs);
    for (size_t i = 0; i < programs.count; i++) {
        AUTO_FREE char *name = path_join(COMMANDS_LINKS, programs.item[i]);
        TRY(session_seed(usher, name, COMMANDS_STAND_IN, true));
    }
    return 0;
}

static int await_ready(int broker, struct strings *variables, struct message *message)
{
    const struct record *record = &message->record;
    int result;
    while ((result = client_next(broker, message)) > 0 && record_is(record, "variable") &&
           record->count)
        environment_put(variables, record->field[0]);
    TRY(result);
    if (!record_is(record, "ready") || record->count < 2 || message->fd_count != 1)
        return fail(EBADMSG, "the broker's answer is unknown here");
    return 0;
}

static int await_end(int broker)
{
    AUTO_MESSAGE struct message message = {0};
    int result;
    shutdown(broker, SHUT_WR);
    while ((result = client_next(broker, &message)) > 0)
        if (record_is(&message.record, "notice") && message.record.count)
            say("%s", message.record.field[0]);
    return result;
}

int child_run(const struct request *request, char *const *command, struct ending *ret)
{
    const char *home = getenv("HOME");
    if (home && (!path_is_clean(home) || !home[1]))
        home = NULL;
    TRY(streams_check());
    AUTO_CLOSE int broker = send_order(request, command);
    TRY(broker);
    CLEANUP(strings_free) struct strings variables = {0};
    AUTO_MESSAGE struct message ready = {0};
    struct account account;
    inherit_variables(home, &variables);
    TRY(await_ready(broker, &variables, &ready));
    environment_select(&request->rules->variables, environ, &variables);
    if (account_by_name(ready.record.field[0], &account) < 0)
        return fail(ESRCH, "the child ended before its command could start");
    const int usher = ready.fd[0];
    const char *directory = *ready.record.field[1] ? ready.record.field[1] : NULL;
    if (!request->no_files)
        TRY(carry_set_up(usher, home));
    TRY(seed_git(usher, home));
    TRY(seed_stand_ins(usher, home));
    TRY(session_set_defaults(
        usher, &(struct surroundings){.directory = directory, .variables = &variables}));
    TRY(session_run(usher, &(struct session){.account = &account, .command = command}, ret));
    if (ret->cut_off)
        session_explain_cut(&account);
    return await_end(broker);
}
