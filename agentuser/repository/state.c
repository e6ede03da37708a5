#include "repository/state.h"

#include "base/error.h"

#include <string.h>
#include <unistd.h>

static uint64_t hash_key(struct git_item_key key)
{
    return hash_bytes(key.kind + 8 * key.checkout, key.name, strlen(key.name));
}

struct git_item *state_find(const struct state *state, struct git_item_key key)
{
    const size_t *index = map_get(&state->index, hash_key(key));
    return index ? &state->item[*index] : NULL;
}

const char *state_get(const struct state *state, struct git_item_key key)
{
    const struct git_item *item = state_find(state, key);
    return item ? item->value : NULL;
}

struct git_item *state_set(struct state *state, struct git_item_key key, const char *value)
{
    struct git_item *item = state_find(state, key);
    if (!item) {
        state->index.value_size = sizeof(size_t);
        *(size_t *)map_put(&state->index, hash_key(key)) = state->count;
        key.name = xstrdup(key.name);
        item = PUSH(state->item, state->count);
        item->key = key;
    }
    replace_value(&item->value, value);
    return item;
}

void state_free(struct state *state)
{
    for (size_t i = 0; i < state->count; i++) {
        free((char *)state->item[i].key.name);
        free(state->item[i].value);
        free(state->item[i].base);
    }
    free(state->item);
    map_clear(&state->index);
    *state = (struct state){0};
}

bool same_value(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

void replace_value(char **value, const char *with)
{
    char *copy = with ? xstrdup(with) : NULL;
    free(*value);
    *value = copy;
}

const char *value_target(const char *value)
{
    return value && strncmp(value, SYMBOLIC, strlen(SYMBOLIC)) == 0 ? value + strlen(SYMBOLIC)
                                                                    : NULL;
}

void item_list_objects(const struct git_item *item, const char *value, struct buf *out)
{
    if (!value || value_target(value) || strcmp(value, UNKNOWN_VALUE) == 0)
        return;
    if (item->key.kind != ITEM_STAGED) {
        buf_printf(out, "%s\n", item->key.kind == ITEM_STASH ? item->key.name : value);
        return;
    }
    AUTO_FREE char *copy = xstrdup(value);
    for (char *rest = copy, *entry; (entry = strsep(&rest, ",")) && *entry;) {
        const char *mode = strsep(&entry, " "), *object = strsep(&entry, " ");
        if (object && strcmp(mode, "160000") != 0) /* That is a commit in a submodule. */
            buf_printf(out, "%s\n", object);
    }
}

bool staged_is_unmerged(const char *value)
{
    return *value && !strstr(value, " 0,");
}

const char *state_commit(const struct state *state, size_t checkout)
{
    enum { DEEPEST = 5 }; /* git's own limit */
    const char *value = state_get(state, HEAD_KEY(checkout));
    const char *target;
    for (int depth = 0; depth < DEEPEST && (target = value_target(value)); depth++)
        value = state_get(state, REF_KEY(target));
    return value_target(value) ? NULL : value;
}

static int read_stashes(struct git *git, struct state *state)
{
    AUTO_BUF struct buf text = {0};
    const size_t first = state->count;
    TRY(GIT(git, (struct git_call){.output = &text}, "log", "--walk-reflogs", "--date=raw", "-z",
            "--format=%H %gd\t%gn\t%ge\t%gs", "refs/stash", "--"));
    size_t at = 0;
    for (char *line; (line = git_field(&text, &at, '\0'));) {
        const char *commit = strsep(&line, " ");
        strsep(&line, "{");
        const char *time = strsep(&line, "}");
        AUTO_FREE char *value = xprintf("%s%s", time ? time : "", line ? line : "");
        state_set(state, (struct git_item_key){ITEM_STASH, 0, commit}, value);
    }
    for (size_t i = first; i < state->count; i++)
        state->item[i].rank = state->count - i;
    return 0;
}

/* Adds the refs that are below refs/, or with `own` those that are not. */
static int list_refs(struct git *git, size_t checkout, const char *name, bool own,
                     struct state *state)
{
    AUTO_BUF struct buf text = {0};
    TRY(GIT(git, ((struct git_call){name, .output = &text}), "for-each-ref",
            "--format=%(refname) %(if)%(symref)%(then)" SYMBOLIC
            "%(symref)%(else)%(objectname)%(end)",
            own ? "--include-root-refs" : NULL));
    size_t at = 0;
    for (char *line; (line = git_field(&text, &at, '\n'));) {
        const char *ref = strsep(&line, " ");
        if (!strchr(ref, '/') == own && strcmp(ref, "ORIG_HEAD") != 0 &&
            strcmp(ref, "AUTO_MERGE") != 0)
            state_set(state, (struct git_item_key){ITEM_REF, checkout, ref}, line);
    }
    return 0;
}

int state_read_refs(struct git *git, struct state *state)
{
    TRY(list_refs(git, 0, NULL, false, state));
    if (!state_get(state, REF_KEY("refs/stash")))
        return 0;
    /* If its commit has been pruned, it is a ref like any other. */
    const size_t count = state->count;
    if (read_stashes(git, state) < 0 || state->count == count)
        return 0;
    state->stash_is_astray =
        !same_value(state_get(state, REF_KEY("refs/stash")), state->item[count].key.name);
    state_set(state, REF_KEY("refs/stash"), NULL);
    return 0;
}

int state_read_head(struct git *git, size_t checkout, const char *name, struct state *state)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *tables = xprintf("%s/reftable/tables.list", git->directory);
    const struct git_call call = {name, .output = &text};
    if (access(tables, F_OK) == 0)
        TRY(list_refs(git, checkout, name, true, state));
    const bool symbolic = GIT(git, call, "symbolic-ref", "HEAD") == 0;
    if (!symbolic)
        TRY(GIT(git, call, "rev-parse", "--verify", "HEAD"));
    AUTO_FREE char *value =
        xprintf("%s%.*s", symbolic ? SYMBOLIC : "", (int)strcspn(text.data, "\n"), text.data);
    state_set(state, HEAD_KEY(checkout), value);
    return 0;
}

