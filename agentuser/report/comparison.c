#include "report/comparison.h"

#include "base/error.h"
#include "base/path.h"
#include "history/content.h"
#include "report/changes.h"

#include <string.h>

static char *relative_name(const char *project, const char *path)
{
    struct buf name = {0};
    AUTO_FREE char *top = xstrdup(project);
    while (!path_below(top, path)) {
        AUTO_FREE char *inner = top;
        top = path_parent(inner);
        buf_text(&name, "../");
    }
    buf_text(&name, path_below(top, path));
    return name.data;
}

/* Adds a note, and frees it. */
static void note(struct comparison *comparison, char *text)
{
    strings_add(&comparison->notes, text);
    free(text);
}

static int read_side(struct review *review, const struct change *change,
                     const struct version *version, struct side *side)
{
    const unsigned mode = version->node.mode;
    side->mode = S_ISREG(mode) || S_ISLNK(mode) ? mode : 0;
    return side->mode ? content_read(review, change, version, &side->bytes) : 0;
}

static int read_left(struct review *review, const struct change *change, struct side *side,
                     struct comparison *comparison)
{
    int result = read_side(review, change, change->left, side);
    if (result < 0 && review->options.only_agents)
        return result;
    const bool lost = result == -ENODATA && change->present;
    if (change_is_outdated(change) && (lost || !review->options.past))
        strings_add(&comparison->notes, lost ? "changed since; shown as it is now, with that change"
                                             : "changed since; shown as the agent left it");
    return lost ? read_side(review, change, change->present, side) : result;
}

static void note_unread(struct comparison *comparison, const struct change *change, int error)
{
    const char *what = change_word(change->kind);
    comparison->incomplete = true;
    if (error == -EFBIG)
        note(comparison,
             xprintf("%s, but not shown: it is over %d MiB", what, CONTENT_LIMIT >> 20));
    else
        note(comparison, xprintf("%s, but not shown: %s", what,
                                 error == -ENODATA   ? "no version of it was saved"
                                 : error == -EBADMSG ? "its saved version is damaged"
                                                     : strerror(-error)));
}

static bool is_special(unsigned mode)
{
    return mode && !S_ISREG(mode) && !S_ISLNK(mode) && !S_ISDIR(mode);
}

/* Git knows only files, symlinks and whether the owner may execute. */
static void note_modes(struct comparison *comparison, const struct change *change, unsigned old,
                       unsigned new)
{
    const unsigned changed = (old ^ new) & ALLPERMS;
    const bool only_execute = changed & S_IXUSR && !(changed & ~0111U);
    if (is_special(old) || is_special(new))
        note(comparison, xprintf("a special file was %s", change_word(change->kind)));
    else if (old && (old & S_IFMT) == (new &S_IFMT) && changed && !only_execute)
        note(comparison, xprintf("its mode went from %04o to %04o", old & ALLPERMS, new &ALLPERMS));
}

static int make_patches(const struct side *old, const struct side *new, enum binary_form form,
                        struct patch *ret)
{
    if ((old->mode & S_IFMT) == (new->mode &S_IFMT))
        return old->mode ? patch_make(old, new, form, ret) : 0;
    TRY(patch_make(old, &(struct side){.name = old->name}, form, &ret[0]));
    return patch_make(&(struct side){.name = new->name}, new, form, &ret[1]);
}

int comparison_make(struct review *review, const struct change *change, const char *project,
                    enum binary_form form, struct comparison *ret)
{
    const struct change *source = change->kind == CHANGE_RENAMED ? change->from : change;
    ret->old_name = relative_name(project, source->track->path);
    ret->new_name = relative_name(project, change->track->path);
    ret->old.name = ret->old_name;
    ret->new.name = ret->new_name;
    note_modes(ret, change, source->want->node.mode, change->left->node.mode);
    if (source->overlapped)
        strings_add(&ret->notes,
                    "lacks the agent's lines that you changed in between (--turn shows them)");
    else if (source->retold)
        strings_add(&ret->notes, "your edits between the agent's are on both sides");
    else if (change_has_user_version(change))
        strings_add(&ret->notes, "shown from your version between two of the agent's changes");
    int error = read_side(review, source, source->want, &ret->old);
    if (error == 0)
        error = read_left(review, change, &ret->new, ret);
    if (error < 0)
        note_unread(ret, change, error);
    return error < 0 ? 0 : make_patches(&ret->old, &ret->new, form, ret->patches);
}

void comparison_withhold(const struct change *change, const char *project, const char *why,
                         struct comparison *ret)
{
    const struct change *source = change->kind == CHANGE_RENAMED ? change->from : change;
    comparison_free(ret);
    *ret = (struct comparison){.old_name = relative_name(project, source->track->path),
                               .new_name = relative_name(project, change->track->path)};
    note(ret, xprintf("%s, but not shown: %s", change_word(change->kind), why));
}

static struct side side_of(const char *name, const struct snapshot *file)
{
    struct side side = {.name = name, .mode = file->mode};
    if (file->bytes.size)
        buf_add(&side.bytes, file->bytes.data, file->bytes.size);
    return side;
}

int comparison_of_waiting(const struct waiting_file *file, const char *project,
                          enum binary_form form, struct comparison *ret)
{
    ret->old_name = relative_name(project, file->path);
    ret->new_name = xstrdup(ret->old_name);
    strings_add(&ret->notes, "it would later run as you, and waits for keep");
    ret->old = side_of(ret->old_name, &file->base);
    ret->new = side_of(ret->new_name, &file->mine);
    return make_patches(&ret->old, &ret->new, form, ret->patches);
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->old_name);
    free(comparison->new_name);
    buf_free(&comparison->old.bytes);
    buf_free(&comparison->new.bytes);
    patch_free(&comparison->patches[0]);
    patch_free(&comparison->patches[1]);
    strings_free(&comparison->notes);
}
