/* A real tree and store for the history's tests, and an agent whose every act is journaled as
 * format/journal.h says. Paths are relative to the tree, which is the current directory. */
#pragma once

#include "scratch.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "history/apply.h"
#include "history/choose.h"
#include "history/scan.h"
#include "xattr-tools/tag.h"

#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/xattr.h>

#define OK(call) assert_true((call) >= 0)

static struct {
    struct scratch scratch;
    char *tree, *state;
    struct context context;
    int journal, saved;
    struct map seen, left, fresh; /* in this epoch: paths; their states; inodes saved or made */
    int64_t blob, clock_offset, stamp;
    struct buf text;
} stage;

/* The tests revert thousands of times. tests/system/syncing.bats sees the real calls. */
int syncfs(__attribute__((unused)) int fd) /* NOLINT(misc-definitions-in-headers) */
{
    return 0;
}

/* Root would pass through every mode that is under test. */
static inline int leave_root(__attribute__((unused)) void **state)
{
    const int nobody = 65534;
    umask(022);
    if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setgid(nobody) < 0 || setuid(nobody) < 0))
        return -1;
    return prctl(PR_SET_DUMPABLE, 1);
}

static inline void append(struct entry entry)
{
    AUTO_BUF struct buf line = {0};
    entry.time = time_now() + stage.clock_offset;
    journal_add(&line, &entry);
    OK(write_all(stage.journal, line.data, line.size));
}

static inline void mark(enum mark_kind kind)
{
    append((struct entry){.kind = ENTRY_MARK, .flags = kind, .path = ""});
    map_clear(&stage.seen);
    map_clear(&stage.fresh);
}

/* With `far`, the store is on another file system. */
static inline void stage_open(bool far)
{
    memset(&stage, 0, sizeof stage);
    stage.scratch = scratch_make();
    stage.seen = stage.fresh = MAP_OF(bool);
    stage.left = MAP_OF(struct node);
    stage.tree = path_join(stage.scratch.path, "tree");
    stage.state = xprintf("%s/state.XXXXXX", far ? "/dev/shm" : stage.scratch.path);
    assert_non_null(mkdtemp(stage.state));
    OK(setenv("XDG_STATE_HOME", stage.state, 1));
    OK(mkdir(stage.tree, 0755));
    OK(chdir(stage.tree));
    OK(context_create(&stage.context));
    AUTO_CLOSE int store = open(stage.context.store, O_PATH);
    OK(mkdirat(store, SAVED_NAME, 0700));
    OK(stage.saved = openat(store, SAVED_NAME, O_PATH));
    OK(stage.journal = journal_open(store));
    mark(MARK_START);
}

static inline void stage_close(void)
{
    OK(chdir("/"));
    close(stage.journal);
    close(stage.saved);
    OK(remove_tree(AT_FDCWD, stage.state));
    scratch_remove(&stage.scratch);
    context_free(&stage.context);
    map_clear(&stage.seen);
    map_clear(&stage.left);
    map_clear(&stage.fresh);
    buf_free(&stage.text);
    free(stage.tree);
    free(stage.state);
}

/* Each write gets a time of its own, which the kernel's coarse clock would not give it. */
static inline void put(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    OK(write_all(fd, text, strlen(text)));
    const struct timespec time = {.tv_sec = 1000000 + ++stage.stamp, .tv_nsec = 7};
    OK(futimens(fd, (struct timespec[]){time, time}));
}

/* The result holds until the next call of this, `changes` or `revert`. */
static inline const char *text_of(const char *path)
{
    buf_cut(&stage.text, 0);
    OK(read_file(AT_FDCWD, path, 1 << 20, &stage.text));
    return stage.text.data;
}

static inline struct node node_of(const char *path)
{
    struct node node = {0};
    (void)node_stat(AT_FDCWD, path, &node);
    return node;
}

static inline uint64_t identity(const struct node *node)
{
    return hash_bytes((uint64_t)node->birth, &node->inode, sizeof node->inode);
}

