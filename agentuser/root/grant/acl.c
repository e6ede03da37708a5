#include "root/grant/acl.h"

#include "base/error.h"
#include "base/file.h"
#include "root/self/state.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

/* A file with no ACL has the rights of its mode. */
static int read_rights(int fd, const char *name, struct rights *ret)
{
    char acl[XATTR_SIZE_MAX];
    struct stat status;
    /* The kernel allocates as much as it is offered, so start small. */
    int size = or_errno(getxattr(FD_NAME(fd), name, acl, 256));
    if (size == -ERANGE)
        size = or_errno(getxattr(FD_NAME(fd), name, acl, sizeof acl));
    if (size < 0 && size != -ENODATA)
        return size;
    TRY(or_errno(fstat(fd, &status)));
    return rights_decode(status.st_mode, acl, size < 0 ? 0 : (size_t)size, ret);
}

/* The kernel makes a plain mode of an ACL with no mask. */
static int write_rights(int fd, const char *name, const struct rights *rights)
{
    AUTO_BUF struct buf acl = {0};
    rights_encode_all(rights, &acl);
    return or_errno(setxattr(FD_NAME(fd), name, acl.data, acl.size, 0));
}

/* Returns how many entries are grants. */
static size_t mark_grants(const struct keeper *keeper, struct rights *rights)
{
    size_t count = 0;
    for (size_t i = 0; i < rights->count; i++) {
        struct named_entry *named = &rights->named[i];
        named->is_grant = named->id == keeper->who.account.uid || ledger_exists(named->id);
        count += named->is_grant;
    }
    return count;
}

/* The base, if need be from the ledger of a context that came to this file first. */
static const struct rights *find_base(const struct keeper *keeper, const struct node *node,
                                      const struct rights *now)
{
    const struct rights *base = NULL;
    if (rights_find(now, keeper->who.account.uid, false))
        base = ledger_base(&keeper->ledger, node);
    for (size_t i = 0; !base && i < now->count; i++)
        if (now->named[i].is_grant && now->named[i].id != keeper->who.account.uid)
            base = ledger_base(ledger_of_other(now->named[i].id), node);
    return base;
}

int acl_prepare(struct keeper *keeper, const struct file *file, struct verdict verdict,
                struct rights *ret)
{
    const uid_t id = keeper->who.account.uid;
    AUTO_RIGHTS struct rights now = {0};
    TRY(read_rights(file->fd, ACL_XATTR, &now));
    const struct named_entry *mine = rights_find(&now, id, false);
    if (mine ? mine->may == verdict.may && now.mask && !(verdict.may & ~now.mask) &&
                   (now.sticky || !verdict.sticky)
             : !verdict.needed)
        return 0;
    bool granted = mark_grants(keeper, &now) > 0;
    const struct rights *base = granted ? find_base(keeper, &file->node, &now) : &now;
    AUTO_RIGHTS struct rights plain = rights_without_grants(&now, base);
    *ret = rights_with_grant(&now, base, id, verdict.may, verdict.sticky);

    AUTO_BUF struct buf acl = {0};
    rights_encode(&plain, &acl);
    struct item item = {.kind = ITEM_GRANT, .path = file->path, .node = file->node};
    item.node.mode = rights_mode(&plain, file->node.mode);
    item.node.extra = acl.data;
    item.node.extra_size = acl.size;
    ledger_add(&keeper->ledger, item, file->fd);
    return 1;
}

static int set_sticky(int fd, bool sticky)
{
    struct stat status;
    TRY(or_errno(fstat(fd, &status)));
    if (!S_ISDIR(status.st_mode) || !!(status.st_mode & S_ISVTX) == sticky)
        return 0;
    return or_errno(chmod(FD_NAME(fd), (status.st_mode ^ S_ISVTX) & ALLPERMS));
}

