#include "repository/story.h"

#include "base/path.h"
#include "base/text.h"
#include "repository/mirror.h"
#include "repository/timeline.h"
#include "repository/words.h"

#include <string.h>

enum {
    PATIENCE_SECONDS = 5, /* the end of a run waits for it */
    MOST_REFS = 10,       /* of each kind; a clone brings thousands */
    MOST_COUNTED = 1000,
    SUBJECT_BYTES = 200,
};

enum chapter { BRANCHES, HEADS, STASHES, TAGS, OTHERS, CHAPTERS };

static enum chapter chapter_of(const struct git_item *item)
{
    const char *name = item->key.name;
    if (same_value(item->base, item->value) || item->key.kind == ITEM_COMMIT ||
        item->key.kind == ITEM_STAGED)
        return CHAPTERS;
    return item->key.kind == ITEM_STASH       ? STASHES
           : strcmp(name, "HEAD") == 0        ? (item->value ? HEADS : CHAPTERS)
           : path_below("refs/heads", name)   ? BRANCHES
           : path_below("refs/tags", name)    ? TAGS
           : path_below("refs", name) != NULL ? OTHERS
                                              : CHAPTERS;
}

/* Adds a line, and frees it. */
static void add_line(struct strings *out, char *line)
{
    strings_add(out, line);
    free(line);
}

static bool is_object(const char *value)
{
    return value && *value && !value[strspn(value, "0123456789abcdef")];
}

static void add_end(struct buf *range, const char *value)
{
    if (is_object(value))
        buf_printf(range, "^%s\n", value);
}

/* Returns how many there are, up to MOST_COUNTED. */
static size_t list_commits(struct repository *repository, const struct buf *range, size_t limit,
                           struct strings *out)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *most = xprintf("--max-count=%d", MOST_COUNTED);
    size_t count = 0, at = 0;
    if (GIT(&repository->git, ((struct git_call){.input = range, .output = &text}), "log", most,
            "-z", "--ignore-missing", "--format=%ct%n%ce%n%h %s", "--stdin", "--") < 0)
        return 0;
    const int64_t started = repository->review->history->context->started / NANOSECONDS;
    for (const char *time, *email, *line;
         (time = git_field(&text, &at, '\n')) && (email = git_field(&text, &at, '\n')) &&
         (line = git_field(&text, &at, '\0'));
         count++) {
        if (count < limit)
            add_line(out, xprintf("  %.*s", SUBJECT_BYTES, line));
        if (limit && strtoll(time, NULL, 10) >= started &&
            !strings_has(&repository->committers, email))
            strings_add(&repository->committers, email);
    }
    if (limit && count > limit)
        strings_add(out, "  ...");
    return count;
}

static size_t list_range(struct repository *repository, const char *tip, const char *base,
                         size_t limit, struct strings *out)
{
    AUTO_BUF struct buf range = {0};
    if (!is_object(tip) || !is_object(base))
        return 0;
    buf_printf(&range, "%s\n^%s\n", tip, base);
    return list_commits(repository, &range, limit, out);
}

void story_list_commits(struct repository *repository, const char *tip, const char *base,
                        size_t limit, struct strings *out)
{
    if (repository->git.directory)
        list_range(repository, tip, base, limit, out);
}

/* The commits of a new ref, beyond where HEAD and the changed refs were, and beyond those that are
 * told with an older branch. */
static size_t list_new(struct repository *repository, const char *tip, size_t limit,
                       struct strings *out)
{
    AUTO_BUF struct buf range = {0};
    buf_printf(&range, "%s\n", tip);
    for (size_t i = 0; i < repository->work.count; i++) {
        const struct git_item *item = &repository->work.item[i];
        add_end(&range, item->base);
        if (item->base && chapter_of(item) == BRANCHES)
            add_end(&range, item->value);
    }
    /* A branch that was only checked out from a remote's is no work of the agent's. */
    for (size_t i = 0; i < repository->now.count; i++) {
        const struct git_item *item = &repository->now.item[i];
        if (item->key.kind == ITEM_REF && same_value(item->value, tip) &&
            strncmp(item->key.name, "refs/remotes/", strlen("refs/remotes/")) == 0 &&
            !state_find(&repository->work, item->key))
            return 0;
    }
    return list_commits(repository, &range, limit, out);
}

