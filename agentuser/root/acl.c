#include "root/acl.h"

#include "base/error.h"
#include "base/file.h"
#include "root/state.h"
#include "root/view.h"

#include <acl/libacl.h>
#include <endian.h>
#include <fcntl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>
#include <sys/acl.h>
#include <unistd.h>

static void acl_free_at(acl_t *acl)
{
    int saved = errno;
    if (*acl)
        acl_free(*acl);
    errno = saved;
}
#define AUTO_ACL CLEANUP(acl_free_at)

static int read_entry(acl_entry_t entry, struct rights *rights)
{
    acl_tag_t tag;
    acl_permset_t set;
    if (acl_get_tag_type(entry, &tag) < 0 || acl_get_permset(entry, &set) < 0)
        return or_errno(-1);
    unsigned may = (acl_get_perm(set, ACL_READ) > 0 ? MAY_READ : 0) |
                   (acl_get_perm(set, ACL_WRITE) > 0 ? MAY_WRITE : 0) |
                   (acl_get_perm(set, ACL_EXECUTE) > 0 ? MAY_EXEC : 0);
    if (tag == ACL_USER || tag == ACL_GROUP) {
        id_t *id = acl_get_qualifier(entry);
        if (!id)
            return or_errno(-1);
        *PUSH(rights->named, rights->count) = (struct named_entry){*id, may, tag == ACL_GROUP, 0};
        acl_free(id);
        return 0;
    }
    rights->masked |= tag == ACL_MASK;
    *(tag == ACL_USER_OBJ    ? &rights->owner
      : tag == ACL_GROUP_OBJ ? &rights->group
      : tag == ACL_MASK      ? &rights->mask
                             : &rights->other) = may;
    return 0;
}

static int read_rights(int fd, unsigned mode, acl_type_t type, struct rights *ret)
{
    *ret = (struct rights){.sticky = mode & S_ISVTX};
    AUTO_ACL acl_t acl = acl_get_file(FD_NAME(fd), type);
    if (!acl)
        return or_errno(-1);
    acl_entry_t entry;
    for (int which = ACL_FIRST_ENTRY; acl_get_entry(acl, which, &entry) == 1;
         which = ACL_NEXT_ENTRY)
        TRY(read_entry(entry, ret));
    return 0;
}

static bool add_entry(acl_t *acl, acl_tag_t tag, unsigned may, const unsigned *id)
{
    acl_entry_t entry;
    acl_permset_t set;
    return *acl && acl_create_entry(acl, &entry) == 0 && acl_set_tag_type(entry, tag) == 0 &&
           (!id || acl_set_qualifier(entry, id) == 0) && acl_get_permset(entry, &set) == 0 &&
           acl_add_perm(set, may) == 0;
}

static int write_rights(int fd, acl_type_t type, const struct rights *rights)
{
    AUTO_ACL acl_t acl = acl_init((int)rights->count + 4);
    bool built = add_entry(&acl, ACL_USER_OBJ, rights->owner, NULL) &&
                 add_entry(&acl, ACL_GROUP_OBJ, rights->group, NULL) &&
                 add_entry(&acl, ACL_OTHER, rights->other, NULL) &&
                 (!rights->masked || add_entry(&acl, ACL_MASK, rights->mask, NULL));
    for (size_t i = 0; built && i < rights->count; i++) {
        const struct named_entry *named = &rights->named[i];
        built = add_entry(&acl, named->is_group ? ACL_GROUP : ACL_USER, named->may, &named->id);
    }
    return built ? or_errno(acl_set_file(FD_NAME(fd), type, acl)) : -ENOMEM;
}

/* Returns how many entries are grants. */
static size_t mark_grants(const struct live *live, struct rights *rights)
{
    size_t count = 0;
    for (size_t i = 0; i < rights->count; i++) {
        struct named_entry *named = &rights->named[i];
        named->is_grant = named->id == live->account.uid || ledger_exists(named->id);
        count += named->is_grant;
    }
    return count;
}

