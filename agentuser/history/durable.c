#include "history/durable.h"

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

int durable_review(struct review *review)
{
    const char *path = review->history->context->store;
    AUTO_CLOSE int store = or_errno(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    CLEANUP(map_clear) struct map done = MAP_OF(bool);
    struct node node;
    int result = store < 0 ? store : node_stat(store, "", &node);
    if (result < 0)
        return fail(result, "cannot open %s: %m", path);
    map_put(&done, hash_bytes(0, &node.device, sizeof node.device));
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        struct dir_entry place;
        if (!change->selected || !change->kind ||
            cursor_seek(&review->cursor, change->track->path, &place) < 0 ||
            node_stat(place.dirfd, "", &node) < 0)
            continue;
        const uint64_t key = hash_bytes(0, &node.device, sizeof node.device);
        AUTO_CLOSE int directory = map_get(&done, key) ? -1 : reopen(place.dirfd, O_RDONLY);
        if (directory < 0)
            continue;
        if (syncfs(directory) < 0)
            return fail(errno, "cannot write %s to the disk: %m", change->track->path);
        map_put(&done, key);
    }
    return syncfs(store) < 0 ? fail(errno, "cannot write %s to the disk: %m", path) : 0;
}
