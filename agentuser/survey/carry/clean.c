#include "survey/carry/clean.h"

#include "base/error.h"
#include "base/path.h"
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

int clean_settings(struct job *job, const struct pending *file, const char *real,
                   const struct syntax *syntax, const struct buf *original, struct value *ret)
{
    const struct carrier *carrier = job->carrier;
    const struct strings *list = job->line.list;
    TRY(settings_read(syntax, original->data, original->size, ret));
    if (list[CARRY_ONLY].count)
        sieve_only(ret, &list[CARRY_ONLY]);
    const struct sieve sieve = {
        &carrier->secrecy,  &list[CARRY_DROP],
        &list[CARRY_DOUBT], &list[CARRY_PUBLIC],
        &list[CARRY_NAMED], syntax->needs_variables ? &carrier->variables : NULL};
    CLEANUP(strings_free) struct strings removed = {0}, commands = {0};
    sieve_secrets(&sieve, ret, &removed);
    const char *inner = file->how == PENDING_NAMED ? "" : path_name(file->source);
    for (size_t i = 0; i < removed.count; i++)
        job_leave_out(job, "%s%s%s", removed.item[i], *inner ? " in " : "", inner);
    job->lost_keys |= removed.count > 0;
    move_paths(job, ret);
    sieve_texts(ret, &list[CARRY_FOLLOW], &commands);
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
