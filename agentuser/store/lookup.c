#include "store/lookup.h"

#include "base/error.h"
#include "base/path.h"
#include "store/latest.h"
#include "store/reindex.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum { NAME_LIMIT = 64 };

/* The contexts whose UUID begins with `prefix`, oldest first. */
static int list_matching(const char *prefix, struct context **ret, size_t *ret_count)
{
    AUTO_FREE char *stores = NULL;
    *ret = NULL;
    *ret_count = 0;
    int result = stores_find(false, &stores);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    return store_load_all(stores, prefix, ret, ret_count);
}

int context_list(struct context **ret, size_t *ret_count)
{
    return list_matching("", ret, ret_count);
}

/* Takes the latest context with the highest score above zero. Returns how many had a score. */
static int pick(const char *prefix, size_t (*score)(const struct context *, const char *),
                const char *word, struct context *ret)
{
    struct context *all;
    size_t count, best = 0, best_score = 0;
    int found = 0;
    TRY(list_matching(prefix, &all, &count));
    for (size_t i = 0; i < count; i++) {
        size_t points = score ? score(&all[i], word) : 1;
        found += points > 0;
        if (points >= best_score) {
            best = i;
            best_score = points;
        }
    }
    if (found)
        *ret = TAKE(all[best], (struct context){0});
    context_list_free(all, count);
    return found;
}

static size_t score_name(const struct context *context, const char *name)
{
    return context->name && strcmp(context->name, name) == 0;
}

static size_t score_directory(const struct context *context, const char *here)
{
    bool holds = path_is_clean(context->directory) && path_below(context->directory, here);
    return holds && !context->parent ? strlen(context->directory) : 0;
}

/* The latest context with exactly that directory or name, if its hint still holds. */
static bool load_latest(const char *key, struct context *ret)
{
    AUTO_FREE char *stores = NULL;
    AUTO_CONTEXT struct context context = {0};
    char uuid[UUID_SIZE];
    if (stores_find(false, &stores) < 0 || !latest_get(stores, key, uuid) ||
        store_load(stores, uuid, &context) < 0 ||
        (strcmp(context.directory, key) != 0 && !score_name(&context, key)))
        return false;
    *ret = TAKE(context, (struct context){0});
    return true;
}

static int note_directory(const struct context *context)
{
    AUTO_FREE char *stores = path_parent(context->store);
    AUTO_CONTEXT struct context saved = {0};
    /* Only a start makes a context the latest; a grant saves it too. */
    if (store_load(stores, context->uuid, &saved) == 0 && saved.started == context->started)
        return 0;
    return latest_set(stores, context->directory, context->uuid);
}

/* The start of a UUID that `word` gives, or NULL if it can only be a name. */
static const char *uuid_prefix(const char *word)
{
    if (strncmp(word, ACCOUNT_PREFIX, strlen(ACCOUNT_PREFIX)) == 0 &&
        strlen(word) == ACCOUNT_NAME_SIZE - 1)
        word += strlen(ACCOUNT_PREFIX);
    size_t length = strlen(word);
    for (size_t i = 0; i < length; i++) {
        bool dash = i == 8 || i == 13 || i == 18 || i == 23;
        if (dash ? word[i] != '-' : !isxdigit((unsigned char)word[i]))
            return NULL;
    }
    return length > 0 && length < UUID_SIZE ? word : NULL;
}

/* Follows the hint of the nearest directory that has one. -ESTALE if that no longer holds. */
static int follow_nearest(const char *stores, const char *here, struct context *ret)
{
    AUTO_FREE char *directory = xstrdup(here);
    char uuid[UUID_SIZE];
    while (!latest_get(stores, directory, uuid)) {
        if (strcmp(directory, "/") == 0)
            return -ENOENT;
        AUTO_FREE char *below = directory;
        directory = path_parent(below);
    }
    return load_latest(directory, ret) ? 0 : -ESTALE;
}

/* The latest context of the nearest directory that has any. -ESTALE if the hints cannot tell. */
static int load_nearest(const char *here, struct context *ret)
{
    AUTO_FREE char *stores = NULL;
    AUTO_INDEX struct index index = INDEX_INIT;
    if (stores_find(false, &stores) < 0 || index_lock(stores, &index) < 0)
        return -ESTALE;
    const int result = index.valid ? follow_nearest(stores, here, ret) : -ESTALE;
    if (result != -ESTALE)
        return result;
    reindex(stores, &index);
    return index.valid ? follow_nearest(stores, here, ret) : -ESTALE;
}

