#include "store/store.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/record.h"
#include "base/walk.h"
#include "format/journal.h"
#include "store/index.h"
#include "store/latest.h"

#include <dirent.h>
#include <fcntl.h>
#include <pwd.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid/uuid.h>

#define RECORD_FORMAT "agentuser-context"
#define PLAN_NAME "plan"
enum { RECORD_VERSION = 1, RECORD_BYTES = 64 << 20 };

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

int store_state_path(char **ret)
{
    AUTO_FREE char *stores = NULL;
    TRY(context_stores_path(&stores));
    *ret = path_parent(stores);
    return 0;
}

int stores_find(bool make, char **ret)
{
    AUTO_FREE char *path = NULL;
    TRY(context_stores_path(&path));
    *ret = realpath(path, NULL);
    if (!*ret && errno == ENOENT && make && make_directories(path) == 0)
        *ret = realpath(path, NULL);
    return *ret ? 0 : fail(errno, "cannot keep records in %s: %m (set XDG_STATE_HOME)", path);
}

static bool holds_no_store(const char *stores)
{
    DIR *directory = opendir(stores);
    if (!directory)
        return false;
    const struct dirent *entry = readdir(directory);
    while (entry && !is_uuid(entry->d_name))
        entry = readdir(directory);
    const bool none = !entry;
    closedir(directory);
    return none;
}

/* One whose first digits are no other context's, as far as the hints tell. */
static void choose_uuid(const char *stores, char ret[UUID_SIZE], char ret_digits[SHORT_UUID + 1])
{
    char other[UUID_SIZE];
    do {
        uuid_t uuid;
        uuid_generate_random(uuid);
        uuid_unparse_lower(uuid, ret);
        snprintf(ret_digits, SHORT_UUID + 1, "%.*s", SHORT_UUID, ret);
    } while (latest_get(stores, ret_digits, other));
}

int context_create(struct context *context)
{
    AUTO_FREE char *stores = NULL;
    AUTO_INDEX struct index index = INDEX_INIT;
    char digits[SHORT_UUID + 1];
    TRY(stores_find(true, &stores));
    TRY(index_lock(stores, &index));
    if (!index.valid && holds_no_store(stores))
        index_begin(&index);
    choose_uuid(stores, context->uuid, digits);
    context->store = path_join(stores, context->uuid);
    if (mkdir(context->store, 0700) < 0)
        return fail(errno, "cannot make %s: %m", context->store);
    if (index.valid && latest_set(stores, digits, context->uuid) < 0)
        index_drop(&index);
    index_note_active(&index, context->uuid, true);
    index_commit(&index);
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

int store_load(const char *stores, const char *uuid, struct context *ret)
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
    const int order = (first->started > second->started) - (first->started < second->started);
    return order ? order : strcmp(first->uuid, second->uuid);
}

void context_list_sort(struct context *contexts, size_t count)
{
    if (count > 1)
        qsort(contexts, count, sizeof *contexts, compare_starts);
}

int store_load_all(const char *stores, const char *prefix, struct context **ret, size_t *ret_count)
{
    *ret = NULL;
    *ret_count = 0;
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
    context_list_sort(*ret, *ret_count);
    return 0;
}

void context_list_free(struct context *contexts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        context_free(&contexts[i]);
    free(contexts);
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

int store_write(const struct context *context, const struct plan *plan)
{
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
    AUTO_FREE char *stores = path_parent(context->store);
    AUTO_INDEX struct index index = INDEX_INIT;
    TRY(index_lock(stores, &index));
    AUTO_CLOSE int fd = or_errno(open(context->store, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    int result = fd < 0 ? fd : or_errno(flock(fd, LOCK_EX | LOCK_NB));
    if (result == -EWOULDBLOCK)
        return fail(result, "another command is at work on this context (wait for it to finish)");
    if (result < 0)
        return fail(result, "cannot open %s: %m", context->store);
    index_note_active(&index, context->uuid, true);
    index_commit(&index);
    return TAKE_FD(fd);
}

/* An older context may have the same directory, so the hints are no longer complete. */
static int drop_hints(const struct context *context)
{
    AUTO_FREE char *stores = path_parent(context->store);
    AUTO_FREE char *digits = xmemdup(context->uuid, SHORT_UUID);
    AUTO_INDEX struct index index = INDEX_INIT;
    TRY(index_lock(stores, &index));
    index_drop(&index);
    latest_drop(stores, digits, context->uuid);
    latest_drop(stores, context->name, context->uuid);
    latest_drop(stores, context->directory, context->uuid);
    return 0;
}

int context_remove(const struct context *context)
{
    TRY(drop_hints(context));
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
