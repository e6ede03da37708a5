/* Whatever a warden asks of root: each request gets exactly one answer, a file outside the zones
 * keeps its owner, mode and ACL, no xattr but ours is set, the ledger reads back undamaged, the
 * last sweep leaves each file as it was found, nothing changes after it, and no descriptor leaks.
 *
 * A line is KEY NUMBER NAME TEXT FILE...; the files become its descriptors or its list. One that
 * begins with '!' is sent as it is, and `die` ends the agent. The user is whoever runs this, so
 * only root gets as far as a loan. */
#include "root/monitor.h"
#include "base/acting.h"
#include "root/account/processes.h"
#include "root/grant/closed.h"
#include "root/grant/grants.h"
#include "root/grant/sweep.h"
#include "root/mount/mounts.h"
#include "root/mount/programs.h"
#include "root/mount/tree.h"
#include "root/mount/zones.h"
#include "root/self/audit.h"
#include "root/self/state.h"
#include "tree.h"
#include "xattr-tools/tag.h"

#include <sys/socket.h>

/* The first ones stay outside the zones. */
enum { OUTSIDE = 2 };
static const struct sample samples[] = {
    {"out", .mode = S_IFDIR | 0755},
    {"out/file", .mode = S_IFREG | 0640},
    {"write", .mode = S_IFDIR | 0755},
    {"write/file", .mode = S_IFREG | 0600},
    {"write/setuid", .mode = S_IFREG | 04755},
    {"write/twin", .mode = S_IFREG | 0644},
    {"write/twin2", S_IFREG | 0644, "/write/twin"},
    {"write/dir", .mode = S_IFDIR | 0700},
    {"write/dir/file", .mode = S_IFREG | 0444},
    {"write/link", S_IFLNK, "/out"},
    {"write/secret", .mode = S_IFREG | 0644},
    {"read", .mode = S_IFDIR | 0750},
    {"read/file", .mode = S_IFREG | 0666},
    {"private", .mode = S_IFDIR | 01777},
    {"private/file", .mode = S_IFREG | 0644},
    {"spare", .mode = S_IFDIR | 0755},
};
static const char *const detours[] = {"write/link/file", "write/../out/file", "write//file",
                                      "write/", "write/none"};
static const char *const keys[] = {
    "zones",     "ledger", "moved",  "plain",    "lease",   "processes", "peek",    "step",
    "reopen",    "xattrs", "label",  "note",     "grant",   "lend",      "return",  "wake",
    "hand-back", "rezone", "attach", "replaced", "expose",  "cover",     "uncover", "audit",
    "ready",     "end",    "die",    "bell",     "written", "hold"};
static const char *const names[] = {TAG_XATTR,  MARK_XATTR, "user.other", ACL_XATTR, "file", "..",
                                    "dir/file", "refuse",   "start",      "name",    "own",  "lent",
                                    "hide",     "read",     "protect",    "write"};

static char *top;
static int files[COUNT(samples)];

/* These stand in for all that would reach beyond the tree. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

uid_t act_as(uid_t uid)
{
    return uid;
}

void act_as_before(const uid_t *uid)
{
}

static bool locked;

int state_lock(enum state_lock lock)
{
    CHECK(!TAKE(locked, true));
    return (int)lock;
}

void state_unlock(const int *lock)
{
    CHECK(TAKE(locked, false));
}

int audit(const struct account *account, const char *event, const char *subject, const char *detail,
          ...)
{
    return 0;
}

int audit_limited(const struct account *account, const char *event, const char *subject,
                  const char *detail)
{
    CHECK(strcmp(event, "start") != 0 && strcmp(event, "end") != 0 && strcmp(event, "zone") != 0);
    return 0;
}

int processes_list(uid_t uid, struct buf *list)
{
    return 0;
}

int processes_peek(uid_t uid, int64_t thread, const char *name)
{
    return -EPERM;
}

int program_cover(const struct keeper *keeper, int target, int source, int64_t changed)
{
    return fail(EPERM, "%m");
}

void program_uncover(const struct keeper *keeper, int64_t mount_id)
{
}

int mounts_renew(struct keeper *keeper)
{
    return 0;
}

int tree_update(const struct keeper *keeper)
{
    return 0;
}

int tree_hold(struct keeper *keeper, const char *name, const char *path)
{
    return -EPERM;
}

int tree_set_writable(const struct keeper *keeper, const struct open_zone *zone, bool writable)
{
    return 0;
}

int zones_hide_closed(struct keeper *keeper)
{
    return 0;
}

int zones_open(const struct keeper *keeper, const struct plan *plan, struct zones *zones)
{
    for (const struct zone *it = plan->zones; it < plan->zones + plan->zone_count; it++)
        add_zone(zones, it->kind, top, path_below(top, it->path));
    return 0;
}

/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */

