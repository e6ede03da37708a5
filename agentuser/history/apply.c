#include "history/apply.h"

#include "base/error.h"
#include "base/text.h"
#include "history/choose.h"
#include "history/restore.h"
#include "history/room.h"
#include "history/scan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { BATCH = 256, FIRST_TIGHT_BATCH = 8 };
/* Well within the time for which a killed revert's unfinished steps count as its own. */
#define FLUSH_INTERVAL (NANOSECONDS / 4)

struct work {
    struct restorer restorer;
    const struct applying *applying;
    size_t done, total;
    size_t affordable; /* the steps in a batch for whose lines the journal has room */
};

struct phase {
    bool (*intend)(struct restorer *restorer, struct step *step);
    int (*act)(struct restorer *restorer, const struct step *step);
    size_t batch;
    bool backwards;
};

static int64_t last_touch(const struct track *track)
{
    return track->unsettled ? track->unsettled->deadline : track->touched;
}

/* Whether the directory at `index` was changed after the last change to any name in it. */
static bool user_changed(const struct review *review, size_t index, const struct node *now)
{
    const struct change *directory = &review->changes[index],
                        *end = &review->changes[review->count];
    if (now->mtime <= last_touch(directory->track))
        return false;
    for (const struct change *below = directory + 1;
         below < end && below->parent && below->parent >= directory; below++)
        if (below->parent == directory && now->mtime <= last_touch(below->track))
            return false;
    return true;
}

/* A name comes back as a link to one that stays, which must thus be within reach. */
static void mark_twins(struct review *review)
{
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        const struct inode *inode = change_is_due(change) ? change->want->inode : NULL;
        if (inode && inode->stayer && inode->stayer->parent)
            inode->stayer->parent->entered = true;
    }
}

/* Marks the directories on the way to each change, and those whose time is to be set back. */
static size_t mark_directories(struct review *review)
{
    size_t due_count = 0;
    for (size_t i = review->count; i-- > 0;) {
        struct change *change = &review->changes[i];
        bool due = change_is_due(change);
        due_count += due;
        change->redate = change->track->dated && (change->selected || change->changes_names);
        if (change->parent) {
            change->parent->entered |= due || change->entered || change->redate;
            change->parent->changes_names |= due;
        }
    }
    return due_count;
}

static int open_up(struct restorer *restorer, struct change *change, const struct node *node)
{
    struct dir_entry place;
    int rights = change->changes_names ? W_OK | X_OK : X_OK;
    if (!change->entered || node->uid != geteuid() ||
        cursor_seek(&restorer->review->cursor, change->track->path, &place) < 0 ||
        faccessat(place.dirfd, place.name, rights, AT_EACCESS) == 0)
        return 0;
    const struct version *before = restore_note(restorer, ENTRY_BEFORE, change, node, 0);
    TRY(writer_flush(&restorer->writer));
    change->opened = dir_entry_set_mode(place, node->mode | S_IRWXU) == 0;
    struct node after;
    if (cursor_look(&restorer->review->cursor, change->track->path, true, node, &after) < 0)
        after = before->node;
    change->present = restore_note(restorer, ENTRY_AFTER, change, &after, before->offset);
    change->left = before;
    return 0;
}

/* From the top down: notes each directory's time, and opens it up if its mode is in the way. */
static int enter_directories(struct restorer *restorer)
{
    struct review *review = restorer->review;
    for (size_t i = 0; i < review->count; i++) {
        struct change *change = &review->changes[i];
        struct node node;
        bool due = change_is_due(change);
        if (due && (change->hidden || S_ISDIR(change->present->node.mode)))
            restore_recheck(restorer, change, &node);
        else if (due || !(change->entered || change->redate) ||
                 review_look(review, change, &node) < 0)
            continue;
        if (!S_ISDIR(node.mode))
            continue;
        change->redate &= !user_changed(review, i, &node);
        if (change->changes_names || change->redate)
            writer_add(&restorer->writer, (struct entry){.kind = ENTRY_BEFORE,
                                                         .flags = ENTRY_UNDO | ENTRY_PARENT,
                                                         .path = change->track->path,
                                                         .node = node});
        TRY(open_up(restorer, change, &node));
    }
    return 0;
}

/* What a directory is to look like in the end, or NULL if it is right as it is. */
static const struct version *final_state(const struct change *change)
{
    if (change_is_due(change) && S_ISDIR(change->want->node.mode))
        return change->want;
    return change->opened ? change->left : NULL;
}

