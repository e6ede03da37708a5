/* Whatever call the warden judges: its verdict is in range, a setuid or setgid mode never reaches
 * the kernel, no call that does changes a read zone or a hidden name, each journal line parses, and
 * no descriptor leaks.
 *
 * This process is the agent's thread too, and makes the calls that are let through: it owns the
 * tree, so only the judge protects it. A line is FORM FLAGS MODE START PATH START PATH, with a
 * place in filter/forms.c, two octal numbers, and the two names. */
#include "warden/trap/judge.h"
#include "base/acting.h"
#include "base/text.h"
#include "tree.h"
#include "warden/access/files.h"
#include "warden/access/ids.h"
#include "warden/access/monitor.h"
#include "warden/look/tracee.h"
#include "warden/record/changes.h"
#include "warden/record/log.h"
#include "warden/record/versions.h"
#include "xattr-tools/tag.h"

#include <linux/openat2.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

/* The first ones must never change. No symlink has "..", so none leaves the tree if it is moved. */
enum { GUARDED = 5 };
static const struct sample samples[] = {
    {"read", .mode = S_IFDIR | 0755},
    {"read/file", .mode = S_IFREG | 0666},
    {"read/dir", .mode = S_IFDIR | 0777},
    {"write/secret", .mode = S_IFREG | 0644},
    {"write/git/config", .mode = S_IFREG | 0644},
    {"write/file", .mode = S_IFREG | 0644},
    {"write/twin", S_IFREG | 0644, "/write/file"},
    {"write/dir/file", .mode = S_IFREG | 0644},
    {"write/link", S_IFLNK, "/read"},
    {"write/dangling", S_IFLNK, "link/new"},
    {"write/loop", S_IFLNK, "loop"},
    {"acl", .mode = S_IFDIR | 01755},
    {"acl/file", .mode = S_IFREG | 0644},
    {"ask/file", .mode = S_IFREG | 0644},
    {"out", .mode = S_IFDIR | 0755},
    {"out/link", S_IFLNK, "/write/secret"},
};
static const char *const parts[] = {"read", "write",  "acl",    "ask",  "out",      "file",
                                    "dir",  "new",    "twin",   "link", "dangling", "loop",
                                    "git",  "config", "secret", ".",    "",         ".."};
/* Descriptors of those that exist, and other ways to begin a path. */
static const char *const starts[] = {"write",     "write/file", "write/dir", "read",
                                     "read/file", "acl/file",   "cwd",       "root",
                                     "proc",      "bad",        "null"};
enum { OPENED = 6, FROM_CWD = OPENED, FROM_ROOT, FROM_PROC, FROM_BAD, FROM_NULL };
static const char *const xattrs[] = {"user.other", TAG_XATTR, MARK_XATTR, ""};

static struct warden warden = {.connection = -1, .broker = -1, .watched = true};
static char *top;
static int opened[OPENED], guarded[GUARDED], journal;

/* These stand in for other ids, and for root. */

uid_t act_as(uid_t uid)
{
    return uid;
}

void act_as_before(const uid_t *uid)
{
    (void)uid;
}

unsigned enter_umask(unsigned mask)
{
    return mask;
}

void leave_umask(const unsigned *mask)
{
    (void)mask;
}

int as_agent(int (*job)(void *data), void *data)
{
    return job(data);
}

bool enter_account(void)
{
    return false;
}

void leave_account(const bool *was)
{
    (void)was;
}

int monitor_ask(struct plea plea)
{
    if (plea.opened)
        *plea.opened = -1;
    if (strcmp(plea.key, "grant") == 0)
        buf_add(plea.answer, &(int){1}, sizeof(int));
    return strstr("grant lend note plain", plea.key) ? 0 : fail(EACCES, "%m");
}

int monitor_open(struct plea plea)
{
    struct stat status;
    if (strcmp(plea.key, "reopen") != 0)
        return strcmp(plea.key, "peek") == 0 ? -ENOENT : -EACCES;
    const int closed = plea.fds[0];
    CHECK(fstat(closed, &status) == 0 && chmod(FD_NAME(closed), S_IRUSR) == 0);
    const int fd = reopen(closed, O_RDONLY | O_NONBLOCK);
    CHECK(chmod(FD_NAME(closed), status.st_mode & ALLPERMS) == 0);
    return fd;
}

int monitor_audit(const char *event, const char *subject, const char *detail)
{
    CHECK(*event && path_is_clean(subject) && detail);
    return 0;
}

