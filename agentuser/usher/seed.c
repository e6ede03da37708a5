#include "usher/seed.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "usher/protocol.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_parent(const char *home, const char *name)
{
    AUTO_CLOSE int directory = or_errno(open(home, O_PATH | O_DIRECTORY | O_CLOEXEC));
    TRY(directory);
    for (const char *slash; (slash = strchr(name, '/')); name = slash + 1) {
        AUTO_FREE char *part = xmemdup(name, (size_t)(slash - name));
        if (mkdirat(directory, part, 0700) < 0 && errno != EEXIST)
            return negative(-errno);
        AUTO_CLOSE int parent = TAKE_FD(directory);
        directory = path_open(parent, part, O_PATH | O_DIRECTORY);
        TRY(directory);
    }
    return TAKE_FD(directory);
}

static int write_new(int directory, const char *name, const struct buf *content)
{
    AUTO_CLOSE int fd =
        or_errno(openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    return fd < 0 ? fd : write_all(fd, content->data, content->size);
}

static int replace(int directory, const char *name, const struct buf *content, bool is_link)
{
    uint64_t suffix;
    TRY(or_errno(getrandom(&suffix, sizeof suffix, 0)));
    AUTO_FREE char *draft = xprintf(".agentuser-%016" PRIx64, suffix);
    int result = is_link && content->data ? or_errno(symlinkat(content->data, directory, draft))
                                          : write_new(directory, draft, content);
    if (result >= 0)
        result = or_errno(renameat(directory, draft, directory, name));
    if (result < 0)
        unlinkat(directory, draft, 0);
    return result;
}

static int plant(const char *home, const char *name, int sealed, bool is_link)
{
    AUTO_FREE char *rooted = xprintf("/%s", name);
    if (!*name || !path_is_clean(rooted))
        return -EINVAL;
    AUTO_BUF struct buf content = {0};
    TRY(sealed_file_read_unsealed(sealed, SETTING_BYTES, &content));
    AUTO_CLOSE int directory = open_parent(home, name);
    TRY(directory);
    return replace(directory, path_name(rooted), &content, is_link);
}

int seed_plant(const char *name, int sealed, bool is_link)
{
    const char *home = getenv("HOME");
    if (!home)
        return fail(ENOENT, "cannot write %s: the agent has no home", name);
    int result = plant(home, name, sealed, is_link);
    if (result == -EISDIR || result == -ENOTDIR || result == -ELOOP)
        return fail(result, "cannot write %s/%s: %m (remove what is in its way)", home, name);
    return result < 0 ? fail(result, "cannot write %s/%s: %m", home, name) : 0;
}
