#include "repository/vouch.h"

#include "base/error.h"
#include "base/path.h"
#include "guard/waiting.h"
#include "history/scan.h"
#include "repository/mirror.h"
#include "survey/git.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>

enum { PAUSE_MILLISECONDS = 250 };

struct inquiry {
    const struct context *context;
    struct user_dirs user;
    struct history history;
    struct review review;
    int64_t began;
    struct repository repository; /* the latest that was asked */
    bool is_open;
};

static void inquiry_free(struct inquiry *it)
{
    repository_free(&it->repository);
    review_free(&it->review);
    history_free(&it->history);
    user_dirs_free(&it->user);
}

static void take_first_mark(const struct entry *mark, int64_t offset, void *began)
{
    (void)offset;
    if (mark->kind == ENTRY_MARK && !*(int64_t *)began)
        *(int64_t *)began = mark->time;
}

static int load_history(struct inquiry *it)
{
    const struct scan scan = {take_first_mark, .data = &it->began, .marks_only = true};
    TRY(scan_journal(it->context->store, &scan));
    TRY(history_load(it->context, (struct scope){0}, &it->history));
    return review_make(&it->history, (struct review_options){.lent = true}, &it->review);
}

/* Leaves only the refs that were there when the context began. One that the user has written since
 * may lead to a commit of the agent's. */
static int go_back(struct inquiry *it)
{
    struct repository *repository = &it->repository;
    const char *top = COMMON_DIR(repository);
    for (struct change *change = NULL; (change = review_next_below(&it->review, top, change));) {
        const char *name = path_below(top, change->track->path);
        const struct version *first = track_first(change->track);
        if (gitdir_role(name) == GIT_REFS && first && S_ISREG(first->node.mode))
            mirror_file(repository, name);
    }
    for (size_t i = 0; i < repository->stored_count; i++) {
        struct stored *file = &repository->stored[i];
        const struct version *first = file->change ? track_first(file->change->track) : NULL;
        const bool is_old = first ? first->node.mtime < it->began : file->node.changed < it->began;
        if (!is_old || file->is_index || mirror_show(repository, file, first) < 0)
            TRY(mirror_show(repository, file, &no_file));
    }
    const struct stored *head = mirror_find(repository, "", "HEAD");
    if (head && (!head->shown || head->shown->node.mode))
        return 0;
    AUTO_BUF struct buf unborn = {0};
    buf_text(&unborn, SYMBOLIC "refs/heads/none\n");
    return mirror_put(repository, "HEAD", &unborn);
}

static bool open_repository(struct inquiry *it, const char *common_dir)
{
    struct repository *repository = &it->repository;
    if (repository->checkout_count && strcmp(COMMON_DIR(repository), common_dir) == 0)
        return it->is_open;
    repository_free(repository);
    *repository = (struct repository){.review = &it->review};
    *PUSH(repository->checkouts, repository->checkout_count) =
        (struct checkout){xstrdup(common_dir), .name = ""};
    return it->is_open = (it->began || load_history(it) == 0) && it->review.history &&
                         mirror_open(repository) == 0 && go_back(it) == 0;
}

static bool history_has(struct git *git, const char *name, const struct snapshot *file)
{
    AUTO_BUF struct buf object = {0}, found = {0};
    if (GIT(git, ((struct git_call){.input = &file->bytes, .output = &object}), "hash-object",
            "--stdin") < 0)
        return false;
    buf_cut(&object, strcspn(object.data, "\n"));
    AUTO_FREE char *option = xprintf("--find-object=%s", object.data);
    AUTO_FREE char *path = xprintf(":(literal)%s", name);
    if (GIT(git, (struct git_call){0}, "cat-file", "-e", object.data) < 0 ||
        GIT(git, (struct git_call){.output = &found}, "log", "--all", "--full-history", "-m", "-1",
            "--raw", "--no-abbrev", "--no-renames", "--format=", option, "--", path) < 0)
        return false;
    /* A line is ":OLD_MODE NEW_MODE OLD NEW STATUS". */
    const char *mode = file->mode & S_IXUSR ? "100755" : "100644";
    char *rest = strchr(found.data, ':');
    const char *field[4] = {0};
    rest += rest != NULL;
    for (size_t i = 0; i < COUNT(field); i++)
        field[i] = strsep(&rest, " ");
    return field[3] && ((!strcmp(field[0], mode) && !strcmp(field[2], object.data)) ||
                        (!strcmp(field[1], mode) && !strcmp(field[3], object.data)));
}

/* A deletion is harmless if git has the file, and tracks it no more. A symlink never is: what it
 * leads to was not guarded. */
static bool is_from_history(struct inquiry *it, const struct waiting_file *file)
{
    const struct snapshot *version = file->mine.mode ? &file->mine : &file->base;
    AUTO_FREE char *directory = path_parent(file->path);
    AUTO_GIT_DIRS struct git_dirs dirs = {0};
    if (file->dropped || !S_ISREG(version->mode) || strstr(file->path, "/.git/") ||
        !git_find(&it->user, directory, &dirs) || !dirs.common_dir ||
        (!file->mine.mode && git_tracks(&it->user, &dirs, file->path)))
        return false;
    return open_repository(it, dirs.common_dir) &&
           history_has(&it->repository.git, path_below(dirs.top, file->path), version);
}

bool vouch(const struct context *context)
{
    AUTO_WAITING struct waiting list = {0}, vouched = {0};
    CLEANUP(inquiry_free) struct inquiry it = {.context = context};
    if (waiting_load(context->store, WAITING_NAME, &list) < 0 || !list.count ||
        user_dirs_find(&it.user) < 0)
        return false;
    for (size_t i = 0; i < list.count; i++)
        if (is_from_history(&it, &list.item[i]))
            waiting_add(&vouched, &list.item[i]);
    return waiting_save(context->store, VOUCHED_NAME, &vouched) == 0 && vouched.count;
}

struct voucher {
    struct context context; /* only its store and its UUID */
    pthread_t thread;
    int stop;
};

/* It waits until the list has come to rest, and so until git has written its index. */
static void *follow(void *data)
{
    const struct voucher *voucher = data;
    AUTO_FREE char *path = path_join(voucher->context.store, WAITING_NAME);
    int64_t seen = 0, asked = 0;
    while (poll(&(struct pollfd){voucher->stop, POLLIN, 0}, 1, PAUSE_MILLISECONDS) == 0) {
        struct node list;
        if (node_stat(AT_FDCWD, path, &list) == 0 && list.mode &&
            TAKE(seen, list.mtime) == list.mtime && TAKE(asked, seen) != seen)
            vouch(&voucher->context);
    }
    return NULL;
}

static void voucher_free(struct voucher *voucher)
{
    close_at(&voucher->stop);
    context_free(&voucher->context);
    free(voucher);
}

struct voucher *vouch_follow(const struct context *context)
{
    struct voucher *voucher = xcalloc(1, sizeof *voucher);
    memcpy(voucher->context.uuid, context->uuid, UUID_SIZE);
    voucher->context.store = xstrdup(context->store);
    voucher->stop = eventfd(0, EFD_CLOEXEC);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started =
        voucher->stop >= 0 && pthread_create(&voucher->thread, NULL, follow, voucher) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        return voucher;
    voucher_free(voucher);
    return NULL;
}

void vouch_stop(struct voucher **voucher)
{
    struct voucher *it = TAKE_PTR(*voucher);
    if (!it)
        return;
    eventfd_write(it->stop, 1);
    pthread_join(it->thread, NULL);
    voucher_free(it);
}