static inline void note(enum entry_kind kind, unsigned flags, const char *path, int64_t blob)
{
    AUTO_FREE char *full = path_join(stage.tree, path);
    CLEANUP(cursor_free) struct cursor cursor = {0};
    struct entry entry = {.kind = kind, .flags = flags, .path = full, .blob = blob};
    OK(cursor_look(&cursor, full, true, NULL, &entry.node));
    append(entry);
    if (!(flags & ENTRY_PARENT))
        *(struct node *)map_put(&stage.left, hash_text(path)) = entry.node;
}

static inline void before(const char *path)
{
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *parent = xmemdup(path, slash ? (size_t)(slash - path) : 0);
    note(ENTRY_BEFORE, ENTRY_PARENT, parent, 0);
    struct node now = node_of(path), *left = map_put(&stage.left, hash_text(path));
    bool *seen = map_put(&stage.seen, hash_text(path));
    if (!*seen || !same_inode(left, &now) || !same_stamp(left, &now))
        note(ENTRY_BEFORE, 0, path, 0);
    *seen = true;
}

static inline void after(const char *path)
{
    note(ENTRY_AFTER, 0, path, 0);
}

static inline void save(const char *path, bool loses_name)
{
    struct node node = node_of(path);
    bool *fresh = map_put(&stage.fresh, identity(&node));
    if (!S_ISREG(node.mode) || TAKE(*fresh, true))
        return;
    AUTO_FREE char *name = xprintf("%" PRId64, ++stage.blob);
    AUTO_FREE char *link_name = xprintf("%s" LINK_SUFFIX, name);
    note(ENTRY_SAVED, 0, path, stage.blob);
    if (!loses_name || node.links > 1 || linkat(AT_FDCWD, path, stage.saved, name, 0) < 0)
        OK(copy_to_new((struct dir_entry){AT_FDCWD, path}, (struct dir_entry){stage.saved, name}));
    if (loses_name && node.links > 1 && linkat(AT_FDCWD, path, stage.saved, link_name, 0) < 0)
        assert_int_equal(errno, EXDEV);
}

static inline void agent_put(const char *path, const char *text)
{
    bool is_new = !node_of(path).mode;
    before(path);
    save(path, false);
    put(path, text);
    struct node node = node_of(path);
    *(bool *)map_put(&stage.fresh, identity(&node)) = true;
    if (is_new)
        (void)setxattr(path, TAG_XATTR, stage.context.uuid, UUID_SIZE - 1, 0);
    after(path);
}

/* For an act that needs nothing saved. It may fail. */
#define AGENT(path, call) (before(path), (void)!(call), after(path))

static inline void agent_remove(const char *path)
{
    before(path);
    save(path, true);
    OK(remove(path));
    after(path);
}

static inline int list_name(const struct walk_entry *entry, void *data)
{
    strings_add(data, entry->path + strlen(stage.tree) + 1);
    return entry->type == DT_DIR ? WALK_ENTER : 0;
}

static inline int compare_paths(const void *a, const void *b)
{
    return path_compare(*(char *const *)a, *(char *const *)b);
}

static inline struct strings all_names(void)
{
    struct strings names = {0};
    AUTO_CLOSE int top = open(".", O_RDONLY);
    OK(walk_tree(top, stage.tree, &(struct walk){.visit = list_name, .data = &names}));
    if (names.item)
        qsort(names.item, names.count, sizeof *names.item, compare_paths);
    return names;
}

static inline void agent_move(const char *from, const char *to)
{
    CLEANUP(strings_free) struct strings names = all_names(), both = {0};
    for (size_t i = 0; i < names.count; i++) {
        const char *rest = names.item[i] + strlen(from);
        if (strncmp(names.item[i], from, strlen(from)) != 0 || (*rest && *rest != '/'))
            continue;
        AUTO_FREE char *moved = xprintf("%s%s", to, rest);
        strings_add(&both, names.item[i]);
        strings_add(&both, moved);
    }
    for (size_t i = 0; i < both.count; i++)
        before(both.item[i]);
    save(to, true);
    OK(rename(from, to));
    for (size_t i = 0; i < both.count; i++)
        after(both.item[i]);
}

