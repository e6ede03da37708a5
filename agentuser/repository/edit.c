#include "repository/edit.h"

#include "base/error.h"

#include <string.h>

static bool differs(const struct repository *repository, const struct git_item *goal,
                    enum git_item_kind kind)
{
    return goal->key.kind == kind &&
           !same_value(state_get(&repository->now, goal->key), goal->value);
}

/* Deletions go first, since a ref may give way to a directory of the same name. */
static int move_refs(struct repository *repository, size_t checkout, bool deleting)
{
    AUTO_BUF struct buf script = {0};
    const struct git_call call = {repository->checkouts[checkout].name, .input = &script};
    for (size_t i = 0; i < repository->goal.count; i++) {
        const struct git_item *item = &repository->goal.item[i];
        const char *target = value_target(item->value);
        if (item->key.checkout != checkout || !differs(repository, item, ITEM_REF) ||
            deleting != !item->value)
            continue;
        if (target)
            TRY(GIT(&repository->git, call, "symbolic-ref", item->key.name, target));
        else if (!deleting && strcmp(item->key.name, "HEAD") == 0)
            /* Git refuses to move it in one go with the branch that it names. */
            TRY(GIT(&repository->git, call, "update-ref", "--no-deref", "HEAD", item->value));
        else if (deleting)
            buf_printf(&script, "delete %s\n", item->key.name);
        else
            buf_printf(&script, "update %s %s\n", item->key.name, item->value);
    }
    return script.size ? GIT(&repository->git, call, "update-ref", "--no-deref", "--stdin") : 0;
}

static int push_stash(struct repository *repository, const struct git_item *stash)
{
    static const char *const fields[] = {"DATE", "NAME", "EMAIL"};
    CLEANUP(strings_free) struct strings variables = {0};
    AUTO_FREE char *copy = xstrdup(stash->value);
    char *message = copy;
    for (size_t i = 0; i < COUNT(fields) && message; i++) {
        AUTO_FREE char *variable =
            xprintf("GIT_COMMITTER_%s=%s", fields[i], strsep(&message, "\t"));
        strings_add(&variables, variable);
    }
    return GIT(&repository->git, (struct git_call){.more = &variables}, "update-ref",
               "--create-reflog", "refs/stash", stash->key.name, message && *message ? "-m" : NULL,
               message);
}

static int compare_stashes(const void *a, const void *b)
{
    const struct git_item *one = a, *other = b;
    const long long first = strtoll(one->value, NULL, 10), second = strtoll(other->value, NULL, 10);
    return first != second ? (first > second) - (first < second)
                           : (one->rank > other->rank) - (one->rank < other->rank);
}

/* Git can only add to the top of the list, so it is made anew. */
static int list_stashes(struct repository *repository)
{
    AUTO_FREE struct git_item *stashes = NULL;
    size_t count = 0;
    bool any = false;
    for (size_t i = 0; i < repository->goal.count; i++) {
        const struct git_item *item = &repository->goal.item[i];
        any |= differs(repository, item, ITEM_STASH);
        if (item->key.kind == ITEM_STASH && item->value)
            *PUSH(stashes, count) = *item;
    }
    if (!any)
        return 0;
    if (count > 1)
        qsort(stashes, count, sizeof *stashes, compare_stashes);
    TRY(GIT(&repository->git, (struct git_call){0}, "update-ref", "-d", "refs/stash"));
    for (size_t i = 0; i < count; i++)
        TRY(push_stash(repository, &stashes[i]));
    return 0;
}

int edit_refs(struct repository *repository)
{
    for (size_t i = 0; i < repository->checkout_count; i++) {
        TRY(move_refs(repository, i, true));
        TRY(move_refs(repository, i, false));
    }
    return list_stashes(repository);
}

struct index_edit {
    struct repository *repository;
    size_t checkout;
    struct buf script;
    struct state present; /* the paths that the script leaves in the index */
};

static void set_entry(struct index_edit *edit, const struct git_item *item, const char *old,
                      const char *entries)
{
    AUTO_FREE char *copy = xstrdup(entries);
    const char *object = strchr(*entries ? entries : old, ' ');
    if (!object)
        return;
    buf_printf(&edit->script, "0 %0*d\t%s%c", (int)strcspn(object + 1, " "), 0, item->key.name, 0);
    for (char *rest = copy, *entry; (entry = strsep(&rest, ",")) && *entry;)
        buf_printf(&edit->script, "%s\t%s%c", entry, item->key.name, 0);
    if (*entries && !staged_is_unmerged(entries))
        state_set(&edit->present, item->key, "");
}

/* A new entry would lose the bit by which a sparse checkout leaves its file out. */
static int run_script(struct index_edit *edit)
{
    AUTO_BUF struct buf listed = {0}, skipped = {0};
    struct git *git = &edit->repository->git;
    const char *name = edit->repository->checkouts[edit->checkout].name;
    TRY(GIT(git, ((struct git_call){name, .output = &listed}), "ls-files", "-t", "-z"));
    size_t at = 0;
    for (const char *line; (line = git_field(&listed, &at, '\0'));)
        if (strncmp(line, "S ", 2) == 0 &&
            state_get(&edit->present, (struct git_item_key){ITEM_STAGED, edit->checkout, line + 2}))
            buf_add(&skipped, line + 2, strlen(line + 2) + 1);
    TRY(GIT(git, ((struct git_call){name, .input = &edit->script}), "update-index", "-z",
            "--index-info"));
    return skipped.size ? GIT(git, ((struct git_call){name, .input = &skipped}), "update-index",
                              "--skip-worktree", "-z", "--stdin")
                        : 0;
}

static void index_edit_free(struct index_edit *edit)
{
    buf_free(&edit->script);
    state_free(&edit->present);
}

static bool same_staged(const struct state *a, const struct state *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (!same_value(a->item[i].value, state_get(b, a->item[i].key)))
            return false;
    return a->count == b->count;
}

int edit_index(struct repository *repository, size_t checkout)
{
    const struct state *goal = &repository->goal;
    const char *name = repository->checkouts[checkout].name;
    const char *commit = state_get(goal, COMMIT_KEY(checkout));
    CLEANUP(index_edit_free) struct index_edit edit = {repository, checkout, {0}, {0}};
    AUTO_STATE struct state before = {0}, after = {0};
    TRY(state_read_staged(&repository->git, checkout, name, commit, &before));
    for (const struct git_item *item = before.item; item < before.item + before.count; item++)
        if (!state_get(goal, item->key))
            set_entry(&edit, item, item->value, item->base);
    /* Staged entries go last: where a file and a directory clash, they are the ones to stay. */
    for (const struct git_item *item = goal->item; item < goal->item + goal->count; item++) {
        if (item->key.kind != ITEM_STAGED || item->key.checkout != checkout || !item->value ||
            same_value(state_get(&before, item->key), item->value))
            continue;
        const struct git_item *found = state_find(&before, item->key);
        set_entry(&edit, item, found ? found->value : "", item->value);
    }
    if (!edit.script.size)
        return 0;
    TRY(run_script(&edit));
    TRY(state_read_staged(&repository->git, checkout, name, commit, &after));
    return !same_staged(&before, &after);
}
