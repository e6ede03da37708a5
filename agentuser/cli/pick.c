#include "cli/pick.h"

#include "base/text.h"
#include "cli/pick_hunks.h"
#include "history/choose.h"
#include "history/content.h"
#include "report/changes.h"
#include "report/merging.h"
#include "terminal/output.h"

#include <string.h>

struct pick {
    struct picker picker;
    struct undoing *undoing;
    bool *settled; /* for each change */
};

static void settle_one(struct pick *pick, struct change *change, bool picked)
{
    pick->settled[change - pick->undoing->review->changes] = true;
    if (!picked) {
        choose_not(change);
        change->vacant = false;
    }
}

static void settle_database(struct pick *pick, const struct change *change, bool picked)
{
    const struct databases *all = &pick->undoing->databases;
    for (const struct database *it = all->item; it < all->end; it++) {
        const struct member *member = it->members;
        while (member < it->end && member->change != change)
            member++;
        for (member = member < it->end ? it->members : it->end; member < it->end; member++)
            if (member->change)
                settle_one(pick, member->change, picked);
    }
}

/* With the rest of its database, and the other ends of its renames. */
static void settle(struct pick *pick, struct change *change, bool picked)
{
    if (change->in_unit)
        settle_database(pick, change, picked);
    settle_one(pick, change, picked);
    for (struct change *it = change->to; it && it != change; it = it->to)
        settle_one(pick, it, picked);
    for (struct change *it = change->from; it && it != change; it = it->from)
        settle_one(pick, it, picked);
}

static char ask_about(struct pick *pick, const char *what, const char *name, const char *keys)
{
    AUTO_FREE char *question = xprintf("%s %s", what, name), *shown = text_escape(question);
    return pick_ask(&pick->picker, shown, keys, NULL);
}

static void pick_whole(struct pick *pick, struct change *change)
{
    const struct review *review = pick->undoing->review;
    /* A directory that comes or goes is asked about with all that is in it. */
    const bool is_tree = S_ISDIR(change->want->node.mode) != S_ISDIR(change->left->node.mode);
    const bool can_split = is_tree && change->kind != CHANGE_RENAMED &&
                           review_next_below(review, change->track->path, change);
    AUTO_FREE char *names = change_names(change);
    const char key = ask_about(pick,
                               change->kind == CHANGE_CREATED   ? "Remove"
                               : change->kind == CHANGE_RENAMED ? "Unrename"
                                                                : "Restore",
                               names, can_split ? "ynqads" : "ynqad");
    const bool picked = key == 'y' || key == 'a';
    if (key == 's') {
        change->selected = change->kind != CHANGE_DELETED; /* It is made if something needs it. */
        return;
    }
    settle(pick, change, picked);
    for (struct change *it = change;
         is_tree && (it = review_next_below(review, change->track->path, it));)
        if (it->kind)
            settle(pick, it, picked);
}

static bool read_text(struct review *review, const struct change *change,
                      const struct version *version, enum encoding *encoding, struct buf *out)
{
    AUTO_BUF struct buf bytes = {0};
    return S_ISREG(version->node.mode) && version->node.size <= LARGEST_MERGED &&
           content_read(review, change, version, &bytes) == 0 && text_decode(&bytes, encoding, out);
}

/* What the file held before a revert that was killed began to write to it; or what it holds. */
static const struct version *whole_version(const struct change *change)
{
    const struct spell *spell = change->track->unsettled;
    return spell && spell->undo && !change->changed_since && change->track->trail_end
               ? change->track->trail_end->version
               : change->present;
}

/* False if it is not a matter of lines. */
static bool pick_lines(struct pick *pick, struct change *change)
{
    struct review *review = pick->undoing->review;
    AUTO_BUF struct buf old = {0}, now = {0}, text = {0}, bytes = {0};
    const struct version *held = whole_version(change);
    enum encoding encoding = ENCODING_ANY;
    if (change->kind != CHANGE_MODIFIED || change->in_unit || change->to || change->from ||
        same_content(change->want, held) ||
        !read_text(review, change, change->want, &encoding, &old) ||
        !read_text(review, change, held, &encoding, &now))
        return false;
    AUTO_FREE char *name = change_names(change);
    print_line("--- %s", name);
    merging_say_staying(change);
    const struct node *want = &change->want->node;
    char key = 0;
    if (want->mode != held->node.mode) {
        AUTO_FREE char *question = xprintf("Revert its mode from %04o to %04o",
                                           held->node.mode & ALLPERMS, want->mode & ALLPERMS);
        key = pick_ask(&pick->picker, question, "ynqad", NULL);
    }
    const bool takes_mode = key == 'y' || key == 'a';
    const char all = (char)(key == 'a' ? 'y' : key == 'd' || key == 'q' ? 'n' : 0);
    const enum picked picked = pick_hunks(&pick->picker, &old, &now, all, &text);
    if (picked == PICKED_ALL && (!key || takes_mode))
        return true;
    const bool is_encoded = text_encode(&text, encoding, &bytes);
    if (!is_encoded)
        say("left %s: the edited hunk is not UTF-8, so it cannot be written as UTF-16", name);
    if (!is_encoded || (picked == PICKED_NONE && !takes_mode && held == change->present)) {
        choose_not(change);
        return true;
    }
    struct node node = held->node;
    node.mode = takes_mode ? want->mode : node.mode;
    change->want = version_compose(review->history, &node, &bytes);
    change->accepted = change->present;
    change->precious = true;
    return true;
}

/* A conflict is not asked about, and is named afterwards. */
static bool is_open(const struct review *review, const struct change *change)
{
    const struct change *fault = change_at_fault(change);
    return !fault->problem && !change_is_unsaved(change) &&
           (review->options.force || change->accepted || !change_is_outdated(change));
}

void pick_changes(struct undoing *undoing)
{
    struct review *review = undoing->review;
    AUTO_FREE bool *settled = xcalloc(review->count, sizeof *settled);
    struct pick pick = {{.store = review->history->context->store}, undoing, settled};
    for (size_t i = 0; i < review->count; i++) {
        struct change *change = &review->changes[i];
        if (!change->selected || !change->kind || settled[i] || change_is_old_name(change))
            continue;
        if (pick.picker.has_quit)
            settle(&pick, change, false);
        else if (is_open(review, change) && !pick_lines(&pick, change))
            pick_whole(&pick, change);
    }
    for (size_t i = 0; i < undoing->waiting->count; i++) {
        struct waiting_file *file = &undoing->waiting->item[i];
        AUTO_FREE char *name = short_path(file->path);
        if (file->selected)
            file->selected =
                strchr("ya", ask_about(&pick, "Drop the waiting change to", name, "ynqad")) != NULL;
    }
    undoing->was_asked = pick.picker.has_asked;
}
