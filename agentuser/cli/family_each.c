#include "cli/family_each.h"

#include "base/error.h"
#include "client/sight.h"
#include "client/subject.h"
#include "history/choose.h"
#include "history/scan.h"
#include "report/changes.h"
#include "store/family.h"
#include "store/lookup.h"
#include "terminal/output.h"

enum standing { IDLE, CLEAR, BLOCKED };

/* One that cannot be reviewed counts as blocked, so that the command says why. */
static enum standing survey(struct flags flags, const char *uuid, enum family_purpose purpose)
{
    AUTO_SUBJECT struct subject subject = SUBJECT_INIT;
    struct marks marks = {0};
    flags.context = uuid;
    flags.selection.force = false;
    if (subject_open(flags.context, false, &subject) < 0 ||
        (purpose == FAMILY_REDO && scan_marks(subject.context.store, &marks) < 0))
        return BLOCKED;
    if (purpose == FAMILY_REDO && !marks.redo)
        return IDLE;
    int result = subject_review(&subject, &flags.selection,
                                (struct scope){marks.redo, .redo = marks.redo != 0});
    if (result < 0)
        return result == -ENOENT && flags.selection.paths ? IDLE : BLOCKED;
    choose_revertible(&subject.review);
    enum standing standing = waiting_count_selected(&subject.waiting) ? CLEAR : IDLE;
    for (size_t i = 0; i < subject.review.count; i++) {
        const struct change *change = &subject.review.changes[i];
        if (!change->selected || !change_is_listed(change))
            continue;
        const enum problem problem = change_at_fault(change)->problem;
        if (purpose != FAMILY_LOOK && problem && problem != PROBLEM_EXEMPT)
            return BLOCKED;
        standing = CLEAR;
    }
    return standing;
}

/* Takes the next member out of `left`, or gives NULL. */
static const struct context *take_next(const struct context **left, size_t count,
                                       const struct flags *flags, enum family_purpose purpose)
{
    size_t blocked = count;
    for (size_t step = 0; step < count; step++) {
        const size_t i = purpose == FAMILY_REVERT ? count - 1 - step : step;
        const enum standing standing = left[i] ? survey(*flags, left[i]->uuid, purpose) : IDLE;
        if (standing == CLEAR)
            return TAKE_PTR(left[i]);
        if (standing == IDLE)
            left[i] = NULL;
        else if (blocked == count)
            blocked = i;
    }
    return blocked < count ? TAKE_PTR(left[blocked]) : NULL;
}

int family_each(const struct flags *flags, enum family_purpose purpose,
                int (*one)(const struct flags *flags))
{
    AUTO_CONTEXT struct context context = {0};
    AUTO_FAMILY struct family family = {0};
    if (sight_context())
        return one(flags);
    if (context_find(flags->context, &context) < 0 || family_load(&context, &family) < 0)
        return report_failure();
    const char *own_part = flags->selection.turns        ? "turn"
                           : flags->selection.checkpoint ? "checkpoint"
                                                         : NULL;
    if (family.count && own_part)
        say("a %s covers no children (see agentuser list)", own_part);
    if (!family.count || own_part)
        return one(flags);
    AUTO_FREE const struct context **left = xcalloc(family.count + 1, sizeof(void *));
    left[0] = &context;
    for (size_t i = 0; i < family.count; i++)
        left[i + 1] = &family.member[i];
    int status = -1;
    for (const struct context *next; (next = take_next(left, family.count + 1, flags, purpose));) {
        struct flags own = *flags;
        AUTO_FREE char *label = context_label(next);
        own.context = next->uuid;
        if (!flags->json)
            say("%s%s:", next == &context ? "" : "child ", label);
        const int result = one(&own);
        status = result > status ? result : status;
        fflush(stdout);
    }
    return status < 0 ? one(flags) : status;
}
