#include "broker/run/signer.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/walk.h"
#include "broker/paths.h"
#include "broker/run/git_start.h"
#include "broker/run/user_command.h"
#include "policy/environment.h"
#include "store/store.h"
#include "survey/gitconfig.h"
#include "survey/prepare.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define GPG_STATUS "[GNUPG:] "
enum { SIGNATURE_BYTES = 16 << 10, SAID_BYTES = 1 << 20 };

struct signing {
    struct user_command command; /* first, so that a job can get from it to the rest */
    const char *person;
    const struct buf *text;
    char *directory; /* in the store, which no agent can reach */
    char *object;    /* the file there with the text */
    struct buf *out;
};

static bool starts(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *setting(const char *key)
{
    return gitconfig_get(git_start_settings(true), key);
}

/* Gives it as an absolute path, to be freed. */
static int vet_path(const struct signing *job, const char *what, const char *typed, char **ret)
{
    *ret = starts(typed, "~/") ? xconcat(getenv("HOME") ?: "", typed + 1) : xstrdup(typed);
    /* A guard may hold a file of the work tree still now, but an earlier agent could write it. */
    const struct trust *trust = &job->command.trust;
    const char *top = launch_work_tree(&trust->plans[SURVEY_USERS]);
    AUTO_FOUND struct found found = disk_find("/", *ret);
    if (**ret != '/' || !trust_holds(trust, &found) || (top && path_below(top, found.path)))
        return fail(EPERM, "%s %s is relative, or an agent can write it (move it out of the zones)",
                    what, typed);
    return 0;
}

static int set_program(struct signing *job, const char *name)
{
    struct user_command *command = &job->command;
    AUTO_FREE char *path = NULL;
    if (strchr(name, '/'))
        TRY(vet_path(job, "the program", name, &path));
    strings_free(&command->words);
    strings_free(&command->environment);
    free_at(&command->program);
    strings_add(&command->words, path ? path : name);
    command->program = TAKE_PTR(path);
    TRY(user_command_equip(command));
    /* A passphrase that is typed on the run's terminal could reach the agent. */
    environment_put(&command->environment, "GPG_TTY=/dev/null");
    return 0;
}

static int read_back(int fd, size_t limit, struct buf *out)
{
    buf_text(out, "");
    return lseek(fd, 0, SEEK_SET) < 0 ? or_errno(-1) : read_all(fd, limit, out);
}

/* Runs the program with these words after its name. It must succeed, and say `proof` if given. */
static int run(struct signing *job, const char *const *words, const char *proof, struct buf *out)
{
    struct user_command *command = &job->command;
    for (; *words; words++)
        strings_add(&command->words, *words);
    AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
    if (output < 0 || errors < 0)
        return fail(errno, "cannot run %s: %m", command->program);
    const int status = user_command_run_into(command, (int[]){output, errors});
    TRY(status);
    AUTO_BUF struct buf said = {0};
    if (read_back(errors, SAID_BYTES, &said) == 0 && status == 0 &&
        (!proof || strstr(said.data, proof)) && read_back(output, SIGNATURE_BYTES, out) == 0)
        return 0;
    const char *last = "it gave no reason";
    for (char *rest = said.data, *line; (line = strsep(&rest, "\r\n"));)
        last = *line && !starts(line, GPG_STATUS) ? line : last;
    return fail(EIO,
                "%s failed: %.300s (no passphrase can be typed here: the user can unlock the key "
                "in ssh-agent or gpg-agent)",
                command->words.item[0], last);
}

/* The first line that gpg.ssh.defaultKeyCommand prints. */
static int ask_for_ssh_key(struct signing *job, struct buf *out)
{
    const char *line = setting("gpg.ssh.defaultkeycommand");
    if (!line)
        return fail(ENOKEY, "the user's git names no key (set user.signingKey)");
    AUTO_FREE char *copy = xstrdup(line);
    for (char *rest = copy, *word; (word = strsep(&rest, " \t'\""));) {
        AUTO_FREE char *path = NULL;
        if (*word == '/' || starts(word, "~/"))
            TRY(vet_path(job, "in gpg.ssh.defaultKeyCommand,", word, &path));
    }
    TRY(set_program(job, "sh"));
    TRY(run(job, (const char *[]){"-c", line, NULL}, NULL, out));
    buf_cut(out, strcspn(out->data, "\n"));
    return 0;
}

static int find_ssh_key(struct signing *job, const char *key, char **ret)
{
    AUTO_BUF struct buf text = {0};
    if (key)
        buf_text(&text, key);
    else
        TRY(ask_for_ssh_key(job, &text));
    if (key && !starts(key, "key::") && !starts(key, "ssh-"))
        return vet_path(job, "the key", key, ret);
    /* A public key, whose other half is in ssh-agent. */
    AUTO_BUF struct buf file = {0};
    buf_printf(&file, "%s\n", text.data + (starts(text.data, "key::") ? strlen("key::") : 0));
    *ret = path_join(job->directory, "key");
    return store_replace_file(job->directory, "key", &file);
}

static int sign_by_ssh(struct signing *job, const char *key)
{
    AUTO_FREE char *file = NULL;
    TRY(find_ssh_key(job, key, &file));
    TRY(set_program(job, setting("gpg.ssh.program") ?: "ssh-keygen"));
    AUTO_BUF struct buf ignored = {0};
    TRY(run(job, (const char *[]){"-Y", "sign", "-n", "git", "-f", file, job->object, NULL}, NULL,
            &ignored));
    AUTO_FREE char *signature = xconcat(job->object, ".sig");
    const int result = read_file(AT_FDCWD, signature, SIGNATURE_BYTES, job->out);
    return result < 0 ? fail(result, "%s left no signature: %m", job->command.program) : 0;
}

static int sign_by_gpg(struct signing *job, const char *program, const char *key)
{
    if (!key && !job->person)
        return fail(ENOKEY, "the user's git names no key for this repository's user.email (set "
                            "user.signingKey)");
    AUTO_FREE char *home = NULL; /* Its settings name programs too. */
    TRY(vet_path(job, "GnuPG's directory", getenv("GNUPGHOME") ?: "~/.gnupg", &home));
    TRY(set_program(job, program));
    job->command.input = job->object;
    return run(job, (const char *[]){"--status-fd=2", "-bsau", key ? key : job->person, NULL},
               GPG_STATUS "SIG_CREATED ", job->out);
}

static int sign_in_directory(struct user_command *command)
{
    struct signing *job = (struct signing *)command;
    TRY(store_replace_file(job->directory, path_name(job->object), job->text));
    const char *format = setting("gpg.format") ?: "openpgp", *key = setting("user.signingkey");
    key = key && *key ? key : NULL;
    if (strcmp(format, "ssh") == 0)
        return sign_by_ssh(job, key);
    if (strcmp(format, "x509") == 0)
        return sign_by_gpg(job, setting("gpg.x509.program") ?: "gpgsm", key);
    if (strcmp(format, "openpgp") == 0)
        return sign_by_gpg(job, setting("gpg.openpgp.program") ?: setting("gpg.program") ?: "gpg",
                           key);
    return fail(EINVAL, "gpg.format is %s, and not openpgp, ssh or x509", format);
}

static void signing_free(struct signing *job)
{
    user_command_free(&job->command);
    free(job->directory);
    free(job->object);
}

int signer_sign(struct broker *broker, int connection, const char *person, const struct buf *text,
                struct buf *out)
{
    CLEANUP(signing_free)
    struct signing job = {.command = {.broker = broker,
                                      .connection = connection,
                                      .after_sensitive = true /* it reaches no network */},
                          .person = person,
                          .text = text,
                          .out = out};
    TRY(paths_survey(broker, &job.command.trust));
    const char *store = job.command.trust.plans[SURVEY_USERS].store;
    job.directory = path_join(store, "sign-XXXXXX");
    if (!mkdtemp(job.directory))
        return fail(errno, "cannot make a directory in %s: %m", store);
    job.object = path_join(job.directory, "object");
    const int result = user_command_counted(&job.command, sign_in_directory);
    remove_tree(AT_FDCWD, job.directory);
    if (result == 0 && !out->size)
        return fail(EIO, "%s gave no signature", job.command.program);
    return result;
}
