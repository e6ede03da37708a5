#include "store/active.h"

#include "base/error.h"
#include "base/map.h"
#include "base/path.h"
#include "format/journal.h"
#include "store/reindex.h"

#include <fcntl.h>
#include <sys/file.h>

static bool read_entries(const char *stores, struct index_entry **ret, size_t *ret_count)
{
    AUTO_INDEX struct index index = INDEX_INIT;
    if (index_lock(stores, &index) < 0)
        return false;
    if (index_read(&index, ret, ret_count))
        return true;
    reindex(stores, &index);
    return index_read(&index, ret, ret_count);
}

struct loading {
    const char *stores;
    struct map tried;
    struct context *contexts;
    size_t count;
};

static void load_once(struct loading *loading, const char *uuid)
{
    struct context context;
    bool *tried = map_put(&loading->tried, hash_text(uuid));
    if (!TAKE(*tried, true) && store_load(loading->stores, uuid, &context) == 0)
        *PUSH(loading->contexts, loading->count) = context;
}

int active_list(struct context **ret, size_t *ret_count)
{
    AUTO_FREE char *stores = NULL;
    AUTO_FREE struct index_entry *entries = NULL;
    size_t count;
    *ret = NULL;
    *ret_count = 0;
    const int result = stores_find(false, &stores);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    if (!read_entries(stores, &entries, &count))
        return store_load_all(stores, "", ret, ret_count);
    struct loading loading = {.stores = stores, .tried = MAP_OF(bool)};
    for (size_t i = 0; i < count; i++)
        if (entries[i].active)
            load_once(&loading, entries[i].uuid);
    for (size_t i = 0; i < loading.count; i++)
        if (loading.contexts[i].parent && is_uuid(loading.contexts[i].parent))
            load_once(&loading, loading.contexts[i].parent);
    map_clear(&loading.tried);
    context_list_sort(loading.contexts, loading.count);
    *ret = loading.contexts;
    *ret_count = loading.count;
    return 0;
}

int64_t context_journal_size(const struct context *context)
{
    AUTO_FREE char *path = path_join(context->store, JOURNAL_NAME);
    struct node journal;
    return node_stat(AT_FDCWD, path, &journal) == 0 && journal.mode ? journal.size : 0;
}

/* context_lock waits for the index's lock first, so trying the store's here refuses nobody. */
static bool is_still_spent(const struct spent *spent)
{
    AUTO_CLOSE int store = open(spent->context->store, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return store >= 0 && flock(store, LOCK_SH | LOCK_NB) == 0 &&
           !context_is_live(spent->context, NULL) &&
           context_journal_size(spent->context) == spent->journal_size;
}

void active_note_spent(const struct spent *spent, size_t count)
{
    if (!count)
        return;
    AUTO_FREE char *stores = path_parent(spent->context->store);
    AUTO_INDEX struct index index = INDEX_INIT;
    if (index_lock(stores, &index) < 0 || !index.valid)
        return;
    for (size_t i = 0; i < count; i++)
        if (is_still_spent(&spent[i]))
            index_note_active(&index, spent[i].context->uuid, false);
    index_commit(&index);
}