/* All that a revert promises to bring back, as text to be freed. */
static inline char *snapshot(void)
{
    CLEANUP(strings_free) struct strings names = all_names();
    CLEANUP(map_clear) struct map first_name = MAP_OF(size_t);
    AUTO_BUF struct buf extra = {0};
    struct buf out = {0};
    strings_add(&names, ".");
    for (size_t i = 0; i < names.count; i++) {
        struct node node = node_of(names.item[i]);
        AUTO_CLOSE int fd = open(names.item[i], O_PATH | O_NOFOLLOW);
        OK(node_read_extra(fd, &node, &extra));
        size_t *first = map_put(&first_name, identity(&node));
        *first = *first ? *first : i + 1;
        record_add(&out, "", "sulsbs", names.item[i], node.mode, node.mtime, names.item[*first - 1],
                   node.extra, node.extra_size, S_ISREG(node.mode) ? text_of(names.item[i]) : "");
    }
    return out.data;
}

static inline void assert_tree_is(const char *expected)
{
    AUTO_FREE char *now = snapshot();
    size_t line = 0;
    for (size_t i = 0; now[i] && now[i] == expected[i]; i++)
        line = now[i] == '\n' ? i + 1 : line;
    assert_string_equal(now + line, expected + line); /* from the first line that differs */
}

static inline void describe(const struct change *change)
{
    const char *path = path_below(stage.tree, change->track->path);
    buf_printf(&stage.text, "%s%c ", stage.text.size ? ", " : "", " CMDR"[change->kind]);
    if (change->kind == CHANGE_RENAMED)
        buf_printf(&stage.text, "%s>", path_below(stage.tree, change->from->track->path));
    buf_printf(&stage.text, "%s%s%s", path, change->changed_since ? " since" : "",
               change->unsaved ? " unsaved" : "");
}

/* As in "C new, M edited since, R old>new, D gone unsaved". */
static inline const char *changes(void)
{
    AUTO_HISTORY struct history history = {0};
    AUTO_REVIEW struct review review = {0};
    OK(history_load(&stage.context, (struct scope){0}, &history));
    OK(review_make(&history, (struct review_options){0}, &review));
    buf_cut(&stage.text, 0);
    for (size_t i = 0; i < review.count; i++)
        if (change_is_listed(&review.changes[i]))
            describe(&review.changes[i]);
    return stage.text.data;
}

struct how {
    bool force, redo;
    int64_t since;
    const char *path;
};

/* Gives what was left, as in "name: changed". */
static inline const char *revert_as(struct how how)
{
    static const char *const words[] = {"",     "changed", "unsaved", "not empty", "homeless",
                                        "tied", "failed",  "exempt",  "damaged"};
    AUTO_HISTORY struct history history = {0};
    AUTO_REVIEW struct review review = {0};
    CLEANUP(strings_free) struct strings paths = {0};
    AUTO_FREE char *path = path_join(stage.tree, how.path ? how.path : "");
    struct marks marks;
    OK(scan_marks(stage.context.store, &marks));
    assert_true(!how.redo || marks.redo);
    OK(history_load(&stage.context,
                    (struct scope){how.redo ? marks.redo : how.since, .redo = how.redo}, &history));
    OK(review_make(&history, (struct review_options){.force = how.force}, &review));
    strings_add(&paths, path);
    choose_paths(&review, &paths);
    choose_revertible(&review);
    OK(history_apply(&review, &(struct applying){0}));
    buf_cut(&stage.text, 0);
    for (size_t i = 0; i < review.count; i++)
        if (review.changes[i].problem)
            buf_printf(&stage.text, "%s%s: %s", stage.text.size ? ", " : "",
                       path_below(stage.tree, review.changes[i].track->path),
                       words[review.changes[i].problem]);
    return stage.text.data;
}
#define REVERT(left, ...) assert_string_equal(revert_as((struct how){__VA_ARGS__}), left)
#define REDO(left) REVERT(left, .redo = true)
