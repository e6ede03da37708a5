/* A revert or a redo that is planned or done, in words and in JSON. */
#pragma once

#include "history/keep_waiting.h"
#include "history/merges.h"
#include "history/room.h"
#include "history/whole.h"
#include "repository/repositories.h"

struct undoing {
    struct review *review;
    struct waiting *waiting;
    const struct strings *named; /* the paths that the user named */
    struct databases databases;
    struct repositories repositories;
    struct room room;
    struct merges merges;
    bool was_asked;   /* the user could pick from the changes */
    bool merging;     /* that was asked for */
    bool has_earlier; /* a redo, and there is a revert before the one that it takes back */
};

struct tally {
    size_t due, left, exempt;
};

/* Git's own files count as what they do to the repository, and `with_folded` as files too. */
struct tally undoing_count(const struct undoing *undoing, bool with_folded);
/* Whether a redo has conflicts that another try would not settle, and so must not stand in the way
 * of an earlier revert. */
bool undoing_makes_way(const struct undoing *undoing);
/* Prints what is due. Past `limit` lines, only those that need a second look. A terminal gets
 * line counts and commits, and one line for each ignored directory. */
void undoing_preview(const struct undoing *undoing, size_t limit);
void undoing_say_conflicts(const struct undoing *undoing, const char *verb);
void undoing_say_outcome(const struct undoing *undoing, bool dry_run);
void undoing_print_json(const struct undoing *undoing, bool dry_run);
