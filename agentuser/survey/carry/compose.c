#include "survey/carry/compose.h"

#include "base/error.h"
#include "settings/settings.h"
#include "settings/sieve.h"
#include "survey/carry/clean.h"

#include <string.h>
#include <unistd.h>

#define KEPT_ENDING ".before-carry"

struct parts {
    struct job *job;
    const struct pending *file;
    const char *real;
    const struct buf *original; /* NULL if there is none, or it must be left out */
    struct buf copy;            /* the agent's */
    const char *last;           /* what we put there before */
    struct buf ours, whole;     /* what we put there now, and the file with that in it */
    bool overwrites;            /* something of the copy is lost */
};

static void refuse_original(struct parts *parts)
{
    job_leave_out(parts->job, "all%s (%s)", *parts->last ? " that is new" : "", failure());
    parts->original = NULL;
}

static int read_table(const struct syntax *syntax, const char *text, size_t size, struct value *ret)
{
    TRY(settings_read(syntax, text, size, ret));
    if (ret->kind == VALUE_TABLE)
        return 0;
    value_free(ret);
    return fail(EINVAL, "it is not a table of settings");
}

static void note_overruled(struct job *job, const struct value *users, const struct value *added)
{
    CLEANUP(strings_free) struct strings keys = {0};
    sieve_clashes(users, added, "", &keys);
    for (size_t i = 0; i < keys.count; i++)
        job_leave_out(job, "%s (the profile sets its own)", keys.item[i]);
    job->overruled += keys.count;
}

static int merge_lines(const struct parts *parts, const struct syntax *syntax,
                       const struct strings *lines, enum merging how, struct value *table)
{
    for (size_t i = 0; i < lines->count; i++) {
        AUTO_VALUE struct value more = {0};
        if (read_table(syntax, lines->item[i], strlen(lines->item[i]), &more) < 0)
            return fail(EINVAL, "cannot add \"%s\" to %s: %s", lines->item[i], parts->file->target,
                        failure());
        value_merge(table, &more, how);
    }
    return 0;
}

static int compose_settings(struct parts *parts, const struct syntax *syntax)
{
    struct job *job = parts->job;
    AUTO_VALUE struct value users = {0}, last = {0}, added = {0}, table = {0};
    AUTO_BUF struct buf before = {0};
    (void)read_table(syntax, parts->last, strlen(parts->last), &last);
    /* A slip of the user's in the file must not take its deny rules away. */
    if (parts->original &&
        clean_settings(job, parts->file, parts->real, syntax, parts->original, &users) < 0) {
        refuse_original(parts);
        value_merge(&users, &last, MERGE_REPLACE);
    }
    const bool sound = read_table(syntax, parts->copy.data, parts->copy.size, &table) == 0;
    if (users.kind == VALUE_LIST) {
        parts->overwrites = true;
        syntax->write(&users, &parts->whole);
        return 0;
    }
    syntax->write(&table, &before);
    const struct strings *own = &job->line.list[CARRY_OWN];
    const bool replaces = parts->original && !strings_has(own, "*");
    if (replaces)
        sieve_only(&table, own);
    parts->overwrites = replaces || !sound;
    value_subtract(&table, &last, &users);
    const bool is_only_ours = sound && !table.count;
    value_merge(&table, &users, MERGE_REPLACE);
    TRY(merge_lines(parts, syntax, &job->adds, MERGE_APPEND, &added));
    note_overruled(job, &users, &added);
    value_merge(&table, &added, MERGE_APPEND);
    value_merge(&users, &added, MERGE_APPEND);
    if (parts->original || !parts->copy.size || is_only_ours)
        TRY(merge_lines(parts, syntax, &job->seeds, MERGE_FILL, &table));
    if (users.count)
        syntax->write(&users, &parts->ours);
    if (table.count || parts->original)
        syntax->write(&table, &parts->whole);
    /* Another context's agent may be at work on the file, so it is not written for its looks. */
    if (sound && parts->copy.size && before.size && before.size == parts->whole.size &&
        memcmp(before.data, parts->whole.data, before.size) == 0) {
        buf_cut(&parts->whole, 0);
        buf_add(&parts->whole, parts->copy.data, parts->copy.size);
    }
    return 0;
}