int acl_set(const struct file *file, const struct rights *rights)
{
    ACTING_AS(ROOT);
    /* The bit comes after the entry that owns up to it and goes before it, so that a crash in
     * between leaves nothing unexplained. The agent may write only once the bit is there. */
    if (rights->sticky && !(file->node.mode & S_ISVTX)) {
        struct rights careful = *rights;
        AUTO_FREE struct named_entry *named = xcalloc(rights->count, sizeof *named);
        for (size_t i = 0; i < rights->count; i++) {
            named[i] = rights->named[i];
            if (named[i].is_grant)
                named[i].may &= ~(unsigned)MAY_WRITE;
        }
        careful.named = named;
        careful.mask = file->node.mode >> 3 & MAY_ALL;
        for (size_t i = 0; i < rights->count; i++)
            careful.mask |= named[i].is_grant ? named[i].may : 0;
        TRY(write_rights(file->fd, ACL_XATTR, &careful));
    }
    TRY(set_sticky(file->fd, rights->sticky));
    return write_rights(file->fd, ACL_XATTR, rights);
}

/* Only the agent makes such entries, on its own directories. */
static int take_back_default(const struct keeper *keeper, const struct file *file)
{
    AUTO_RIGHTS struct rights rights = {0};
    TRY(read_rights(file->fd, DEFAULT_ACL_XATTR, &rights));
    size_t count = rights.count;
    rights.count = 0;
    for (size_t i = 0; i < count; i++)
        if (rights.named[i].id != keeper->who.account.uid)
            rights.named[rights.count++] = rights.named[i];
    return rights.count == count ? 0 : write_rights(file->fd, DEFAULT_ACL_XATTR, &rights);
}

static bool lacks(const struct file *file, const char *name)
{
    return getxattr(FD_NAME(file->fd), name, NULL, 0) < 0 && errno == ENODATA;
}

int acl_take_back(struct keeper *keeper, const struct file *file, bool only_widening)
{
    ACTING_AS(ROOT);
    if (S_ISLNK(file->node.mode) || (lacks(file, ACL_XATTR) && lacks(file, DEFAULT_ACL_XATTR)))
        return 0;
    HOLDING(LOCK_ACLS);
    struct file fresh = *file;
    AUTO_RIGHTS struct rights now = {0};
    TRY(node_stat(file->fd, "", &fresh.node));
    int result = read_rights(file->fd, ACL_XATTR, &now);
    if (result < 0)
        return result == -EOPNOTSUPP ? 0 : result;
    if (S_ISDIR(fresh.node.mode))
        TRY(take_back_default(keeper, file));
    const struct named_entry *mine = rights_find(&now, keeper->who.account.uid, false);
    const bool has_group = rights_find(&now, keeper->who.account.uid, true);
    const bool restricts = has_group || (mine && now.other & ~mine->may);
    if ((!mine && !has_group) || (only_widening && restricts))
        return 0;
    mark_grants(keeper, &now);
    AUTO_RIGHTS struct rights next =
        rights_after_grant(&now, find_base(keeper, &fresh.node, &now), keeper->who.account.uid);
    return acl_set(&fresh, &next);
}

int lend(const struct identity *who, const struct file *file)
{
    ACTING_AS(ROOT);
    return or_errno(fchownat(file->fd, "", who->account.uid, (gid_t)-1, AT_EMPTY_PATH));
}

int hand_back(const struct identity *who, const struct file *file)
{
    const struct node *node = &file->node;
    const bool agents = node->uid == who->account.uid;
    if (!agents &&
        (node->uid != who->owner.uid || identity_real_group(who, node->gid) == node->gid))
        return 0;
    ACTING_AS(ROOT);
    if (S_ISREG(node->mode) && node->mode & (S_ISUID | S_ISGID))
        TRY(or_errno(chmod(FD_NAME(file->fd), node->mode & (ACCESSPERMS | S_ISVTX))));
    return or_errno(fchownat(file->fd, "", agents ? who->owner.uid : (uid_t)-1,
                             identity_real_group(who, node->gid), AT_EMPTY_PATH));
}

int acl_read_plain(const struct keeper *keeper, const struct file *file, struct buf *ret)
{
    AUTO_RIGHTS struct rights now = {0};
    TRY(read_rights(file->fd, ACL_XATTR, &now));
    if (mark_grants(keeper, &now) == 0)
        return 0;
    AUTO_RIGHTS struct rights plain =
        rights_without_grants(&now, find_base(keeper, &file->node, &now));
    rights_encode(&plain, ret);
    return (int)rights_mode(&plain, file->node.mode);
}