struct name {
    int fd;
    struct buf path;
    bool is_null, climbs;
};

static void name_free(struct name *name)
{
    buf_free(&name->path);
}

static struct name read_name(char **line)
{
    const size_t start = pick(next_word(line), starts, COUNT(starts));
    struct name name = {start < OPENED ? opened[start] : AT_FDCWD, .is_null = start == FROM_NULL};
    buf_text(&name.path, "");
    if (start == FROM_BAD || start == FROM_NULL)
        name.fd = start == FROM_BAD ? -1 : opened[1];
    if (start == FROM_ROOT)
        buf_printf(&name.path, "%s/", top);
    if (start == FROM_PROC)
        buf_printf(&name.path, "/proc/self/fd/%d/", opened[0]);
    for (char *rest = next_word(line); rest;) {
        const char *part = PICK(strsep(&rest, "/"), parts);
        /* One step up stays in our directory, and only we begin a path with a slash. */
        if ((!strcmp(part, "..") && TAKE(name.climbs, true)) || (!*part && !name.path.size && rest))
            part = ".";
        buf_printf(&name.path, "%s%s", part, rest ? "/" : "");
    }
    return name;
}

static void set_argument(struct trap *trap, unsigned position, uint64_t value)
{
    if (position)
        trap->call.data.args[position - 1] = value;
}

static void set_name(struct trap *trap, struct name_arguments at, const struct name *name)
{
    set_argument(trap, at.fd, (uint64_t)name->fd);
    set_argument(trap, at.path, name->is_null ? 0 : (uintptr_t)name->path.data);
}

static bool sets_special_mode(const struct call_form *form, unsigned flags, unsigned mode)
{
    const bool creates = !form->flags || (!(flags & O_PATH) &&
                                          (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE));
    return form->value && !form->makes_directory && mode & (S_ISUID | S_ISGID) &&
           (form->operation == OP_CHMOD || form->operation == OP_CREATE ||
            (form->operation == OP_OPEN && creates));
}

static void try_call(char *line)
{
    const size_t place = strtoul(next_word(&line), NULL, 10) % call_form_count;
    const struct call_form *form = &call_forms[place];
    const enum operation operation = form->operation;
    unsigned flags = (unsigned)strtoul(next_word(&line), NULL, 8);
    const unsigned mode = strtoul(next_word(&line), NULL, 8) & ALLPERMS; /* no device or FIFO */
    CLEANUP(name_free) struct name name = read_name(&line), second = read_name(&line);
    AUTO_FREE char *target = path_join(top, parts[mode % (COUNT(parts) - 1)]);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct trap trap = {.call = {.pid = (unsigned)getpid(), .data.nr = form->number},
                        .program = -1};
    if (operation == OP_RENAME)
        flags &= ~(unsigned)RENAME_WHITEOUT;
    const struct open_how how = {flags, flags & O_CREAT ? mode : 0, mode % RESOLVE_CACHED};
    if (operation == OP_CREATE && !form->value)
        set_argument(&trap, 1, (uintptr_t)target);
    if (form->flags_in_memory) {
        set_argument(&trap, 3, (uintptr_t)&how);
        set_argument(&trap, 4, sizeof how);
    }
    set_name(&trap, form->name, &name);
    set_name(&trap, form->second, &second);
    set_argument(&trap, form->flags, flags);
    set_argument(&trap, form->value,
                 operation == OP_XATTR ? (uintptr_t)xattrs[mode % COUNT(xattrs)] : mode);
    if (operation == OP_BIND) {
        memcpy(address.sun_path, name.path.data, strnlen(name.path.data, sizeof address.sun_path));
        set_argument(&trap, form->name.path, (uintptr_t)&address);
    }

    CLEANUP(opening_free) struct opening opening = OPENING_INIT;
    const int verdict = judge(&warden, &trap, NULL, &opening);
    CHECK(verdict > -4096 && verdict != JUDGE_WAITS); /* With no broker, none waits. */
    CHECK(verdict != JUDGE_CONTINUE ||
          !(form->flags_in_memory || sets_special_mode(form, flags, mode)));
    CHECK(verdict != JUDGE_OPENS || !(opening.mode & (S_ISUID | S_ISGID)));
    if (verdict == JUDGE_CONTINUE && operation < OP_EXEC && operation != OP_BIND && !name.climbs &&
        !second.climbs) {
        const __u64 *with = trap.call.data.args;
        const long result = syscall(form->number, with[0], with[1], with[2], with[3], with[4]);
        if (operation == OP_OPEN && result >= 0)
            close((int)result);
    }
    changes_returned(getpid());
}

