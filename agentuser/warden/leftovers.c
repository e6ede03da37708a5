#include "warden/leftovers.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/reach.h"
#include "base/record.h"
#include "base/text.h"
#include "base/walk.h"
#include "format/helper.h"
#include "format/leftovers.h"
#include "format/reply.h"
#include "warden/access/ids.h"
#include "warden/access/monitor.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

struct search {
    const struct warden *warden;
    int home;
    bool dotted;          /* the names at the top that begin with a dot, or else the others */
    struct strings found; /* from the top of the home */
    size_t more;          /* past what is listed, or closed to their owner */
};

struct keeping {
    struct buf list;
    size_t count, lost;
    int64_t bytes;
    char *place;
    int directory;
};

static int64_t began;
static int mounted_home = -1;

static char *live_home(const struct warden *warden)
{
    return xprintf(LIVE_DIR "/%s/home", warden->who.account.name);
}

void leftovers_begin(const struct warden *warden)
{
    const struct plan *plan = warden->plan;
    began = time_of_files();
    if (plan->home || plan->detached || warden->basic)
        return;
    AUTO_FREE char *path = plan->home_at ? xstrdup(plan->home_at) : live_home(warden);
    AUTO_CLOSE int root = ASK_TO_OPEN("peek", warden->usher, .name = "root");
    mounted_home = root < 0 ? root : path_open(root, path + 1, O_PATH | O_DIRECTORY);
}

/* `path` begins with a slash, which stands for the home. */
static bool is_cache(const struct plan *plan, const char *path)
{
    for (size_t i = 0; i < plan->caches.count; i++) {
        const char *pattern = plan->caches.item[i];
        if (fnmatch(pattern, *pattern == '/' ? path : path_name(path), FNM_PATHNAME) == 0)
            return true;
    }
    return false;
}

/* A lasting home is there to hold programs' own dotted files. One counts only where the user has
 * the same directory, or at the top the same file. */
static bool shadows(const struct warden *warden, const char *path, bool is_directory)
{
    const char *users = warden->plan->home_at ? warden->plan->home_at : warden->who.owner.home;
    struct statx status;
    AUTO_FREE char *theirs = xprintf("%s%s", users, path);
    return path[1] != '.' || (!is_directory && strchr(path + 1, '/')) ||
           statx(AT_FDCWD, theirs, 0, 0, &status) == 0;
}

static int64_t nanoseconds(struct statx_timestamp time)
{
    return time.tv_sec < INT64_MAX / NANOSECONDS && time.tv_sec > 0
               ? time.tv_sec * NANOSECONDS + time.tv_nsec
               : 0;
}

