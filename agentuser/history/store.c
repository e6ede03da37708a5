#include "history/store.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/record.h"
#include "base/walk.h"
#include "history/latest.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <pwd.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid/uuid.h>

#define RECORD_FORMAT "agentuser-context"
#define RECORD_NAME "context"
#define PLAN_NAME "plan"
enum { RECORD_VERSION = 1, RECORD_BYTES = 64 << 20, NAME_LIMIT = 64, SHORT_UUID = 8 };

static int make_directories(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const bool there = access(path, F_OK) == 0 || mkdir(path, 0700) == 0 || errno == EEXIST;
        *slash = '/';
        if (!there)
            return -1;
    }
    return mkdir(path, 0700) < 0 && errno != EEXIST ? -1 : 0;
}

int context_stores_path(char **ret)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (!home || *home != '/') {
        const struct passwd *user = getpwuid(getuid());
        home = user ? user->pw_dir : "";
    }
    bool by_state = state && *state == '/';
    if (!by_state && *home != '/')
        return fail(EINVAL, "cannot keep records without a home (set XDG_STATE_HOME)");
    *ret = by_state ? path_join(state, "agentuser/contexts")
                    : path_join(home, ".local/state/agentuser/contexts");
    return 0;
}

/* The directory of all stores, with no symlink in it. -ENOENT if it is missing and not made. */
static int find_stores(bool make, char **ret)
{
    AUTO_FREE char *path = NULL;
    TRY(context_stores_path(&path));
    *ret = realpath(path, NULL);
    if (!*ret && errno == ENOENT && make && make_directories(path) == 0)
        *ret = realpath(path, NULL);
    return *ret ? 0 : fail(errno, "cannot keep records in %s: %m (set XDG_STATE_HOME)", path);
}

int context_create(struct context *context)
{
    AUTO_FREE char *stores = NULL;
    TRY(find_stores(true, &stores));
    uuid_t uuid;
    uuid_generate_random(uuid);
    uuid_unparse_lower(uuid, context->uuid);
    context->store = path_join(stores, context->uuid);
    if (mkdir(context->store, 0700) < 0)
        return fail(errno, "cannot make %s: %m", context->store);
    return 0;
}

static int take_field(struct context *context, const struct record *record)
{
    const char *text;
    if (record_is(record, "started"))
        return record_get(record, 0, "l", &context->started);
    TRY(record_get(record, 0, "s", &text));
    char **single = record_is(record, "name")        ? &context->name
                    : record_is(record, "directory") ? &context->directory
                    : record_is(record, "parent")    ? &context->parent
                    : record_is(record, "profile")   ? &context->profile
                                                     : NULL;
    if (single && !*single)
        *single = xstrdup(text);
    else if (record_is(record, "command"))
        strings_add(&context->command, text);
    else if (record_is(record, "guarded"))
        strings_add(&context->guarded, text);
    return 0;
}

static int parse_record(struct buf *text, struct context *context)
{
    struct record_reader reader = record_reader(text, false);
    TRY(record_header(&reader, RECORD_FORMAT, RECORD_VERSION));
    struct record record;
    for (int got; (got = record_next(&reader, &record));)
        if (got < 0 || take_field(context, &record) < 0)
            return fail(EBADMSG, "line %zu is damaged", reader.line);
    return 0;
}

