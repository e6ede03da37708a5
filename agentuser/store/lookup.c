#include "store/lookup.h"

#include "base/error.h"
#include "base/path.h"
#include "store/latest.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { NAME_LIMIT = 64 };

static int compare_starts(const void *a, const void *b)
{
    const struct context *first = a, *second = b;
    return (first->started > second->started) - (first->started < second->started);
}

/* The contexts whose UUID begins with `prefix`, oldest first. */
static int list_matching(const char *prefix, struct context **ret, size_t *ret_count)
{
    AUTO_FREE char *stores = NULL;
    *ret = NULL;
    *ret_count = 0;
    int result = stores_find(false, &stores);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    DIR *directory = opendir(stores);
    if (!directory)
        return fail(errno, "cannot read %s: %m", stores);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct context context;
        if (is_uuid(entry->d_name) && strncasecmp(entry->d_name, prefix, strlen(prefix)) == 0 &&
            store_load(stores, entry->d_name, &context) == 0)
            *PUSH(*ret, *ret_count) = context;
    }
    closedir(directory);
    if (*ret_count > 1)
        qsort(*ret, *ret_count, sizeof **ret, compare_starts);
    return 0;
}

int context_list(struct context **ret, size_t *ret_count)
{
    return list_matching("", ret, ret_count);
}

void context_list_free(struct context *contexts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        context_free(&contexts[i]);
    free(contexts);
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

static int find_here(struct context *ret)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here)
        return fail(errno, "cannot find the current directory: %m (name a context)");
    if (load_latest(here, ret))
        return 0;
    int found = pick("", score_directory, here, ret);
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
    if (!prefix && *word != '/' && load_latest(word, ret))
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
    AUTO_CLOSE int lock = -1;
    if (context->name) {
        /* Held until the record is in place, so that two runs cannot take one name. */
        AUTO_FREE char *stores = path_parent(context->store);
        lock = open(stores, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (lock < 0 || flock(lock, LOCK_EX) < 0)
            return fail(errno, "cannot lock %s: %m", stores);
        TRY(check_name(context));
        TRY(latest_set(stores, context->name, context->uuid));
    }
    /* Before the record, so that no hint ever leads to an older context than it should. */
    if (!context->parent && context->directory)
        TRY(note_directory(context));
    return store_write(context, plan);
}
