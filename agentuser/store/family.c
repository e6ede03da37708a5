#include "store/family.h"

#include "base/error.h"
#include "base/path.h"
#include "store/lookup.h"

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

int family_load(const struct context *context, struct family *ret)
{
    AUTO_FREE char *path = path_join(context->store, HAS_CHILDREN);
    *ret = (struct family){0};
    if (access(path, F_OK) < 0)
        return 0;
    AUTO_FAMILY struct family all = {0};
    CLEANUP(strings_free) struct strings parents = {0};
    TRY(context_list(&all.member, &all.count));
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