/* Gives a place in `samples`, or one in `detours` after those. */
static size_t pick_file(const char *word)
{
    const char *choices[COUNT(samples) + COUNT(detours)];
    for (size_t i = 0; i < COUNT(choices); i++)
        choices[i] = i < COUNT(samples) ? samples[i].name : detours[i - COUNT(samples)];
    return pick(word, choices, COUNT(choices));
}

static int make_list(const char *key, const char *name, unsigned bits, char *rest)
{
    AUTO_BUF struct buf list = {0};
    AUTO_PLAN struct plan plan = {.context = CONTEXT, .store = xstrdup("/store")};
    const int kind = zone_kind_parse(name);
    while (rest) {
        const size_t at = pick_file(next_word(&rest));
        const bool exists = at < COUNT(samples);
        AUTO_FREE char *path =
            path_join(top, exists ? samples[at].name : detours[at - COUNT(samples)]);
        struct node node;
        node_stat(AT_FDCWD, path, &node);
        record_add(&list, name, "sluii", path, node.inode + (bits >> 5 & 1), bits & MAY_ALL,
                   bits >> 3 & 1, !(bits >> 4 & 1));
        if (exists && at >= OUTSIDE && !S_ISLNK(node.mode) && kind >= 0)
            plan_set_zone(&plan, (enum zone_kind)kind, path, 0, "");
    }
    if (strcmp(key, "rezone") == 0) {
        buf_cut(&list, 0);
        plan_write(&plan, &list);
    }
    return sealed_file_make(&list);
}

static void send_request(int warden, const char *key, char *line)
{
    AUTO_BUF struct buf text = {0};
    int64_t number = strtoll(next_word(&line), NULL, 0);
    const char *name = PICK(next_word(&line), names), *value = next_word(&line);
    int fds[MESSAGE_FDS];
    size_t count = 0;
    if (strstr("note grant lend rezone", key) && strcmp(key, "end") != 0) {
        fds[count++] = make_list(key, name, (unsigned)strtoul(value, NULL, 8), line);
        line = NULL;
    }
    while (line && count < MESSAGE_FDS) {
        const size_t at = pick_file(next_word(&line)) % COUNT(samples);
        const int readable = S_ISLNK(samples[at].mode) ? -1 : reopen(files[at], O_RDONLY);
        fds[count++] = readable >= 0 ? readable : dup(files[at]);
    }
    struct node node;
    if (strcmp(key, "moved") == 0 && count > 0 && node_stat(fds[0], "", &node) == 0)
        number += node.inode;
    record_add(&text, key, "lsss", number, name, value, "");
    CHECK(channel_send(warden, &text, fds, count) == 0);
    while (count > 0)
        close_at(&fds[--count]);
}

/* Owners, modes and ACLs; and our own xattrs if they are `labeled`. */
static void describe(size_t count, bool labeled, struct buf *out)
{
    AUTO_BUF struct buf extra = {0};
    buf_cut(out, 0);
    for (size_t i = 0; i < count; i++) {
        struct node node;
        struct xattr xattr;
        CHECK(node_stat(files[i], "", &node) == 0 && node_read_extra(files[i], &node, &extra) == 0);
        const unsigned head[] = {node.uid, node.gid, node.mode};
        buf_add(out, head, sizeof head);
        CHECK(node.uid != ACCOUNT || !S_ISREG(node.mode) ||
              (node.links == 1 && !(node.mode & S_ISUID)));
        for (size_t at = 0; !S_ISLNK(node.mode) && node_next_xattr(&node, &at, &xattr);) {
            const bool ours = !strcmp(xattr.name, TAG_XATTR) || !strcmp(xattr.name, MARK_XATTR);
            CHECK(ours || strcmp(xattr.name, ACL_XATTR) == 0);
            if (labeled || !ours)
                node_add_xattr(out, &xattr);
        }
    }
}

static bool looks_like(size_t count, bool labeled, const struct buf *before)
{
    AUTO_BUF struct buf now = {0};
    describe(count, labeled, &now);
    return same_bytes(&now, before);
}