/* The base, if need be from the ledger of a context that came to this file first. */
static const struct rights *find_base(const struct live *live, const struct node *node,
                                      const struct rights *now)
{
    const struct rights *base = NULL;
    if (rights_find(now, live->account.uid, false))
        base = ledger_base(&live->ledger, node);
    for (size_t i = 0; !base && i < now->count; i++)
        if (now->named[i].is_grant && now->named[i].id != live->account.uid)
            base = ledger_base(ledger_of_other(now->named[i].id), node);
    return base;
}

int acl_prepare(struct live *live, const struct file *file, struct verdict verdict,
                struct rights *ret)
{
    const uid_t id = live->account.uid;
    AUTO_RIGHTS struct rights now = {0};
    TRY(read_rights(file->fd, file->node.mode, ACL_TYPE_ACCESS, &now));
    const struct named_entry *mine = rights_find(&now, id, false);
    if (mine ? mine->may == verdict.may && now.mask && !(verdict.may & ~now.mask) &&
                   (now.sticky || !verdict.sticky)
             : !verdict.needed)
        return 0;
    bool granted = mark_grants(live, &now) > 0;
    const struct rights *base = granted ? find_base(live, &file->node, &now) : &now;
    AUTO_RIGHTS struct rights plain = rights_without_grants(&now, base);
    *ret = rights_with_grant(&now, base, id, verdict.may, verdict.sticky);

    AUTO_BUF struct buf acl = {0};
    rights_encode(&plain, &acl);
    struct item item = {.kind = ITEM_GRANT, .path = file->path, .node = file->node};
    item.node.mode = rights_mode(&plain, file->node.mode);
    item.node.extra = acl.data;
    item.node.extra_size = acl.size;
    ledger_add(&live->ledger, item, file->fd);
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
        TRY(write_rights(file->fd, ACL_TYPE_ACCESS, &careful));
    }
    TRY(set_sticky(file->fd, rights->sticky));
    return write_rights(file->fd, ACL_TYPE_ACCESS, rights);
}

static bool names_account(const struct live *live, const struct rights *rights)
{
    return rights_find(rights, live->account.uid, false) ||
           rights_find(rights, live->account.uid, true);
}

/* Only the agent makes such entries, on its own directories. */
static int take_back_default(const struct live *live, const struct file *file)
{
    AUTO_RIGHTS struct rights rights = {0};
    TRY(read_rights(file->fd, 0, ACL_TYPE_DEFAULT, &rights));
    size_t count = rights.count;
    rights.count = 0;
    for (size_t i = 0; i < count; i++)
        if (rights.named[i].id != live->account.uid)
            rights.named[rights.count++] = rights.named[i];
    return rights.count == count ? 0 : write_rights(file->fd, ACL_TYPE_DEFAULT, &rights);
}

int acl_take_back(struct live *live, const struct file *file, bool only_widening)
{
    ACTING_AS(ROOT);
    if (S_ISLNK(file->node.mode) || acl_extended_file(FD_NAME(file->fd)) == 0)
        return 0;
    HOLDING(LOCK_ACLS);
    struct file fresh = *file;
    AUTO_RIGHTS struct rights now = {0};
    TRY(node_stat(file->fd, "", &fresh.node));
    int result = read_rights(file->fd, fresh.node.mode, ACL_TYPE_ACCESS, &now);
    if (result < 0)
        return result == -EOPNOTSUPP ? 0 : result;
    if (S_ISDIR(fresh.node.mode))
        TRY(take_back_default(live, file));
    const struct named_entry *mine = rights_find(&now, live->account.uid, false);
    bool restricts = (mine && now.other & ~mine->may) || rights_find(&now, live->account.uid, true);
    if (!names_account(live, &now) || (only_widening && restricts))
        return 0;
    mark_grants(live, &now);
    AUTO_RIGHTS struct rights next =
        rights_after_grant(&now, find_base(live, &fresh.node, &now), live->account.uid);
    return acl_set(&fresh, &next);
}