static void describe_guarded(struct buf *out)
{
    for (size_t i = 0; i < GUARDED; i++) {
        struct node node;
        CHECK(node_stat(guarded[i], "", &node) == 0);
        const int64_t state[] = {node.mode, node.links, node.size, node.mtime,
                                 flistxattr(guarded[i], NULL, 0)};
        buf_add(out, state, sizeof state);
    }
}

static void check_journal(void)
{
    AUTO_BUF struct buf text = {0};
    CHECK(read_all(journal, SIZE_MAX / 2, &text) == 0);
    struct record_reader reader = record_reader(&text, true);
    struct record record;
    struct entry entry;
    for (int got; (got = record_next(&reader, &record)) != 0;)
        CHECK(got > 0 && journal_parse(&record, &entry) == 0);
    CHECK(ftruncate(journal, 0) == 0 && lseek(journal, 0, SEEK_SET) == 0);
}

static void prepare(void)
{
    static const struct plan plan = {.saved_limit = 1 << 16};
    warden.plan = &plan;
    warden.who = (struct identity){.account = {.context = CONTEXT, .uid = ACCOUNT},
                                   .owner = {getuid(), getgid(), .home = "/nowhere"}};
    warden.mark = "mark";
    warden.store_path = "store";
    CHECK(remove_tree(AT_FDCWD, "store") == 0 && mkdir("store", 0700) == 0);
    CHECK(log_open(&warden) == 0 && proc_fd() >= 0);
    journal = open("store/" JOURNAL_NAME, O_RDWR | O_TRUNC | O_CLOEXEC);
    files_set_owners(&warden.who);
    tracker_start(&warden);
    changes_start(&warden);
}

static void start(void)
{
    const struct timespec long_ago[2] = {{1, 0}, {1, 0}};
    top = plant(samples, COUNT(samples));
    CHECK(chdir(top) == 0);
    add_zone(&warden.zones, ZONE_READ, top, "read");
    add_zone(&warden.zones, ZONE_WRITE, top, "write")->method = METHOD_VIEW;
    add_zone(&warden.zones, ZONE_HIDE, top, "write/secret");
    add_zone(&warden.zones, ZONE_READ, top, "write/git/config")->flags = ZONE_GUARDED;
    add_zone(&warden.zones, ZONE_WRITE, top, "acl");
    add_zone(&warden.zones, ZONE_ASK, top, "ask");
    for (size_t i = 0; i < OPENED; i++)
        CHECK((opened[i] = open(starts[i], O_RDONLY | O_CLOEXEC)) >= 0);
    for (size_t i = 0; i < GUARDED; i++) {
        guarded[i] = open(samples[i].name, O_RDONLY | O_CLOEXEC);
        CHECK(futimens(guarded[i], long_ago) == 0);
    }
}

static void stop(void)
{
    CHECK(!changes_settle_all() && log_flush() == 0);
    check_journal();
    locate_forget();
    names_forget();
    versions_recount();
    tracker_new_epoch();
    zones_close(&warden.zones);
    for (size_t i = 0; i < OPENED; i++)
        close_at(&opened[i]);
    for (size_t i = 0; i < GUARDED; i++)
        close_at(&guarded[i]);
    free_at(&top);
    CHECK(remove_tree(warden.store, SAVED_NAME) == 0);
}

/* Handles of the latest thread are kept, so have both open at each count. */
static size_t count_at_rest(void)
{
    const int64_t now = time_of_files();
    while (time_of_files() == now)
        usleep(500);
    names_let_go();
    tracee_forget();
    return count_descriptors();
}

static void fuzz(struct buf *input)
{
    AUTO_LINES struct strings lines = lines_of(input);
    AUTO_BUF struct buf before = {0}, after = {0};
    AUTO_CLOSE int home = open(".", O_PATH | O_CLOEXEC);
    if (!warden.plan)
        prepare();
    const size_t descriptors = count_at_rest();
    start();
    describe_guarded(&before);
    for (size_t i = 0; i < lines.count; i++)
        try_call(lines.item[i]);
    describe_guarded(&after);
    CHECK(fchdir(home) == 0);
    CHECK(same_bytes(&before, &after));
    stop();
    CHECK(count_at_rest() == descriptors);
}