static int visit(const struct walk_entry *entry, void *data)
{
    struct search *search = data;
    const struct plan *plan = search->warden->plan;
    struct statx status;
    if ((entry->path[1] == '.') != search->dotted || is_cache(plan, entry->path) ||
        statx(entry->dirfd, entry->name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
              &status) < 0 ||
        status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return 0;
    const bool is_directory = S_ISDIR(status.stx_mode);
    if (plan->home && !shadows(search->warden, entry->path, is_directory))
        return 0;
    if (is_directory)
        return WALK_ENTER;
    const bool is_new =
        nanoseconds(status.stx_mtime) >= began || nanoseconds(status.stx_btime) >= began;
    /* An empty file in a lasting home may be another context's mount point. */
    if (!S_ISREG(status.stx_mode) || status.stx_mtime.tv_nsec == SEED_NANOSECONDS ||
        (plan->home && (!is_new || !status.stx_size)))
        return 0;
    if (search->found.count < LEFTOVERS_FILES)
        strings_add(&search->found, entry->path + 1);
    else
        search->more++;
    return 0;
}

static int count_closed(const char *path, int error, void *data)
{
    struct search *search = data;
    (void)path;
    (void)error;
    search->more += !search->warden->plan->home;
    return 0;
}

static int find(void *data)
{
    const struct search *search = data;
    return walk_tree(search->home, "/",
                     &(struct walk){visit, reach_plainly, count_closed, .data = data});
}

static int open_to_read(void *data)
{
    const struct file *file = data;
    return path_open(file->fd, file->path, O_RDONLY | O_NONBLOCK);
}

/* A resumed context's earlier copies stay. */
static int make_place(const struct warden *warden, struct keeping *it)
{
    for (unsigned number = 1; !it->place; number++) {
        AUTO_FREE char *name = number > 1 ? xprintf("home-%u", number) : xstrdup("home");
        if (mkdirat(warden->store, name, 0700) < 0 && errno == EEXIST)
            continue;
        it->place = path_join(warden->store_path, name);
        it->directory = path_open(warden->store, name, O_PATH | O_DIRECTORY);
    }
    return it->directory;
}

/* Only we make names below `directory`, and none is a symlink. */
static int create(int directory, const char *name, mode_t mode)
{
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *parent = xmemdup(name, (size_t)(slash - name));
        mkdirat(directory, parent, 0700);
    }
    return or_errno(openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
}

static int copy(const struct search *search, const char *name, struct keeping *it)
{
    struct node node;
    AUTO_CLOSE int from = as_agent(open_to_read, &(struct file){search->home, name, {0}});
    TRY(from);
    TRY(node_stat(from, "", &node));
    if (!S_ISREG(node.mode) || node.size > LEFTOVERS_BYTES - it->bytes ||
        it->count - it->lost >= LEFTOVERS_FILES)
        return -EFBIG;
    TRY(make_place(search->warden, it));
    AUTO_CLOSE int to = create(it->directory, name, 0600 | (node.mode & S_IXUSR));
    TRY(to);
    const int result = copy_content(from, to);
    if (result < 0)
        unlinkat(it->directory, name, 0);
    it->bytes += result < 0 ? 0 : node.size;
    return result;
}

/* What was asked for is seldom dotted, so the others have the first claim on the room. */
static void take_from(const struct warden *warden, int home, struct keeping *it)
{
    const bool lasts = warden->plan->home;
    for (int dotted = 0; home >= 0 && dotted <= 1; dotted++) {
        struct search search = {warden, home, .dotted = dotted};
        if ((lasts ? find(&search) : as_agent(find, &search)) < 0)
            search.more += !lasts;
        for (size_t i = 0; i < search.found.count; i++) {
            if (it->count < LEFTOVERS_NAMED)
                record_add(&it->list, "file", "s", search.found.item[i]);
            it->lost += !lasts && copy(&search, search.found.item[i], it) < 0;
            it->count++;
        }
        it->count += search.more;
        it->lost += lasts ? 0 : search.more;
        strings_free(&search.found);
    }
}

void leftovers_keep(const struct warden *warden)
{
    if (!began)
        return;
    const char *lasting = warden->plan->home;
    struct keeping it = {.directory = -1};
    unlinkat(warden->store, LEFTOVERS_NAME, 0);
    record_add(&it.list, LEFTOVERS_FORMAT, "i", 1);
    take_from(warden, mounted_home, &it);
    if (lasting || warden->plan->detached || warden->exposed) {
        AUTO_FREE char *path = lasting ? xstrdup(lasting) : live_home(warden);
        AUTO_CLOSE int home = path_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
        take_from(warden, home, &it);
    }
    record_add(&it.list, "total", "lls", (int64_t)it.count, (int64_t)it.lost,
               lasting ? lasting : it.place);
    AUTO_CLOSE int file = it.count ? create(warden->store, LEFTOVERS_NAME, 0600) : -1;
    if (it.count && (file < 0 || write_all(file, it.list.data, it.list.size) < 0))
        notify(warden->connection,
               "the agent left %zu files in its own home, of which %zu are lost", it.count,
               it.lost);
    buf_free(&it.list);
    free(it.place);
    close_at(&it.directory);
}
