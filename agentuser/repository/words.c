#include "repository/words.h"

#include "base/path.h"

#include <string.h>

static char *name_ref(const char *ref, bool bare_branch)
{
    static const struct {
        const char *top, *word;
    } kinds[] = {{"refs/heads", "branch "}, {"refs/tags", "tag "}, {"refs/remotes", ""}};
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (path_below(kinds[i].top, ref))
            return xprintf("%s%s", i == 0 && bare_branch ? "" : kinds[i].word,
                           path_below(kinds[i].top, ref));
    return xstrdup(ref);
}

char *words_name_item(const struct repository *repository, const struct git_item *item)
{
    const struct git_item_key key = item->key;
    const char *value = item->base ? item->base : item->value, *message = strrchr(value, '\t');
    AUTO_FREE char *name =
        key.kind == ITEM_STASH    ? xprintf("stash \"%s\"", message ? message + 1 : "")
        : key.kind == ITEM_STAGED ? xprintf(staged_is_unmerged(value) ? "the unmerged state of %s"
                                                                      : "the staged change to %s",
                                            key.name)
                                  : name_ref(key.name, item->base && item->value);
    return key.checkout ? xprintf("%s in work tree %s", name,
                                  path_name(repository->checkouts[key.checkout].name))
                        : TAKE_PTR(name);
}

char *words_name_value(const char *value)
{
    return value_target(value) ? name_ref(value_target(value), true) : xprintf("%.7s", value);
}

static char *count_commits(size_t count)
{
    return xprintf("%zu commit%s", count, count == 1 ? "" : "s");
}

/* NULL if the two are not of one history. */
static char *tell_distance(struct repository *repository, const struct git_item *item)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *range = xprintf("%s...%s", item->value, item->base);
    if (value_target(item->value) || value_target(item->base) ||
        !path_below("refs/heads", item->key.name) ||
        GIT(&repository->git, (struct git_call){.output = &text}, "rev-list", "--left-right",
            "--count", range, "--") < 0)
        return NULL;
    char *rest;
    const size_t dropped = strtoul(text.data, &rest, 10), regained = strtoul(rest, NULL, 10);
    AUTO_FREE char *back = count_commits(dropped), *forward = count_commits(regained);
    return !regained  ? xprintf("goes back %s", back)
           : !dropped ? xprintf("goes forward %s", forward)
                      : xprintf("goes back %s and forward %zu", back, regained);
}

static char *tell_move(struct repository *repository, const struct git_item *item)
{
    if (!item->base)
        return xstrdup(item->key.kind == ITEM_REF     ? "is deleted"
                       : item->key.kind == ITEM_STASH ? "is dropped"
                                                      : "is unstaged");
    if (item->key.kind != ITEM_REF)
        return xstrdup("comes back");
    AUTO_FREE char *target = words_name_value(item->base);
    char *distance = item->value ? tell_distance(repository, item) : NULL;
    return distance ? distance
                    : xprintf(item->value ? "goes back to %s" : "comes back at %s", target);
}

void words_say_move(struct repository *repository, const struct git_item *item)
{
    AUTO_FREE char *name = words_name_item(repository, item), *move = tell_move(repository, item);
    const bool tracks = item->key.kind == ITEM_REF && path_below("refs/remotes", item->key.name);
    repository_say(repository, item, PROBLEM_NONE, "%s %s%s", name, move,
                   tracks ? " (only here: the remote stays as it is)" : "");
}

void words_say_left(struct repository *repository, const struct git_item *item,
                    enum problem problem, const char *why)
{
    AUTO_FREE char *name = words_name_item(repository, item);
    AUTO_FREE char *before =
        item->key.kind == ITEM_REF && item->base ? words_name_value(item->base) : NULL;
    AUTO_FREE char *was =
        before ? xprintf(" (before the %s it was at %s)",
                         repository->review->history->scope.redo ? "revert" : "agent", before)
               : NULL;
    repository_say(repository, item, problem, "%s: %s%s", name, why, was ? was : "");
}

void words_say_rescue(struct repository *repository, const struct git_item *item, const char *ref,
                      const char *object)
{
    AUTO_FREE char *name = words_name_item(repository, item);
    const bool is_ref = item->key.kind == ITEM_REF;
    const struct git_item made = {.key = REF_KEY(ref), .base = (char *)object};
    repository_say(repository, &made, PROBLEM_NONE, "%s keeps %s%s%s (git %s %s)", ref,
                   is_ref ? "the commits that only " : "", name, is_ref ? " had" : "",
                   is_ref                         ? "log"
                   : item->key.kind == ITEM_STASH ? "stash apply"
                                                  : "show",
                   ref);
}

void words_say_operation(struct repository *repository, const struct part *part)
{
    const struct change *change = part->change;
    const char *name = path_below(part->checkout->git_dir, change->track->path);
    for (const struct git_operation *it = git_operations; it->file; it++)
        if (strcmp(name, it->file) == 0 && !(change->want->node.mode && change->present->node.mode))
            repository_say(repository, NULL, PROBLEM_NONE, "the %s under way %s", it->word,
                           change->want->node.mode ? "comes back" : "is dropped");
}
