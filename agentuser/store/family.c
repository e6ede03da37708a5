#include "store/family.h"

#include "base/error.h"
#include "base/path.h"
#include "store/index.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define HAS_CHILDREN "has-children"

int family_note_child(const struct context *parent)
{
    AUTO_FREE char *path = path_join(parent->store, HAS_CHILDREN);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    return fd < 0 ? fail(errno, "cannot write %s: %m", path) : 0;
}

/* Loads its descendants, oldest first, if the index can tell them. */
static bool load_indexed(const char *stores, const char *uuid, struct family *ret)
{
    AUTO_INDEX struct index index = INDEX_INIT;
    AUTO_FREE struct index_entry *entries = NULL;
    size_t count;
    if (index_lock(stores, &index) < 0 || !index_read(&index, &entries, &count))
        return false;
    index_unlock(&index);
    for (size_t searched = 0; searched <= ret->count; searched++) {
        for (size_t i = 0; i < count; i++) {
            const char *parent = searched ? ret->member[searched - 1].uuid : uuid;
            struct context child;
            if (strcmp(entries[i].parent, parent) != 0)
                continue;
            *entries[i].parent = '\0';
            if (store_load(stores, entries[i].uuid, &child) == 0)
                *PUSH(ret->member, ret->count) = child;
        }
    }
    context_list_sort(ret->member, ret->count);
    return true;
}

int family_load(const struct context *context, struct family *ret)
{
    AUTO_FREE char *path = path_join(context->store, HAS_CHILDREN);
    *ret = (struct family){0};
    if (access(path, F_OK) < 0)
        return 0;
    AUTO_FREE char *stores = path_parent(context->store);
    if (load_indexed(stores, context->uuid, ret))
        return 0;
    AUTO_FAMILY struct family all = {0};
    CLEANUP(strings_free) struct strings parents = {0};
    TRY(store_load_all(stores, "", &all.member, &all.count));
    strings_add(&parents, context->uuid);
    /* A child is never resumed, so it comes after the child that started it. */
    for (size_t i = 0; i < all.count; i++) {
        if (!all.member[i].parent || !strings_has(&parents, all.member[i].parent))
            continue;
        strings_add(&parents, all.member[i].uuid);
        *PUSH(ret->member, ret->count) = TAKE(all.member[i], (struct context){0});
    }
    return 0;
}

void family_free(struct family *family)
{
    context_list_free(family->member, family->count);
    *family = (struct family){0};
}