/* The one context that begins with the prefix, if the hints can tell. */
static bool load_unique(const char *prefix, struct context *ret)
{
    AUTO_FREE char *stores = NULL, *digits = xmemdup(prefix, strnlen(prefix, SHORT_UUID));
    AUTO_INDEX struct index index = INDEX_INIT;
    char uuid[UUID_SIZE];
    return stores_find(false, &stores) == 0 && index_lock(stores, &index) == 0 && index.valid &&
           latest_get(stores, digits, uuid) && strncasecmp(uuid, prefix, strlen(prefix)) == 0 &&
           store_load(stores, uuid, ret) == 0;
}

static int find_here(struct context *ret)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here)
        return fail(errno, "cannot find the current directory: %m (name a context)");
    const int hinted = load_latest(here, ret) ? 0 : load_nearest(here, ret);
    const int found = hinted == -ESTALE ? pick("", score_directory, here, ret) : hinted == 0;
    if (found == 0)
        return fail(ENOENT, "no context was started in this directory (see agentuser list --all)");
    return found < 0 ? found : 0;
}

int context_find(const char *word, struct context *ret)
{
    if (!word)
        return find_here(ret);
    if (is_uuid(word)) {
        AUTO_FREE char *stores = NULL;
        if (stores_find(false, &stores) == 0)
            return store_load(stores, word, ret);
    }
    const char *prefix = uuid_prefix(word);
    if (prefix ? load_unique(prefix, ret) : *word != '/' && load_latest(word, ret))
        return 0;
    int found = prefix ? pick(prefix, NULL, word, ret) : pick("", score_name, word, ret);
    if (found == 0)
        return fail(ENOENT, "there is no context \"%s\" (see agentuser list --all)", word);
    if (found > 1 && prefix) {
        context_free(ret);
        return fail(ENOTUNIQ, "%d contexts begin with \"%s\" (give more of the UUID)", found, word);
    }
    return found < 0 ? found : 0;
}

int context_prefix(const char *word, char ret[UUID_SIZE])
{
    AUTO_CONTEXT struct context context = {0};
    const char *prefix = uuid_prefix(word);
    if (!prefix)
        TRY(context_find(word, &context));
    snprintf(ret, UUID_SIZE, "%s", prefix ? prefix : context.uuid);
    for (; *ret; ret++)
        *ret = (char)tolower((unsigned char)*ret);
    return 0;
}

static int check_name(const struct context *context)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789._-";
    const char *name = context->name;
    size_t length = strlen(name);
    if (length == 0 || length > NAME_LIMIT || strspn(name, allowed) != length || *name == '-')
        return fail(EINVAL,
                    "cannot name a context \"%s\" (use up to %d letters, digits, dots, dashes and "
                    "underscores, with no dash first)",
                    name, NAME_LIMIT);
    if (uuid_prefix(name))
        return fail(EINVAL,
                    "cannot name a context \"%s\": it reads as the start of a UUID or as an "
                    "account (add a letter past f)",
                    name);
    AUTO_CONTEXT struct context other = {0};
    if (load_latest(name, &other) && strcmp(other.uuid, context->uuid) != 0)
        return fail(EEXIST, "the name \"%s\" is taken (choose another, or resume: --context %s)",
                    name, name);
    return 0;
}

int context_save(const struct context *context, const struct plan *plan)
{
    /* Held until the record is in place, so that two runs cannot take one name. */
    AUTO_FREE char *stores = path_parent(context->store);
    AUTO_INDEX struct index index = INDEX_INIT;
    TRY(index_lock(stores, &index));
    if (context->name) {
        TRY(check_name(context));
        TRY(latest_set(stores, context->name, context->uuid));
    }
    /* Before the record, so that no hint ever leads to an older context than it should. */
    if (!context->parent && context->directory)
        TRY(note_directory(context));
    if (context->parent)
        index_note_child(&index, context->uuid, context->parent);
    index_commit(&index);
    return store_write(context, plan);
}
