#include "format/points.h"

#include "base/error.h"
#include "base/file.h"
#include "base/node.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/record.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define POINTS_FORMAT "agentuser-points"
enum { LIST_BYTES = 16 << 20, LIST_LOCK = 0 };

int points_open(const char *store)
{
    AUTO_FREE char *stores = path_parent(store);
    AUTO_FREE char *path = path_join(stores, ".mount-points");
    return or_errno(open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
}

/* By FNV-1a, which every process works out alike. A collision only keeps a name for longer. */
static struct flock range_of(const char *path, size_t length, short type)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)path[i]) * UINT64_C(0x100000001b3);
    return (struct flock){.l_type = type, .l_start = (off_t)(hash >> 2) + 1, .l_len = 1};
}

int points_hold(int points, const char *home, const char *name)
{
    AUTO_FREE char *path = path_join(home, name);
    for (const char *end = path + strlen(home); *end;) {
        end = strchrnul(end + 1, '/');
        struct flock range = range_of(path, (size_t)(end - path), F_RDLCK);
        TRY(or_errno(fcntl(points, F_OFD_SETLK, &range)));
    }
    return 0;
}

bool points_are_held(int points, const char *path)
{
    struct flock range = range_of(path, strlen(path), F_WRLCK);
    return fcntl(points, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

int points_lock(int points, bool locked)
{
    struct flock range = {.l_type = locked ? F_WRLCK : F_UNLCK, .l_start = LIST_LOCK, .l_len = 1};
    return or_errno(TEMP_FAILURE_RETRY(fcntl(points, F_OFD_SETLKW, &range)));
}

int points_note(int points, const char *path)
{
    AUTO_BUF struct buf text = {0};
    if (lseek(points, 0, SEEK_END) == 0)
        record_add(&text, POINTS_FORMAT, "i", 1);
    record_add(&text, "point", "s", path);
    return write_all(points, text.data, text.size);
}

/* An agent has been there, so no symlink is followed. */
static void remove_if_empty(const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int directory = reach(AT_FDCWD, parent, O_PATH);
    struct node node;
    if (directory < 0 || node_stat(directory, path_name(path), &node) < 0)
        return;
    if (S_ISDIR(node.mode) || (S_ISREG(node.mode) && node.size == 0))
        unlinkat(directory, path_name(path), S_ISDIR(node.mode) ? AT_REMOVEDIR : 0);
}

static void sweep(int points)
{
    AUTO_BUF struct buf text = {0};
    CLEANUP(strings_free) struct strings listed = {0};
    if (lseek(points, 0, SEEK_SET) < 0 || read_all(points, LIST_BYTES, &text) < 0 || !text.size)
        return;
    struct record_reader reader = record_reader(&text, false);
    struct record record;
    const char *path;
    for (int got; (got = record_next(&reader, &record)) != 0;)
        if (got > 0 && record_is(&record, "point") && record_get(&record, 0, "s", &path) == 0 &&
            path_is_clean(path))
            strings_add(&listed, path);
    /* A directory was made before what it holds. */
    for (size_t i = listed.count; i-- > 0;) {
        if (points_are_held(points, listed.item[i]))
            continue;
        remove_if_empty(listed.item[i]);
        *listed.item[i] = '\0';
    }
    if (ftruncate(points, 0) < 0)
        return;
    for (size_t i = 0; i < listed.count; i++)
        if (*listed.item[i])
            points_note(points, listed.item[i]);
}

void points_sweep(int points)
{
    if (points_lock(points, true) < 0)
        return;
    sweep(points);
    points_lock(points, false);
}
