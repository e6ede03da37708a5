#include "store/latest.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"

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
    return xprintf("%s/latest/%s", stores, name);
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
