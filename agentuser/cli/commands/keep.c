/* agentuser keep: accepts a context's changes, which can then no longer be reverted, and applies
 * those to guarded files that wait. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "client/subject.h"
#include "history/accept.h"
#include "history/prune.h"
#include "history/whole.h"
#include "report/changes.h"
#include "report/guarded.h"
#include "repository/repositories.h"
#include "terminal/output.h"

#include <string.h>

/* Returns how many tags stay. */
static int report(const struct review *review, const struct waiting *waiting, bool json)
{
    size_t kept = waiting_count_selected(waiting);
    int stuck = 0;
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        kept += change->selected && change_is_listed(change) && !waiting_explains(waiting, change);
        if (change->selected && change->error) {
            AUTO_FREE char *path = short_path(change->track->path);
            say("cannot drop the tag of %s: %s", path, strerror(change->error));
            stuck++;
        }
    }
    if (json) {
        json_open(NULL, '{');
        history_json(review->history);
        json_number("kept", (int64_t)kept);
        waiting_json(waiting);
        json_close('}');
    } else {
        say("kept %zu change%s", kept, plural(kept));
    }
    return stuck;
}

/* What --force displaced is no change of the agent's, and the store may have its only copy. */
static void spare_displaced(struct review *review)
{
    for (size_t i = 0; i < review->count; i++) {
        struct change *change = &review->changes[i];
        const struct track *track = change->track;
        if (!track->foreign || track->disowned || !S_ISREG(track->foreign->node.mode) ||
            change->folded || change->kind)
            continue;
        AUTO_FREE char *path = short_path(track->path);
        change->selected = false;
        say("redo can still bring back your version of %s (to drop it, name that path)", path);
    }
}

/* Returns how many still wait. They are no longer selected. */
static int apply_waiting(struct subject *subject, bool json)
{
    int left = 0;
    for (size_t i = 0; i < subject->waiting.count; i++) {
        struct waiting_file *file = &subject->waiting.item[i];
        AUTO_FREE char *path = short_path(file->path);
        if (file->selected && waiting_apply(file) < 0) {
            say("cannot apply the change to %s: %s", path, failure());
            file->selected = false;
            left++;
        } else if (file->selected && !json) {
            say("applied the change to the guarded file %s", path);
        }
    }
    TRY(waiting_forget_selected(&subject->context, &subject->waiting));
    return left;
}

/* A yes to a hook or a config is not one to the agent's commits, which can still be reverted. */
static bool names_only_guarded(const struct subject *subject)
{
    bool has_one = false;
    for (size_t i = 0; i < subject->paths.count; i++) {
        const char *path = subject->paths.item[i];
        const bool is_guarded =
            path_is_among(&subject->context.guarded, path) || waiting_find(&subject->waiting, path);
        if (!is_guarded && strstr(path, ".git/"))
            return false;
        has_one |= is_guarded;
    }
    return has_one;
}

static int keep(struct subject *subject, const struct flags *flags)
{
    TRY(subject_review(subject, &flags->selection, (struct scope){0}));
    AUTO_DATABASES struct databases databases = {0};
    if (subject->paths.count)
        databases_find(&subject->review, &databases);
    whole_select(&databases);
    AUTO_REPOSITORIES struct repositories repositories = {0};
    if (!names_only_guarded(subject))
        repositories_select(&subject->review, false, &repositories);
    if (!subject->paths.count)
        spare_displaced(&subject->review);
    TRY(history_accept(&subject->review));
    const int left = apply_waiting(subject, flags->json);
    TRY(left);
    return left + report(&subject->review, &subject->waiting, flags->json);
}

int command_keep(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    if (!flags_parse(argv, TAKES_CONTEXT | TAKES_PATHS, &flags))
        return EXIT_USAGE;
    AUTO_SUBJECT struct subject subject = SUBJECT_INIT;
    if (subject_open(flags.context, true, &subject) < 0)
        return report_failure();
    int result = keep(&subject, &flags);
    if (result < 0)
        report_failure();
    if (subject_thaw(&subject) < 0)
        return report_failure();
    close_at(&subject.lock);
    history_note_if_spent(&subject.context);
    return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
