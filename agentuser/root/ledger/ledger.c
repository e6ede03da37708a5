#include "root/ledger/ledger.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/record.h"
#include "root/self/state.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define LEDGER_FORMAT "agentuser-ledger"
#define NEW_LEDGER LEDGERS_DIR "/.new"
/* How many of its bytes are known to be on the disk. No power cut takes any of those. */
#define SYNCED_XATTR "user.agentuser.synced"

static const char *const keys[ITEM_KINDS] = {"tree", "grant", "lent", "own", "name", "scratch"};

static char *ledger_path(uid_t uid)
{
    return xprintf(LEDGERS_DIR "/%u", uid);
}

static struct ledger ledger_on(int fd)
{
    return (struct ledger){.fd = fd, .bases = MAP_OF(struct rights), .marks = MAP_OF(uint8_t)};
}

int ledger_create(struct ledger *ret, const struct account *account, const struct user *owner,
                  const char *store, uid_t first_uid)
{
    /* It gets its name only when it is locked and whole, or gc could take it for an orphan's. */
    unlink(NEW_LEDGER);
    *ret = ledger_on(open(NEW_LEDGER, O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (ret->fd < 0)
        return fail(errno, "cannot make a ledger in " LEDGERS_DIR ": %m");
    struct buf *out = &ret->unwritten;
    record_add(out, LEDGER_FORMAT, "i", 1);
    record_seal(out);
    record_add(out, "account", "sul", account->context, account->owner, account->expires);
    record_seal(out);
    record_add(out, "owner", "uusu", owner->uid, owner->gid, store, first_uid);
    record_seal(out);
    for (size_t i = 0; i < owner->group_count; i++) {
        record_add(out, "group", "u", owner->groups[i]);
        record_seal(out);
    }
    AUTO_FREE char *path = ledger_path(account->uid);
    int result = ledger_lock(ret);
    if (result == 0)
        result = ledger_commit(ret, false);
    if (result == 0 && link(NEW_LEDGER, path) < 0)
        result = fail(errno, "cannot make %s: %m", path);
    unlink(NEW_LEDGER);
    if (result < 0)
        ledger_close(ret);
    return result;
}

int ledger_open(uid_t uid, struct ledger *ret, struct account *ret_account)
{
    enum { HEAD_SIZE = 256 };
    AUTO_FREE char *path = ledger_path(uid);
    AUTO_BUF struct buf head = {0};
    *ret_account = (struct account){.uid = uid, .owner = ROOT};
    *ret = ledger_on(open(path, O_RDWR | O_APPEND | O_CLOEXEC));
    ssize_t size = ret->fd < 0 ? -1 : pread(ret->fd, buf_reserve(&head, HEAD_SIZE), HEAD_SIZE, 0);
    if (size < 0)
        return fail(errno, "cannot read %s: %m", path);
    buf_cut(&head, (size_t)size);
    struct record_reader reader = record_reader(&head, true);
    struct record record;
    struct account account = {.uid = uid};
    const char *context;
    if (record_header(&reader, LEDGER_FORMAT, 1) == -EPROTONOSUPPORT)
        return fail(EPROTONOSUPPORT, "cannot read %s: %s", path, failure());
    if (record_next(&reader, &record) > 0 && record_is(&record, "account") &&
        record_get(&record, 0, "sul", &context, &account.owner, &account.expires) == 0 &&
        is_uuid(context)) {
        memcpy(account.context, context, UUID_SIZE);
        account_name(context, account.name);
        *ret_account = account;
    } else if (account_by_uid(uid, &account) == 0) {
        *ret_account = account;
    }
    return 0;
}

bool ledger_exists(uid_t uid)
{
    AUTO_FREE char *path = ledger_path(uid);
    return access(path, F_OK) == 0; /* by the real uid, root's, whoever we act as */
}

pid_t ledger_holder(const struct ledger *ledger)
{
    struct flock whole = {.l_type = F_WRLCK};
    if (fcntl(ledger->fd, F_GETLK, &whole) < 0)
        return -1;
    return whole.l_type == F_UNLCK ? 0 : whole.l_pid > 0 ? whole.l_pid : -1;
}

int ledger_lock(struct ledger *ledger)
{
    struct stat status;
    if (fcntl(ledger->fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) < 0 ||
        fstat(ledger->fd, &status) < 0)
        return fail(errno, "cannot lock a ledger: %m");
    return status.st_nlink ? 0 : fail(ENOENT, "the context has ended");
}

int ledger_remove(struct ledger *ledger, uid_t uid)
{
    AUTO_FREE char *path = ledger_path(uid);
    if (unlink(path) < 0)
        return fail(errno, "cannot remove %s: %m", path);
    close_at(&ledger->fd);
    return 0;
}

void ledger_close(struct ledger *ledger)
{
    close_at(&ledger->fd);
    buf_free(&ledger->unwritten);
    for (size_t i = 0; i < ledger->bases.capacity; i++)
        rights_free((struct rights *)(void *)ledger->bases.values + i);
    map_clear(&ledger->bases);
    map_clear(&ledger->marks);
}

int64_t system_id(int fd)
{
    struct statfs system;
    int64_t id = 0;
    if (fstatfs(fd, &system) == 0 && system.f_type != TMPFS_MAGIC &&
        system.f_type != OVERLAYFS_SUPER_MAGIC)
        memcpy(&id, &system.f_fsid, sizeof id);
    return id;
}

static void remember(struct ledger *ledger, const struct item *item)
{
    *(uint8_t *)map_put(&ledger->marks, hash_text(item->path)) |= 1U << item->kind;
    if (item->kind == ITEM_GRANT) {
        struct rights *base = map_put(&ledger->bases, inode_key(&item->node));
        rights_free(base);
        rights_decode(item->node.mode, item->node.extra, item->node.extra_size, base);
    }
}

const struct rights *ledger_base(const struct ledger *ledger, const struct node *node)
{
    return map_get(&ledger->bases, inode_key(node));
}

bool ledger_has(const struct ledger *ledger, enum item_kind kind, const char *path)
{
    const uint8_t *marks = map_get(&ledger->marks, hash_text(path));
    return marks && *marks & 1U << kind;
}

void ledger_add(struct ledger *ledger, struct item item, int fd)
{
    union {
        struct file_handle head;
        char bytes[sizeof(struct file_handle) + MAX_HANDLE_SZ];
    } handle = {.head.handle_bytes = MAX_HANDLE_SZ};
    int mount;
    record_add(&ledger->unwritten, keys[item.kind], "su", item.path, item.flags);
    if (fd >= 0) {
        if (name_to_handle_at(fd, "", &handle.head, &mount, AT_EMPTY_PATH) < 0)
            handle.head.handle_bytes = 0;
        record_extend(&ledger->unwritten, "ullblib", item.node.mode, item.node.inode,
                      item.node.birth, item.node.extra, item.node.extra_size, system_id(fd),
                      handle.head.handle_type, handle.head.f_handle,
                      (size_t)handle.head.handle_bytes);
    }
    record_seal(&ledger->unwritten);
    remember(ledger, &item);
}

static int64_t synced_size(const struct ledger *ledger)
{
    int64_t size;
    return fgetxattr(ledger->fd, SYNCED_XATTR, &size, sizeof size) == sizeof size ? size : 0;
}

static int sync_ledger(struct ledger *ledger)
{
    TRY(or_errno(fdatasync(ledger->fd)));
    ACTING_AS(ROOT);
    if (!ledger->named_on_disk) {
        AUTO_CLOSE int directory = or_errno(open(LEDGERS_DIR, O_RDONLY | O_CLOEXEC));
        TRY(directory);
        TRY(or_errno(fsync(directory)));
    }
    const int64_t size = lseek(ledger->fd, 0, SEEK_END);
    fsetxattr(ledger->fd, SYNCED_XATTR, &size, sizeof size, 0); /* where the file system can */
    ledger->named_on_disk = true;
    ledger->unsynced = false;
    return 0;
}

int ledger_commit(struct ledger *ledger, bool durably)
{
    ledger->unsynced |= ledger->unwritten.size > 0;
    off_t end = ledger->unwritten.size ? lseek(ledger->fd, 0, SEEK_END) : -1;
    int result = write_all(ledger->fd, ledger->unwritten.data, ledger->unwritten.size);
    if (result == 0)
        buf_free(&ledger->unwritten);
    else if (end < 0 || ftruncate(ledger->fd, end) < 0)
        abort(); /* Half a line would spoil the next one. */
    if (result == 0 && durably && ledger->unsynced)
        result = sync_ledger(ledger);
    return result < 0 ? fail(result, "cannot write the ledger in " LEDGERS_DIR ": %m") : 0;
}

int ledger_check_room(const struct ledger *ledger)
{
    if (lseek(ledger->fd, 0, SEEK_END) < 1 << 30)
        return 0;
    return fail(EDQUOT, "this run's ledger has reached 1 GiB (end the context and resume it)");
}

static int read_line(const struct record *record, struct ledger_content *content)
{
    struct user *owner = &content->owner;
    if (record_is(record, "account"))
        return 0;
    if (record_is(record, "owner"))
        return record_get(record, 0, "uusu", &owner->uid, &owner->gid, &content->store,
                          &content->first_uid);
    if (record_is(record, "group"))
        return record_get(record, 0, "u", PUSH(owner->groups, owner->group_count));
    struct item item = {0};
    while (item.kind < ITEM_KINDS && !record_is(record, keys[item.kind]))
        item.kind++;
    TRY(record_get(record, 0, "su", &item.path, &item.flags));
    if (record->count > 2)
        TRY(record_get(record, 2, "ullblib", &item.node.mode, &item.node.inode, &item.node.birth,
                       &item.node.extra, &item.node.extra_size, &item.system, &item.handle_type,
                       &item.handle, &item.handle_size));
    if (item.kind == ITEM_KINDS || !path_is_clean(item.path) || item.handle_size > MAX_HANDLE_SZ)
        return -EBADMSG;
    *PUSH(content->items, content->count) = item;
    return 0;
}

int ledger_copy(const struct ledger *ledger, struct buf *out)
{
    if (lseek(ledger->fd, 0, SEEK_SET) < 0 || read_all(ledger->fd, SIZE_MAX / 2, out) < 0)
        return fail(errno, "cannot read a ledger in " LEDGERS_DIR ": %m");
    return 0;
}

int ledger_read(struct ledger *ledger, struct ledger_content *ret)
{
    *ret = (struct ledger_content){0};
    TRY(ledger_copy(ledger, &ret->text));
    struct record_reader reader = record_reader(&ret->text, true);
    struct record record;
    /* An unfinished last line is no damage, unless it had been synced: what it was to announce
     * never happened, or a sweep finds it. */
    const char *last = memrchr(ret->text.data, '\n', ret->text.size);
    const int64_t whole = last ? last + 1 - ret->text.data : 0;
    reader.end = ret->text.data + whole;
    const int version = whole ? record_header(&reader, LEDGER_FORMAT, 1) : 1;
    if (version == -EPROTONOSUPPORT)
        return version;
    ret->damaged_line = version < 0;
    for (int got; (got = record_next(&reader, &record)) != 0;)
        if ((got < 0 || read_line(&record, ret) < 0) && !ret->damaged_line)
            ret->damaged_line = reader.line;
    if (!ret->damaged_line && (whole < synced_size(ledger) || (ret->count && !ret->store)))
        ret->damaged_line = reader.line + 1;
    for (size_t i = 0; i < ret->count; i++)
        remember(ledger, &ret->items[i]);
    return 0;
}

void ledger_content_free(struct ledger_content *content)
{
    buf_free(&content->text);
    user_free(&content->owner);
    free(content->items);
}

const struct ledger *ledger_of_other(uid_t uid)
{
    static struct ledger other = {.fd = -1};
    static struct stat read_at;
    ACTING_AS(ROOT);
    AUTO_FREE char *path = ledger_path(uid);
    struct stat now = {0};
    if (stat(path, &now) == 0 && now.st_ino == read_at.st_ino && now.st_size == read_at.st_size)
        return &other;
    struct account account;
    CLEANUP(ledger_content_free) struct ledger_content content = {0};
    read_at = now;
    ledger_close(&other);
    if (ledger_open(uid, &other, &account) == 0)
        ledger_read(&other, &content);
    close_at(&other.fd);
    return &other;
}
