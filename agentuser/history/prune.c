#include "history/prune.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "guard/waiting.h"
#include "history/review.h"
#include "history/scan.h"
#include "history/shared.h"
#include "store/active.h"
#include "store/family.h"
#include "store/lookup.h"
#include "store/reindex.h"

#include <fcntl.h>

/* A store exists before its account does, and a password may be asked for in between. */
#define TIME_TO_START (600 * NANOSECONDS)

enum { SHORT_JOURNAL = 4096 };

struct tally {
    size_t changes;
    bool damaged;
    bool may_vary; /* with the files, or while the context is live */
};

static int count_changes(const struct context *context, struct scope scope, struct tally *ret)
{
    AUTO_HISTORY struct history history = {0};
    AUTO_REVIEW struct review review = {0};
    TRY(history_load(context, scope, &history));
    TRY(review_make(&history, (struct review_options){.glance = true, .lent = history.live},
                    &review));
    *ret = (struct tally){.damaged = history.damaged_count > 0, .may_vary = history.live};
    for (size_t i = 0; i < review.count; i++) {
        ret->changes += change_is_listed(&review.changes[i]);
        ret->may_vary |= review.changes[i].present != NULL;
    }
    return 0;
}

int history_remains(const struct context *context, struct remains *ret)
{
    const int64_t journal_size = context_journal_size(context);
    struct marks marks;
    struct tally undo, redo = {0};
    *ret = (struct remains){0};
    TRY(scan_marks(context->store, &marks));
    if (marks.redo)
        TRY(count_changes(context, (struct scope){marks.redo, .redo = true}, &redo));
    ret->redo = redo.changes > 0;
    TRY(count_changes(context, (struct scope){0}, &undo));
    ret->changes = undo.changes;
    ret->damaged = undo.damaged;
    AUTO_WAITING struct waiting waiting = {0};
    TRY(waiting_load(context->store, WAITING_NAME, &waiting));
    for (size_t i = 0; i < waiting.count; i++) {
        ret->changes += !waiting.item[i].dropped;
        ret->redo |= waiting.item[i].dropped != 0;
    }
    const bool empty = !ret->changes && !ret->redo && !ret->damaged;
    if (empty && marks.ended && !undo.may_vary && !redo.may_vary)
        ret->spent_at = journal_size;
    return 0;
}

void history_note_if_spent(const struct context *context)
{
    struct remains remains;
    if (context_journal_size(context) <= SHORT_JOURNAL && history_remains(context, &remains) == 0 &&
        remains.spent_at)
        active_note_spent(&(struct spent){context, remains.spent_at}, 1);
}

/* Sets why it can go, or leaves that NULL. */
static int judge(const struct context *context, int64_t age, const char **ret_why)
{
    AUTO_FREE char *path = path_join(context->store, JOURNAL_NAME);
    struct node journal;
    struct marks marks;
    struct remains remains;
    int64_t now = time_now();
    TRY(scan_marks(context->store, &marks));
    if (marks.ended < context->started && now - context->started < TIME_TO_START)
        return 0;
    if (node_stat(AT_FDCWD, path, &journal) == 0 && journal.mode &&
        (now - journal.mtime) / NANOSECONDS >= age) {
        *ret_why = "old";
        return 0;
    }
    TRY(history_remains(context, &remains));
    AUTO_FAMILY struct family family = {0};
    TRY(family_load(context, &family));
    if (!remains.changes && !remains.redo && !remains.damaged && !family.count)
        *ret_why = "empty";
    return 0;
}

int history_prune(bool dry_run, int64_t age,
                  void (*report)(const struct context *context, const char *why, void *data),
                  void *data)
{
    struct context *all;
    size_t count;
    AUTO_FREE char *first_failure = NULL;
    TRY(context_list(&all, &count));
    for (size_t i = 0; i < count; i++) {
        if (context_is_live(&all[i], NULL))
            continue;
        const char *why = NULL;
        AUTO_CLOSE int lock = context_lock(&all[i]);
        int result = lock < 0 ? lock : judge(&all[i], age, &why);
        if (why && !dry_run)
            result = context_remove(&all[i]);
        if (why && result == 0)
            report(&all[i], why, data);
        if (result < 0 && result != -EWOULDBLOCK && result != -ENOENT && !first_failure)
            first_failure = xstrdup(failure());
    }
    if (count && !dry_run) {
        shared_prune(all[0].store);
        reindex_all();
    }
    context_list_free(all, count);
    return first_failure ? fail(EIO, "%s", first_failure) : 0;
}