/* A store whose record is lost or damaged still loads, since its journal may be sound. */
static int load(const char *stores, const char *uuid, struct context *ret)
{
    AUTO_CONTEXT struct context context = {.store = path_join(stores, uuid)};
    memcpy(context.uuid, uuid, UUID_SIZE);
    AUTO_FREE char *path = path_join(context.store, RECORD_NAME);
    AUTO_BUF struct buf text = {0};
    struct stat status;
    if (lstat(context.store, &status) < 0 || !S_ISDIR(status.st_mode))
        return fail(ENOENT, "there is no context %s (see agentuser list --all)", uuid);
    if (read_file(AT_FDCWD, path, RECORD_BYTES, &text) == 0 &&
        parse_record(&text, &context) == -EPROTONOSUPPORT)
        return fail(EPROTONOSUPPORT, "cannot read %s: %s", path, failure());
    if (!context.started)
        context.started = status.st_mtim.tv_sec * INT64_C(1000000000);
    if (!context.directory)
        context.directory = xstrdup("");
    if (!context.profile)
        context.profile = xstrdup("default");
    *ret = TAKE(context, (struct context){0});
    return 0;
}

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
    int result = find_stores(false, &stores);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    DIR *directory = opendir(stores);
    if (!directory)
        return fail(errno, "cannot read %s: %m", stores);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct context context;
        if (is_uuid(entry->d_name) && strncasecmp(entry->d_name, prefix, strlen(prefix)) == 0 &&
            load(stores, entry->d_name, &context) == 0)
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
    if (find_stores(false, &stores) < 0 || !latest_get(stores, key, uuid) ||
        load(stores, uuid, &context) < 0 ||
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
    if (load(stores, context->uuid, &saved) == 0 && saved.started == context->started)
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
        if (find_stores(false, &stores) == 0)
            return load(stores, word, ret);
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

int store_replace_file(const char *store, const char *name, const struct buf *text)
{
    AUTO_FREE char *path = path_join(store, name);
    AUTO_FREE char *draft = xprintf("%s.%d", path, (int)getpid());
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC;
    AUTO_CLOSE int fd = or_errno(open(draft, flags, 0600));
    int result = fd < 0 ? fd : write_all(fd, text->data, text->size);
    if (result == 0)
        result = or_errno(rename(draft, path));
    if (result == 0)
        return 0;
    unlink(draft);
    return fail(result, "cannot write %s: %m", path);
}

static void write_record(const struct context *context, struct buf *out)
{
    record_add(out, RECORD_FORMAT, "i", RECORD_VERSION);
    if (context->name)
        record_add(out, "name", "s", context->name);
    if (context->parent)
        record_add(out, "parent", "s", context->parent);
    record_add(out, "directory", "s", context->directory);
    record_add(out, "profile", "s", context->profile);
    record_add(out, "started", "l", context->started);
    for (size_t i = 0; i < context->command.count; i++)
        record_add(out, "command", "s", context->command.item[i]);
    for (size_t i = 0; i < context->guarded.count; i++)
        record_add(out, "guarded", "s", context->guarded.item[i]);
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
    AUTO_BUF struct buf text = {0};
    plan_write(plan, &text);
    TRY(store_replace_file(context->store, PLAN_NAME, &text));
    buf_cut(&text, 0);
    write_record(context, &text);
    return store_replace_file(context->store, RECORD_NAME, &text);
}

int context_load_plan(const struct context *context, struct plan *ret)
{
    AUTO_FREE char *path = path_join(context->store, PLAN_NAME);
    AUTO_BUF struct buf text = {0};
    int result = read_file(AT_FDCWD, path, PLAN_BYTES, &text);
    if (result < 0)
        return fail(result, "cannot read %s: %m", path);
    result = plan_read(&text, ret);
    return result < 0 ? fail(result, "cannot read %s: %s", path, failure()) : 0;
}

int context_save_terms(const struct context *context, const struct terms *terms)
{
    AUTO_FREE char *path = path_join(context->store, TERMS_NAME);
    AUTO_BUF struct buf text = {0};
    if (terms->count == 0)
        return unlink(path) < 0 && errno != ENOENT ? fail(errno, "cannot remove %s: %m", path) : 0;
    terms_write(terms, &text);
    return store_replace_file(context->store, TERMS_NAME, &text);
}

int context_load_terms(const struct context *context, struct terms *ret)
{
    AUTO_FREE char *path = path_join(context->store, TERMS_NAME);
    AUTO_BUF struct buf text = {0};
    int result = read_file(AT_FDCWD, path, PLAN_BYTES, &text);
    if (result < 0)
        return result == -ENOENT ? 0 : fail(result, "cannot read %s: %m", path);
    return terms_read(&text, ret);
}

bool context_is_live(const struct context *context, struct account *ret_account)
{
    char name[ACCOUNT_NAME_SIZE];
    struct account account;
    account_name(context->uuid, name);
    /* Another user can start a context with the UUID of one of ours that has ended. */
    if (account_by_name(name, &account) < 0 || strcmp(account.context, context->uuid) != 0 ||
        account.owner != getuid())
        return false;
    if (ret_account)
        *ret_account = account;
    return true;
}

char *context_label(const struct context *context)
{
    return context->name ? xstrdup(context->name) : xmemdup(context->uuid, SHORT_UUID);
}

int context_lock(const struct context *context)
{
    AUTO_CLOSE int fd = or_errno(open(context->store, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    int result = fd < 0 ? fd : or_errno(flock(fd, LOCK_EX | LOCK_NB));
    if (result == -EWOULDBLOCK)
        return fail(result, "another command is at work on this context (wait for it to finish)");
    return result < 0 ? fail(result, "cannot open %s: %m", context->store) : TAKE_FD(fd);
}

int context_remove(const struct context *context)
{
    AUTO_FREE char *stores = path_parent(context->store);
    latest_drop(stores, context->name, context->uuid);
    latest_drop(stores, context->directory, context->uuid);
    int result = remove_tree(AT_FDCWD, context->store);
    return result < 0 ? fail(result, "cannot remove %s: %m", context->store) : 0;
}

void context_free(struct context *context)
{
    free(context->store);
    free(context->name);
    free(context->parent);
    free(context->directory);
    free(context->profile);
    strings_free(&context->command);
    strings_free(&context->guarded);
    *context = (struct context){0};
}