static bool intend_close(struct restorer *restorer, struct step *step)
{
    struct change *change = step->change;
    if (change->parent &&
        ((change->kind && !change_is_due(change)) || (change->track->kept && !change->track->base)))
        change->parent->redate = false; /* it does not hold what it held then */
    if (!change->present || !S_ISDIR(change->present->node.mode))
        return false;
    if (final_state(change))
        step->before = restore_note(restorer, ENTRY_BEFORE, change, &change->present->node, 0);
    return step->before || change->redate;
}

static int act_close(struct restorer *restorer, const struct step *step)
{
    struct change *change = step->change;
    const struct version *dated = change->track->dated;
    struct dir_entry place;
    /* A directory's time is a courtesy: one that belongs to someone else keeps its own. */
    if (change->redate && cursor_seek(&restorer->review->cursor, change->track->path, &place) == 0)
        dir_entry_set_times(place, dated->inode->dated ? &dated->inode->dated->node : &dated->node);
    return step->before ? restore_dress(restorer, change, final_state(change)) : 0;
}

static int secure_batch(struct restorer *restorer, struct step *steps, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        const int result = restore_secure(restorer, &steps[i]);
        steps[i].error = result < 0 ? result : 0;
        any |= result > 0;
    }
    return any ? writer_sync(&restorer->writer) : 0;
}

static int shed_batch(struct work *work, const struct step *steps, size_t count)
{
    int64_t synced = -1;
    for (size_t i = 0; i < count; i++) {
        const struct change *change = steps[i].change;
        if (!change->sheds || !change_is_due(change) ||
            !same_content(change->present, change->want))
            continue;
        if (synced < 0)
            TRY(writer_flush(&work->restorer.writer));
        work->affordable += room_shed(work->restorer.review, change, &synced) == 0;
    }
    return 0;
}

static int run_batch(struct work *work, const struct phase *phase, struct step *steps, size_t count)
{
    struct writer *writer = &work->restorer.writer;
    TRY(writer_flush(writer));
    TRY(secure_batch(&work->restorer, steps, count));
    for (size_t i = 0; i < count; i++) {
        struct change *change = steps[i].change;
        restore_report(change, phase->act(&work->restorer, &steps[i]));
        if (writer->error || time_steady() - writer->flushed > FLUSH_INTERVAL)
            TRY(writer_flush(writer));
        bool last_step = phase->act == act_close ? change->kind && S_ISDIR(change->want->node.mode)
                         : phase->act == act_clear ? !change->want->node.mode
                                                   : !S_ISDIR(change->want->node.mode);
        work->done += last_step && phase->act != act_unshare && change_is_due(change);
        if (work->applying->progress)
            work->applying->progress(work->done, work->total);
    }
    return shed_batch(work, steps, count);
}

static int run_phase(struct work *work, const struct phase *phase)
{
    struct review *review = work->restorer.review;
    struct step steps[BATCH];
    size_t count = 0;
    for (size_t i = 0; i < review->count; i++) {
        size_t index = phase->backwards ? review->count - 1 - i : i;
        steps[count] = (struct step){.change = &review->changes[index]};
        count += phase->intend(&work->restorer, &steps[count]);
        if (count == phase->batch || count == work->affordable)
            TRY(run_batch(work, phase, steps, TAKE(count, 0)));
    }
    return run_batch(work, phase, steps, count);
}

/* Notes the result of the steps that a killed revert took, or never came to, and that need no
 * more work. */
static void settle_strays(struct restorer *restorer)
{
    for (size_t i = 0; i < restorer->review->count; i++) {
        struct change *change = &restorer->review->changes[i];
        const struct spell *spell = change->track->unsettled;
        struct node node;
        if (spell && spell->undo && change->want && !change->kind && !change->opened &&
            review_look(restorer->review, change, &node) == 0)
            change->present =
                restore_note(restorer, ENTRY_AFTER, change, &node, change->want->offset);
    }
}

static void add_mark(struct writer *writer, enum mark_kind kind, const char *name)
{
    writer_add(writer, (struct entry){.kind = ENTRY_MARK, .flags = kind, .path = name});
}

/* Gives a baseline to each file that goes only with the rest of its database; or else, `at_end`,
 * says of each that was gone already that it is no longer the agent's work. */
static void note_vacant(struct restorer *restorer, bool at_end)
{
    const struct review *review = restorer->review;
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        struct entry entry = {.kind = ENTRY_BEFORE,
                              .flags = review->history->scope.redo ? ENTRY_UNDO : 0,
                              .path = change->track->path};
        if (!change->vacant || (at_end ? change->kind : !change_is_due(change)))
            continue;
        writer_add(&restorer->writer, entry);
        entry.kind = ENTRY_AFTER;
        writer_add(&restorer->writer, entry);
    }
}

