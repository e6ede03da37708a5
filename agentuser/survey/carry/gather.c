#include "survey/carry/gather.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "settings/settings.h"
#include "survey/carry/admit.h"
#include "survey/carry/clean.h"
#include "survey/carry/compose.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

enum { DEPTH_LIMIT = 24, NAME_LIMIT = 50000, BYTE_LIMIT = 512 << 20 };

static bool is_listed(const struct job *job, enum carry_list list, const struct pending *file)
{
    const struct strings *patterns = &job->line.list[list];
    const char *below = file->target + strlen(job->line.target) + 1;
    for (size_t i = 0; file->how == PENDING_INSIDE && i < patterns->count; i++) {
        const char *name = strchr(patterns->item[i], '/') ? below : path_name(file->source);
        if (fnmatch(patterns->item[i], name, FNM_PATHNAME) == 0)
            return true;
    }
    return false;
}

static int list_folder(struct job *job, const struct pending *folder, const char *real)
{
    CLEANUP(strings_free) struct strings names = {0};
    const int error = disk_list(real, DT_UNKNOWN, &names);
    if (error < 0)
        return fail(error, "%m");
    if (job->pending_count + names.count > NAME_LIMIT)
        return fail(E2BIG, "more than %d files", NAME_LIMIT);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *source = path_join(folder->source, names.item[i]);
        AUTO_FREE char *target = path_join(folder->target, names.item[i]);
        if (strcmp(names.item[i], ".git") != 0)
            job_push(job, source, target, PENDING_INSIDE, folder->depth + 1);
    }
    return 0;
}

static int read_original(const struct found *found, struct buf *out)
{
    buf_cut(out, 0);
    const int error = disk_read("/", found->path, CARRY_FILE_LIMIT, out);
    if (error == -EFBIG)
        return fail(error, "larger than %d MiB", CARRY_FILE_LIMIT >> 20);
    return error < 0 ? fail(error, error == -EINVAL ? "not a regular file" : "%m") : 0;
}

/* Changes whenever the original, the copy or the rules do, since nobody can set a ctime. To be
 * freed; "" for files so young that they could change again within the same tick. */
static char *stamp_of(const struct job *job, const struct pending *file, const char *real)
{
    struct stat status[2];
    struct buf stamp = {0};
    if (lstat(real, &status[0]) < 0 || job_read_copy(job, file->target, &status[1], NULL) < 0)
        return xstrdup("");
    buf_printf(&stamp, "%" PRIx64, job->carrier->rules);
    for (size_t i = 0; i < COUNT(status); i++) {
        const int64_t changed = status[i].st_ctim.tv_sec * NANOSECONDS + status[i].st_ctim.tv_nsec;
        buf_printf(&stamp, "-%jx-%" PRIx64, (uintmax_t)status[i].st_ino, changed);
        if (changed > time_now() - NANOSECONDS) {
            buf_cut(&stamp, 0);
            break;
        }
    }
    return stamp.data;
}

/* A file in a folder, or one that another needs. Returns how many bytes it read. */
static int copy_file(struct job *job, const struct pending *file, const struct found *found)
{
    struct cargo *cargo = &job->carrier->launch->cargo;
    struct memo *memo = cargo_memo(cargo, file->target);
    AUTO_FREE char *stamp = stamp_of(job, file, found->path);
    memo->fresh |= *stamp && strcmp(stamp, memo->stamp) == 0;
    if (memo->fresh)
        return 0;
    AUTO_BUF struct buf original = {0}, content = {0};
    TRY(read_original(found, &original));
    const size_t findings = job->findings + job->pending_count;
    const struct syntax *syntax =
        is_listed(job, CARRY_PARSE, file) ? settings_syntax_of(file->source) : NULL;
    AUTO_VALUE struct value table = {0};
    TRY(syntax ? clean_settings(job, file, found->path, syntax, &original, &table)
               : clean_plain(job, file, found->path, &original, &content));
    if (syntax)
        syntax->write(&table, &content);
    if (!job_deliver(job, file->target, &content, found->mode & S_IXUSR) && !syntax &&
        !job->line.imports && findings == job->findings + job->pending_count)
        cargo_note(&cargo_memo(cargo, file->target)->stamp, stamp);
    return (int)original.size;
}

/* Fails with the reason for leaving it out. */
static int check(struct job *job, const struct pending *file, const struct found *found)
{
    if (found->error)
        return fail(found->error, "%m");
    if (file->depth > DEPTH_LIMIT)
        return fail(ELOOP, "nested too deeply");
    const char *refusal = admit_objection(job, file, found);
    return refusal ? fail(EPERM, "%s", refusal) : 0;
}

static int take_named(struct job *job)
{
    const struct pending file = {job->source, job->line.target, PENDING_NAMED, 0};
    AUTO_FOUND struct found found = {0};
    AUTO_BUF struct buf original = {0};
    if (!job->source)
        return compose_file(job, &file, &found, NULL);
    found = disk_find("/", job->source);
    int error = check(job, &file, &found);
    if (error == 0)
        error = S_ISDIR(found.mode) ? list_folder(job, &file, found.path)
                                    : read_original(&found, &original);
    if (error < 0)
        job_leave_out(job, "all (%s)", failure());
    return S_ISDIR(found.mode) ? 0 : compose_file(job, &file, &found, error ? NULL : &original);
}

int gather(struct job *job)
{
    TRY(take_named(job));
    size_t bytes = 0;
    for (size_t i = 0; i < job->pending_count; i++) {
        const struct pending file = job->pending[i];
        if (is_listed(job, CARRY_SKIP, &file) || admit_is_zoned(job, file.target))
            continue;
        AUTO_FOUND struct found found = disk_find("/", file.source);
        if (found.error == -ENOENT)
            continue;
        int result = bytes > BYTE_LIMIT ? fail(EFBIG, "past %d MiB in all", BYTE_LIMIT >> 20)
                                        : check(job, &file, &found);
        if (result == 0)
            result = S_ISDIR(found.mode) ? list_folder(job, &file, found.path)
                                         : copy_file(job, &file, &found);
        if (result >= 0) {
            bytes += (size_t)result;
            continue;
        }
        AUTO_FREE char *shown = job_shown(job, file.source);
        job_leave_out(job, "%s (%s)", shown, failure());
    }
    return 0;
}
