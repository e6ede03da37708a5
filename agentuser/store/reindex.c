#include "store/reindex.h"

#include "base/map.h"
#include "base/path.h"
#include "store/latest.h"
#include "store/store.h"

#include <string.h>

/* The contexts come oldest first. */
static bool replace_hints(const char *stores, const struct context *all, size_t count)
{
    AUTO_FREE char(*digits)[SHORT_UUID + 1] = xcalloc(count, sizeof *digits);
    CLEANUP(map_clear) struct map holders = MAP_OF(size_t);
    for (size_t i = 0; i < count; i++) {
        memcpy(digits[i], all[i].uuid, SHORT_UUID);
        ++*(size_t *)map_put(&holders, hash_text(digits[i]));
    }
    AUTO_FREE struct hint *hints = NULL;
    size_t hint_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (*(size_t *)map_put(&holders, hash_text(digits[i])) == 1)
            *PUSH(hints, hint_count) = (struct hint){digits[i], all[i].uuid};
        if (all[i].name)
            *PUSH(hints, hint_count) = (struct hint){all[i].name, all[i].uuid};
        if (!all[i].parent && path_is_clean(all[i].directory))
            *PUSH(hints, hint_count) = (struct hint){all[i].directory, all[i].uuid};
    }
    return latest_replace(stores, hints, hint_count);
}

void reindex(const char *stores, struct index *index)
{
    struct context *all = NULL;
    size_t count = 0;
    index_begin(index);
    if (!index->valid || store_load_all(stores, "", &all, &count) < 0 ||
        !replace_hints(stores, all, count))
        index_drop(index);
    for (size_t i = 0; i < count; i++) {
        index_note_active(index, all[i].uuid, true);
        if (all[i].parent && is_uuid(all[i].parent))
            index_note_child(index, all[i].uuid, all[i].parent);
    }
    index_commit(index);
    context_list_free(all, count);
}

void reindex_all(void)
{
    AUTO_FREE char *stores = NULL;
    AUTO_INDEX struct index index = INDEX_INIT;
    if (stores_find(false, &stores) == 0 && index_lock(stores, &index) == 0)
        reindex(stores, &index);
}