bool can_lend(const struct live *live, const struct node *node)
{
    return node->mode && node->uid == live->owner.uid &&
           (S_ISDIR(node->mode) || (node->links == 1 && !(node->mode & (S_ISUID | S_ISGID))));
}

int lend(const struct live *live, const struct file *file)
{
    ACTING_AS(ROOT);
    return or_errno(fchownat(file->fd, "", live->account.uid, (gid_t)-1, AT_EMPTY_PATH));
}

int hand_back(const struct live *live, const struct file *file)
{
    const struct node *node = &file->node;
    const bool agents = node->uid == live->account.uid;
    if (!agents && (node->uid != live->owner.uid || view_real_group(live, node->gid) == node->gid))
        return 0;
    ACTING_AS(ROOT);
    if (S_ISREG(node->mode) && node->mode & (S_ISUID | S_ISGID))
        TRY(or_errno(chmod(FD_NAME(file->fd), node->mode & (ACCESSPERMS | S_ISVTX))));
    return or_errno(fchownat(file->fd, "", agents ? live->owner.uid : (uid_t)-1,
                             view_real_group(live, node->gid), AT_EMPTY_PATH));
}

/* What take_back_default will leave of a directory's xattrs. */
static void omit_own_default(const struct live *live, struct node *node, struct buf *storage)
{
    AUTO_BUF struct buf old = TAKE(*storage, (struct buf){0});
    struct xattr xattr;
    for (size_t offset = 0; node_next_xattr(node, &offset, &xattr);) {
        struct posix_acl_xattr_entry entry;
        size_t at = sizeof(struct posix_acl_xattr_header);
        AUTO_BUF struct buf acl = {0};
        if (strcmp(xattr.name, DEFAULT_ACL_XATTR) == 0 && xattr.size >= at) {
            buf_add(&acl, xattr.value, at);
            for (; at + sizeof entry <= xattr.size; at += sizeof entry) {
                memcpy(&entry, xattr.value + at, sizeof entry);
                if (le32toh(entry.e_id) != live->account.uid)
                    buf_add(&acl, &entry, sizeof entry);
            }
            xattr = (struct xattr){xattr.name, acl.data, acl.size};
        }
        node_add_xattr(storage, &xattr);
    }
    node->extra = storage->data;
    node->extra_size = storage->size;
}

int node_make_plain(struct live *live, struct node *node, struct buf *storage)
{
    if (node->uid == live->account.uid) {
        node->uid = live->owner.uid;
        node->mode &= S_ISREG(node->mode) ? ~(unsigned)(S_ISUID | S_ISGID) : ~0U;
    }
    node->gid = view_real_group(live, node->gid);
    if (S_ISDIR(node->mode) && node->extra_size)
        omit_own_default(live, node, storage);
    struct xattr xattr;
    size_t offset = 0;
    AUTO_RIGHTS struct rights now = {0};
    /* The access ACL sorts first. */
    if (S_ISLNK(node->mode) || !node_next_xattr(node, &offset, &xattr) ||
        strcmp(xattr.name, ACL_XATTR) != 0)
        return 0;
    TRY(rights_decode(node->mode, xattr.value, xattr.size, &now));
    if (mark_grants(live, &now) == 0)
        return 0;
    AUTO_RIGHTS struct rights plain = rights_without_grants(&now, find_base(live, node, &now));
    AUTO_BUF struct buf acl = {0}, old = TAKE(*storage, (struct buf){0});
    rights_encode(&plain, &acl);
    if (acl.size)
        node_add_xattr(storage, &(struct xattr){ACL_XATTR, acl.data, acl.size});
    buf_add(storage, old.data + offset, old.size - offset);
    node->mode = rights_mode(&plain, node->mode);
    node->extra = storage->data;
    node->extra_size = storage->size;
    return 0;
}