/* Before the journal is opened, since there may be no room for one more line. */
static void give_up(struct review *review)
{
    for (size_t i = 0; i < review->count; i++) {
        struct change *change = &review->changes[i];
        struct node node;
        if (change->given_up)
            change->given_up = change_is_due(change) && review_look(review, change, &node) == 0 &&
                               node.mode && !change->changed_since &&
                               room_give_up(review, change) == 0;
    }
}

/* So that a redo can name what it cannot bring back. */
static void note_given_up(struct restorer *restorer)
{
    struct review *review = restorer->review;
    for (size_t i = 0; i < review->count; i++) {
        struct change *change = &review->changes[i];
        struct node node;
        if (!change->given_up)
            continue;
        if (room_is_unnoted(change)) {
            change->present = &no_file;
            continue;
        }
        const struct node *was = &change->present->node;
        restore_note(restorer, ENTRY_BEFORE, change, was, 0);
        const int result = cursor_look(&review->cursor, change->track->path, true, was, &node);
        if (result == 0)
            change->present = restore_note(restorer, ENTRY_AFTER, change, &node, 0);
        restore_report(change, result);
    }
}

static int run(struct work *work)
{
    /* A rename is a clear and then a create, so swaps and cycles need no order of their own.
     * Rewrites come before creates, which may link to them; and one by one, since two may be of one
     * inode. */
    static const struct phase phases[] = {
        {intend_unshare, act_unshare, 1, false}, {intend_clear, act_clear, BATCH, true},
        {intend_rewrite, act_rewrite, 1, false}, {intend_create, act_create, BATCH, false},
        {intend_close, act_close, BATCH, true},
    };
    struct review *review = work->restorer.review;
    struct writer *writer = &work->restorer.writer;
    note_vacant(&work->restorer, false);
    const struct scope scope = review->history->scope;
    AUTO_FREE char *marks = xprintf("%" PRId64 "-%" PRId64, scope.since, scope.until);
    add_mark(writer, scope.redo ? MARK_REDO : MARK_REVERT,
             scope.redo              ? ""
             : scope.since           ? marks
             : review->options.force ? REVERT_FORCED
                                     : "");
    for (const struct change *it = review->changes; it < review->changes + review->count; it++)
        if (it->moved_from && it->accepted && change_is_due(it))
            restore_note_moved(&work->restorer, it->moved_from, it, false);
    note_given_up(&work->restorer);
    const struct applying *more = work->applying;
    TRY(more->begin ? more->begin(more->data, &work->restorer) : 0);
    cursor_free(&review->cursor);
    work->affordable = BATCH;
    for (size_t i = 0; i < review->count; i++)
        if (review->changes[i].sheds)
            work->affordable = FIRST_TIGHT_BATCH;
    mark_twins(review);
    work->total = mark_directories(review);
    TRY(enter_directories(&work->restorer));
    settle_strays(&work->restorer);
    for (size_t i = 0; i < COUNT(phases); i++)
        TRY(run_phase(work, &phases[i]));
    note_vacant(&work->restorer, true);
    const int finish = more->finish ? more->finish(more->data, &work->restorer) : FINISH_WHOLE;
    TRY(finish);
    bool whole = finish == FINISH_WHOLE;
    for (size_t i = 0; i < review->count; i++)
        whole &= !review->changes[i].kind || change_is_due(&review->changes[i]) ||
                 review->changes[i].aside || review->changes[i].problem == PROBLEM_EXEMPT;
    add_mark(writer, MARK_DONE, whole || finish == FINISH_FOR_GOOD ? "" : DONE_IN_PART);
    return writer_flush(writer);
}

int history_apply(struct review *review, const struct applying *applying)
{
    struct history *history = review->history;
    int64_t now = time_now(), highest = history->index.highest_blob;
    struct work work = {
        .restorer = {.review = review, .next_blob = now > highest ? now : highest + 1},
        .applying = applying};
    cursor_free(&review->cursor); /* its directory may have moved during the question */
    give_up(review);
    close_at(&review->versions.fd);
    int result =
        saved_versions_open(history->context->store, &history->index, true, &review->versions);
    if (result < 0)
        return fail(result, "cannot save versions in %s: %m", history->context->store);
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    result = writer_open(history, &work.restorer.writer);
    if (result == 0)
        result = run(&work);
    umask(mask);
    writer_close(&work.restorer.writer);
    cursor_free(&work.restorer.other);
    buf_free(&work.restorer.extra);
    return result;
}