static void tell_branch(struct repository *repository, const struct git_item *item,
                        const char *name, size_t limit, struct strings *out)
{
    CLEANUP(strings_free) struct strings commits = {0};
    AUTO_BUF struct buf line = {0};
    const bool moved = is_object(item->base);
    const size_t added = moved ? list_range(repository, item->value, item->base, limit, &commits)
                               : list_new(repository, item->value, limit, &commits);
    const size_t dropped = list_range(repository, item->base, item->value, 0, &commits);
    buf_printf(&line, "%s%s",
               chapter_of(item) == HEADS ? "detached "
               : item->base              ? ""
                                         : "new ",
               name);
    if (added)
        buf_printf(&line, ": %zu%s commit%s", added, added < MOST_COUNTED ? "" : " or more",
                   added == 1 ? "" : "s");
    if (dropped)
        buf_printf(&line, "%s %zu commit%s dropped (it was at %.7s)", added ? "," : ":", dropped,
                   dropped == 1 ? "" : "s", item->base);
    if (!added && !dropped)
        buf_printf(&line, " at %.7s", item->value);
    strings_add(out, line.data);
    for (size_t i = 0; i < commits.count; i++)
        strings_add(out, commits.item[i]);
}

static void tell_item(struct repository *repository, const struct git_item *item, size_t commits,
                      struct strings *out)
{
    const enum chapter chapter = chapter_of(item);
    AUTO_FREE char *name = words_name_item(repository, item);
    if (chapter == HEADS && value_target(item->value)) {
        AUTO_FREE char *branch = words_name_value(item->value);
        if (item->base || item->key.checkout)
            add_line(out, xprintf("%s is on %s", name, branch));
    } else if (chapter <= HEADS && is_object(item->value)) {
        tell_branch(repository, item, name, commits, out);
    } else if (!item->value && chapter != STASHES && is_object(item->base)) {
        add_line(out, xprintf("%s is deleted (it was at %.7s)", name, item->base));
    } else {
        add_line(out, xprintf(!item->value ? "%s is dropped"
                              : item->base ? "%s has moved"
                                           : "new %s",
                              name));
    }
}

bool story_is_due(const struct repository *repository)
{
    for (size_t i = 0; i < repository->part_count; i++)
        if (repository->parts[i].role == GIT_REFS && !repository->parts[i].change->track->aside)
            return true;
    return false;
}

void story_tell(struct repository *repository, size_t commits, struct strings *out)
{
    static const char *const nouns[] = {"branches", "work trees", "stashes", "tags", "refs"};
    if (repository->checkouts[0].fate != FATE_LASTS)
        strings_add(out, repository->checkouts[0].fate == FATE_MADE ? "new repository"
                                                                    : "the repository is deleted");
    repository->only_refs = true;
    if (repository->checkouts[0].fate == FATE_GONE || mirror_open(repository) < 0)
        return;
    repository->git.patience = PATIENCE_SECONDS;
    if (timeline_fold(repository) < 0 || repository->unseen)
        return;
    for (enum chapter chapter = BRANCHES; chapter < CHAPTERS; chapter++) {
        size_t count = 0;
        for (size_t i = 0; i < repository->work.count; i++)
            if (chapter_of(&repository->work.item[i]) == chapter && count++ < MOST_REFS)
                tell_item(repository, &repository->work.item[i], commits, out);
        if (count > MOST_REFS)
            add_line(out, xprintf("and more %s: %zu", nouns[chapter], count - MOST_REFS));
    }
}
