#include "store/latest.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uuid/uuid.h>

/* A key can be too long for a file's name, so its digest stands for it. */
static char *hint_path(const char *stores, const char *key)
{
    static const uuid_t no_namespace;
    uuid_t digest;
    char name[UUID_SIZE];
    uuid_generate_sha1(digest, no_namespace, key, strlen(key));
    uuid_unparse_lower(digest, name);
    return xprintf("%s/" LATEST_NAME "/%s", stores, name);
}

bool latest_get(const char *stores, const char *key, char ret[UUID_SIZE])
{
    AUTO_FREE char *path = hint_path(stores, key);
    AUTO_FREE char *target = read_link(AT_FDCWD, path);
    if (!target || !is_uuid(target))
        return false;
    memcpy(ret, target, UUID_SIZE);
    return true;
}

int latest_set(const char *stores, const char *key, const char *uuid)
{
    AUTO_FREE char *path = hint_path(stores, key);
    AUTO_FREE char *directory = path_parent(path);
    AUTO_FREE char *draft = xprintf("%s.%s", path, uuid);
    if ((mkdir(directory, 0700) == 0 || errno == EEXIST) &&
        (symlink(uuid, draft) == 0 || errno == EEXIST) && rename(draft, path) == 0)
        return 0;
    int result = fail(errno, "cannot write %s: %m", path);
    unlink(draft);
    return result;
}

void latest_drop(const char *stores, const char *key, const char *uuid)
{
    char hinted[UUID_SIZE];
    if (!key || !latest_get(stores, key, hinted) || strcmp(hinted, uuid) != 0)
        return;
    AUTO_FREE char *path = hint_path(stores, key);
    unlink(path);
}

static bool remove_others(const char *stores, const struct map *names)
{
    AUTO_FREE char *path = path_join(stores, LATEST_NAME);
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    bool removed = true;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (is_uuid(entry->d_name) && !map_get(names, hash_text(entry->d_name)))
            removed &= unlinkat(dirfd(directory), entry->d_name, 0) == 0;
    closedir(directory);
    return removed;
}

bool latest_replace(const char *stores, const struct hint *hints, size_t count)
{
    CLEANUP(map_clear) struct map names = MAP_OF(bool);
    for (size_t i = count; i-- > 0;) {
        AUTO_FREE char *path = hint_path(stores, hints[i].key);
        bool *done = map_put(&names, hash_text(path_name(path)));
        if (TAKE(*done, true))
            continue;
        AUTO_FREE char *target = read_link(AT_FDCWD, path);
        const bool holds = target && strcmp(target, hints[i].uuid) == 0;
        if (!holds && latest_set(stores, hints[i].key, hints[i].uuid) < 0)
            return false;
    }
    return remove_others(stores, &names);
}