static void add_lines(struct buf *text, const char *lines)
{
    if (*lines && text->size && text->data[text->size - 1] != '\n')
        buf_text(text, "\n");
    buf_printf(text, "%s%s", lines, !*lines || lines[strlen(lines) - 1] == '\n' ? "" : "\n");
}

static void compose_plain(struct parts *parts)
{
    struct job *job = parts->job;
    if (parts->original &&
        clean_plain(job, parts->file, parts->real, parts->original, &parts->ours) < 0) {
        parts->last = "";
        refuse_original(parts);
    }
    for (size_t i = 0; i < job->adds.count; i++)
        add_lines(&parts->ours, job->adds.item[i]);
    parts->overwrites = parts->original != NULL;
    if (parts->original) {
        buf_add(&parts->whole, parts->ours.data, parts->ours.size);
        return;
    }
    /* With no file of the user's it is the agent's own, and only our part of it is renewed. */
    const char *copy = parts->copy.data, *old = strstr(copy, parts->last);
    if (!*parts->last || !old)
        old = parts->ours.size ? strstr(copy, parts->ours.data) : NULL;
    const size_t gone = old && *parts->last && !strncmp(old, parts->last, strlen(parts->last))
                            ? strlen(parts->last)
                            : parts->ours.size;
    buf_add(&parts->whole, copy, old ? (size_t)(old - copy) : strlen(copy));
    add_lines(&parts->whole, parts->ours.data);
    add_lines(&parts->whole, old ? old + gone : "");
}

int compose_file(struct job *job, const struct pending *file, const struct found *found,
                 const struct buf *original)
{
    struct launch *launch = job->carrier->launch;
    const struct memo *memo = cargo_memo(&launch->cargo, file->target);
    const bool first = !*memo->owner;
    if (!original && first && !job->adds.count)
        return 0;
    AUTO_FREE char *last = xstrdup(memo->text);
    struct parts parts = {job, file, found->path, original, {0}, last, {0}, {0}, false};
    struct stat status = {0};
    buf_cut(&parts.copy, 0);
    buf_cut(&parts.ours, 0);
    /* Without the view, what a live context's agent wrote is closed to us until its end. */
    if (job_read_copy(job, file->target, &status, &parts.copy) == -EACCES &&
        S_ISREG(status.st_mode) && status.st_uid != getuid() &&
        strings_has(&job->line.list[CARRY_OWN], "*")) {
        cargo_memo(&launch->cargo, file->target)->fresh = true;
        buf_free(&parts.copy);
        buf_free(&parts.ours);
        return 0;
    }
    const char *format = job->line.format;
    const struct syntax *syntax =
        format ? settings_syntax(format) : settings_syntax_of(file->target);
    int result = 0;
    if (syntax)
        result = compose_settings(&parts, syntax);
    else
        compose_plain(&parts);
    const bool program = !syntax && found->mode & S_IXUSR;
    if (result == 0 && (parts.whole.size || parts.original)) {
        if (job_deliver(job, file->target, &parts.whole, program) && first && parts.overwrites &&
            parts.copy.size) {
            AUTO_FREE char *kept = xprintf("%s" KEPT_ENDING, file->target);
            AUTO_FREE char *notice = xprintf("the agent's own %s is kept as %s/%s", file->target,
                                             launch->plan.home, kept);
            cargo_add(&launch->cargo, kept, CARRIED_FILE, parts.copy.data, parts.copy.size);
            strings_add(&launch->notices, notice);
        }
        struct memo *now = cargo_memo(&launch->cargo, file->target);
        cargo_note(&now->text, launch->plan.home ? parts.ours.data : "");
        if (!parts.ours.size && !parts.original)
            cargo_note(&now->owner, "");
    }
    buf_free(&parts.copy);
    buf_free(&parts.ours);
    buf_free(&parts.whole);
    return result;
}
