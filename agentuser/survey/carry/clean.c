#include "survey/carry/clean.h"

#include "base/error.h"
#include "base/path.h"
#include "policy/environment.h"
#include "settings/settings.h"
#include "settings/sieve.h"
#include "survey/carry/mentions.h"

#include <string.h>

/* The agent has the folder at its usual place, so paths into it must lead there. */
static void move_paths(const struct job *job, struct value *table)
{
    if (!job->moved || !job->line.list[CARRY_FOLLOW].count)
        return;
    AUTO_FREE char *from = xprintf("%s/", job->moved), *to = xprintf("%s/", job->usual);
    value_replace(table, from, to);
}

static int read_sieved(const struct job *job, const struct syntax *syntax, const char *bytes,
                       size_t size, struct value *ret, struct strings *removed)
{
    const struct carrier *carrier = job->carrier;
    const struct strings *list = job->line.list;
    TRY(settings_read(syntax, bytes, size, ret));
    if (list[CARRY_ONLY].count)
        sieve_only(ret, &list[CARRY_ONLY]);
    const struct sieve sieve = {
        &carrier->secrecy,  &list[CARRY_DROP],
        &list[CARRY_DOUBT], &list[CARRY_PUBLIC],
        &list[CARRY_NAMED], syntax->needs_variables ? &carrier->variables : NULL};
    sieve_secrets(&sieve, ret, removed);
    return 0;
}

void clean_variable(const struct job *job, const char *name)
{
    struct launch *launch = job->carrier->launch;
    const char *text = getenv(name), *format = job->line.format;
    if (!text || !*text || environment_get(&launch->environment, name))
        return;
    const struct syntax *syntax =
        format ? settings_syntax(format) : settings_syntax_of(job->line.target);
    AUTO_VALUE struct value table = {0};
    CLEANUP(strings_free) struct strings removed = {0};
    AUTO_BUF struct buf clean = {0}, notice = {0};
    if (syntax && read_sieved(job, syntax, text, strlen(text), &table, &removed) == 0) {
        syntax->write(&table, &clean);
        AUTO_FREE char *entry = xprintf("%s=%s", name, clean.size ? clean.data : "");
        environment_put(&launch->environment, entry);
    } else {
        strings_add(&removed, "all, since it cannot be read as settings");
    }
    if (!removed.count)
        return;
    buf_printf(&notice, "left out of %s:", name);
    for (size_t i = 0; i < removed.count; i++)
        buf_printf(&notice, "%s %s", i ? "," : "", removed.item[i]);
    buf_printf(&notice, " (--env %s passes it whole)", name);
    strings_add(&launch->notices, notice.data);
}

int clean_settings(struct job *job, const struct pending *file, const char *real,
                   const struct syntax *syntax, const struct buf *original, struct value *ret)
{
    CLEANUP(strings_free) struct strings removed = {0}, commands = {0};
    TRY(read_sieved(job, syntax, original->data, original->size, ret, &removed));
    const char *inner = file->how == PENDING_NAMED ? "" : path_name(file->source);
    for (size_t i = 0; i < removed.count; i++)
        job_leave_out(job, "%s%s%s", removed.item[i], *inner ? " in " : "", inner);
    job->lost_keys |= removed.count > 0;
    move_paths(job, ret);
    sieve_texts(ret, &job->line.list[CARRY_FOLLOW], &commands);
    for (size_t i = 0; i < commands.count; i++)
        mentions_in_setting(job, file, real, commands.item[i]);
    return 0;
}

static bool is_utf16(const struct buf *text)
{
    return !strncmp(text->data, "\xff\xfe", 2) || !strncmp(text->data, "\xfe\xff", 2);
}

int clean_plain(struct job *job, const struct pending *file, const char *real,
                const struct buf *original, struct buf *out)
{
    const bool as_is = strings_has(&job->line.list[CARRY_PUBLIC], "*");
    if (!as_is && scrub_has_private_key(original->data, original->size))
        return fail(EPERM, "it holds a private key");
    if (!as_is && is_utf16(original))
        return fail(EILSEQ, "it is not saved as UTF-8");
    if (as_is || strlen(original->data) != original->size) {
        buf_add(out, original->data, original->size);
    } else if (scrub_prose(&job->carrier->secrecy, original->data, out)) {
        AUTO_FREE char *shown = job_shown(job, file->source);
        job_leave_out(job, "a password or token%s%s", file->how == PENDING_NAMED ? "" : " in ",
                      file->how == PENDING_NAMED ? "" : shown);
    }
    if (job->line.imports)
        mentions_in_instructions(job, file, real, out->data);
    return 0;
}