/* Returns whether the keeper would go on. */
static bool exchange(struct keeper *keeper, int warden, char *line)
{
    AUTO_MESSAGE struct message request = {0}, reply = {0};
    AUTO_BUF struct buf raw = {0};
    const char *key = *line == '!' ? "" : PICK(next_word(&line), keys);
    if (strcmp(key, "die") == 0) {
        keeper->phase = keeper->phase == PHASE_LIVE ? PHASE_DEAD : keeper->phase;
        return true;
    }
    if (*key) {
        send_request(warden, key, line);
    } else {
        buf_printf(&raw, "%s\n", line + 1);
        CHECK(channel_send(warden, &raw, NULL, 0) == 0);
    }
    if (channel_receive(keeper->channel, &request) <= 0)
        return false;
    const bool swept = keeper->phase == PHASE_SWEPT;
    const bool goes_on = monitor_serve(keeper, &request);
    int result;
    char byte;
    CHECK(channel_receive(warden, &reply) == 1 && recv(warden, &byte, 1, 0) < 0 && errno == EAGAIN);
    CHECK(record_get(&reply.record, 0, "i", &result) == 0 && result >= 0 && reply.fd_count <= 1);
    if (record_is(&reply.record, "done"))
        CHECK(goes_on &&
              (!swept || record_is(&request.record, "audit") || record_is(&request.record, "end")));
    else
        CHECK(record_is(&reply.record, "error") && result > 0 && reply.fd_count == 0);
    return goes_on;
}

static void start(struct keeper *keeper)
{
    struct identity *who = &keeper->who;
    *who = (struct identity){.account = {.context = CONTEXT, .uid = ACCOUNT, .owner = getuid()},
                             .owner = {.uid = getuid(), .gid = getgid()}};
    closed_set_owners(who);
    add_zone(&keeper->zones, ZONE_WRITE, top, "write");
    add_zone(&keeper->zones, ZONE_HIDE, top, "write/secret");
    add_zone(&keeper->zones, ZONE_READ, top, "read");
    struct open_zone *gated = add_zone(&keeper->zones, ZONE_PRIVATE, top, "private");
    gated->method = METHOD_GATE;
    gated->dormant = true;
    CHECK(ledger_create(&keeper->ledger, &who->account, &who->owner, "/store", 0) == 0);
    CHECK(grants_note_trees(keeper) == 0);
}

static void stop(struct keeper *keeper)
{
    CLEANUP(ledger_content_free) struct ledger_content content = {0};
    CHECK(ledger_read(&keeper->ledger, &content) == 0 && !content.damaged_line);
    CHECK(keeper->phase == PHASE_SWEPT || sweep(keeper, true, NULL) == 0);
    CHECK(ledger_remove(&keeper->ledger, ACCOUNT) == 0);
    ledger_close(&keeper->ledger);
    zones_close(&keeper->zones);
    while (keeper->held_count > 0)
        close_at(&keeper->held[--keeper->held_count]);
    free(keeper->held);
    free(keeper->cause);
    close_at(&keeper->asker);
}

/* Each input ends with the tree as it was found, so one tree serves all. */
static void prepare(void)
{
    top = plant(samples, COUNT(samples));
    put_file(LEDGERS_DIR "/.new", &(struct buf){0});
    for (size_t i = 0; i < COUNT(samples); i++) {
        AUTO_FREE char *path = path_join(top, samples[i].name);
        CHECK((files[i] = path_open(AT_FDCWD, path, O_PATH)) >= 0);
    }
}

static void run(const struct strings *lines)
{
    static const struct plan plan = {.allow_basic = true};
    AUTO_BUF struct buf outside = {0}, found = {0}, swept = {0};
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0);
    AUTO_CLOSE int channel = ends[0], warden = ends[1];
    struct keeper keeper = KEEPER_INIT;
    keeper.plan = &plan;
    keeper.channel = channel;
    keeper.connection = -1;
    keeper.watched = true;
    describe(OUTSIDE, false, &outside);
    describe(COUNT(samples), false, &found);
    start(&keeper);
    for (size_t i = 0; i < lines->count && exchange(&keeper, warden, lines->item[i]); i++) {
        CHECK(looks_like(OUTSIDE, false, &outside));
        if (keeper.phase == PHASE_SWEPT && !swept.size)
            describe(COUNT(samples), true, &swept);
    }
    CHECK(!swept.size || looks_like(COUNT(samples), true, &swept));
    describe(COUNT(samples), true, &swept);
    stop(&keeper);
    CHECK(looks_like(COUNT(samples), false, &found));
    for (size_t i = 0; i < COUNT(samples) && !same_bytes(&swept, &found); i++) {
        if (S_ISLNK(samples[i].mode))
            continue;
        removexattr(FD_NAME(files[i]), TAG_XATTR);
        removexattr(FD_NAME(files[i]), MARK_XATTR);
    }
}

static void fuzz(struct buf *input)
{
    AUTO_LINES struct strings lines = lines_of(input);
    if (!top)
        prepare();
    const size_t descriptors = count_descriptors();
    run(&lines);
    CHECK(count_descriptors() == descriptors);
}
