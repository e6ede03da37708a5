#include "base/walk.h"

#include "base/buf.h"
#include "base/error.h"
#include "base/node.h"
#include "base/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_THREADS = 8,
    NAMES_BEFORE_THREADS = 256, /* a small tree is done before a thread has started */
    MOST_OPEN = 256,            /* past this, a directory is opened from the top, not its parent */
    CHUNK = 16384,
};

/* It stays open while it is being read, and while a child waits to be opened through it. */
struct open_directory {
    struct open_directory *next, *parent;
    atomic_uint users;
    int fd;
    char *path;
};

struct walker {
    const struct walk *walk;
    int top_fd;
    const char *top_path;
    atomic_uint open_count;
    atomic_size_t names;
    pthread_mutex_t lock; /* for all below */
    pthread_cond_t changed;
    struct open_directory *stack;
    unsigned busy;
    int error;
    char *message;
};

static void release(struct walker *walker, struct open_directory *directory)
{
    while (directory && --directory->users == 0) {
        struct open_directory *parent = directory->parent;
        walker->open_count -= directory->fd >= 0;
        close_at(&directory->fd);
        free(directory->path);
        free(directory);
        directory = parent;
    }
}

static void push(struct walker *walker, struct open_directory *directory)
{
    directory->users++;
    pthread_mutex_lock(&walker->lock);
    directory->next = walker->stack;
    walker->stack = directory;
    pthread_cond_signal(&walker->changed);
    pthread_mutex_unlock(&walker->lock);
}

static void push_new(struct walker *walker, struct open_directory *parent, const char *path)
{
    struct open_directory *directory = xcalloc(1, sizeof *directory);
    directory->fd = -1;
    directory->path = xstrdup(path);
    if (parent && walker->open_count < MOST_OPEN) {
        parent->users++;
        directory->parent = parent;
    }
    push(walker, directory);
}

static int open_directory(struct walker *walker, struct open_directory *directory)
{
    int (*open_at)(int, const char *, int) = walker->walk->open ? walker->walk->open : path_open;
    const char *below = directory->path + strlen(walker->top_path);
    if (directory->parent)
        directory->fd =
            open_at(directory->parent->fd, path_name(directory->path), O_RDONLY | O_DIRECTORY);
    else
        directory->fd = open_at(walker->top_fd, below + (*below == '/'), O_RDONLY | O_DIRECTORY);
    release(walker, TAKE_PTR(directory->parent));
    walker->open_count += directory->fd >= 0;
    return directory->fd;
}

static int unreadable(const struct walk *walk, const char *path, int error)
{
    if (error == -ENOENT || error == -ENOTDIR || error == -ELOOP)
        return 0;
    if (walk->unreadable)
        return walk->unreadable(path, error, walk->data);
    return fail(error, "cannot read the directory %s: %m", path);
}

/* Takes one chunk, so that threads can share a huge directory too. Returns 1 if the caller is to
 * take the next one itself: waiting on the stack, the directory would keep its descriptor. */
static int read_chunk(struct walker *walker, struct open_directory *directory)
{
    const struct walk *walk = walker->walk;
    _Alignas(struct dirent64) char chunk[CHUNK];
    int size = directory->fd >= 0 ? 0 : open_directory(walker, directory);
    if (size >= 0)
        size = or_errno(getdents64(directory->fd, chunk, sizeof chunk));
    if (size <= 0)
        return size ? unreadable(walk, directory->path, size) : 0;
    const bool crowded = walker->open_count >= MOST_OPEN;
    if (!crowded)
        push(walker, directory);

    AUTO_BUF struct buf path = {0};
    buf_text(&path, directory->path);
    if (path.size && path.data[path.size - 1] != '/')
        buf_text(&path, "/");
    const size_t stem = path.size;
    size_t count = 0;
    for (int at = 0; at < size; count++) {
        const struct dirent64 *name = (const void *)(chunk + at);
        at += name->d_reclen;
        if (strcmp(name->d_name, ".") == 0 || strcmp(name->d_name, "..") == 0)
            continue;
        if (walk->spares_frozen && name->d_type == DT_DIR &&
            node_is_frozen(directory->fd, name->d_name))
            continue;
        buf_cut(&path, stem);
        buf_text(&path, name->d_name);
        struct walk_entry entry = {directory->fd, name->d_name, path.data, name->d_type};
        int verdict = walk->visit(&entry, walk->data);
        TRY(verdict);
        if (verdict == WALK_ENTER)
            push_new(walker, directory, path.data);
    }
    walker->names += count;
    return crowded;
}

/* Does one piece of work; false when none is left or will come. */
static bool step(struct walker *walker)
{
    pthread_mutex_lock(&walker->lock);
    while (!walker->stack && walker->busy)
        pthread_cond_wait(&walker->changed, &walker->lock);
    struct open_directory *directory = walker->stack;
    bool stopped = walker->error;
    if (directory) {
        walker->stack = directory->next;
        walker->busy++;
    }
    pthread_mutex_unlock(&walker->lock);
    if (!directory)
        return false;

    int result = !stopped;
    while (result > 0)
        result = read_chunk(walker, directory);
    release(walker, directory);

    pthread_mutex_lock(&walker->lock);
    if (result < 0 && !walker->error) {
        walker->error = result;
        walker->message = xstrdup(failure());
    }
    if (--walker->busy == 0)
        pthread_cond_broadcast(&walker->changed);
    pthread_mutex_unlock(&walker->lock);
    return true;
}

static void *work(void *walker)
{
    while (step(walker))
        continue;
    return NULL;
}

int walk_tree(int top_fd, const char *top_path, const struct walk *walk)
{
    struct walker walker = {.walk = walk,
                            .top_fd = top_fd,
                            .top_path = top_path,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    push_new(&walker, NULL, top_path);
    bool more = true;
    while (more && (!walk->parallel || walker.names < NAMES_BEFORE_THREADS))
        more = step(&walker);

    pthread_t threads[MOST_THREADS];
    int started = 0;
    cpu_set_t cpus;
    if (more && sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        while (started + 1 < CPU_COUNT(&cpus) && started + 1 < MOST_THREADS &&
               pthread_create(&threads[started], NULL, work, &walker) == 0)
            started++;
    work(&walker);
    while (started > 0)
        pthread_join(threads[--started], NULL);

    AUTO_FREE char *message = walker.message;
    return walker.error ? fail(walker.error, "%s", message) : 0;
}

int walk_pass_over(const char *path, int error, void *data)
{
    (void)path;
    (void)error;
    (void)data;
    return 0;
}