static char *entry_text(const char *mode, const char *object)
{
    return mode && object && strcmp(mode, "000000") != 0 ? xprintf("%s %s 0,", mode, object)
                                                         : xstrdup("");
}

/* Reads git's raw form of a diff, and says whether a path is unmerged. */
static bool take_differences(struct buf *text, size_t checkout, struct state *state)
{
    bool unmerged = false;
    size_t at = 0;
    for (char *line, *path;
         (line = git_field(text, &at, '\0')) && (path = git_field(text, &at, '\0'));) {
        const char *fields[4] = {0};
        line++;
        for (size_t i = 0; i < COUNT(fields); i++)
            fields[i] = strsep(&line, " ");
        AUTO_FREE char *entry = entry_text(fields[1], fields[3]);
        struct git_item *item =
            state_set(state, (struct git_item_key){ITEM_STAGED, checkout, path}, entry);
        free(item->base);
        item->base = entry_text(fields[0], fields[2]);
        unmerged |= line && *line == 'U';
    }
    return unmerged;
}

/* A commit's name, or the empty tree's, to be freed. */
static char *tree_of(struct git *git, const char *commit)
{
    AUTO_BUF struct buf text = {0};
    if (commit ||
        GIT(git, (struct git_call){.output = &text}, "hash-object", "-t", "tree", "--stdin") < 0)
        return xstrdup(commit ? commit : "");
    return xmemdup(text.data, strcspn(text.data, "\n"));
}

int state_read_staged(struct git *git, size_t checkout, const char *name, const char *commit,
                      struct state *state)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *tree = tree_of(git, commit);
    const struct git_call call = {name, .output = &text};
    TRY(GIT(git, call, "diff-index", "--cached", "--ignore-submodules=none", "-z", tree, "--"));
    if (!take_differences(&text, checkout, state))
        return 0;
    TRY(GIT(git, call, "ls-files", "--unmerged", "-z"));
    size_t at = 0;
    for (char *path; (path = git_field(&text, &at, '\0'));) {
        const char *entry = strsep(&path, "\t");
        const struct git_item_key key = {ITEM_STAGED, checkout, path ? path : ""};
        const char *others = state_get(state, key);
        AUTO_FREE char *entries = xprintf("%s%s,", others ? others : "", entry);
        state_set(state, key, entries);
    }
    return 0;
}

int state_read_committed(struct git *git, size_t checkout, const char *commit, const char *later,
                         struct state *state)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *one = tree_of(git, commit), *other = tree_of(git, later);
    TRY(GIT(git, (struct git_call){.output = &text}, "diff-tree", "-r", "--ignore-submodules=none",
            "-z", one, other, "--"));
    take_differences(&text, checkout, state);
    return 0;
}
