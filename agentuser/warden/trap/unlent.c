#include "warden/trap/unlent.h"

#include "base/error.h"
#include "base/file.h"
#include "base/reach.h"
#include "warden/access/ids.h"
#include "warden/trap/faults.h"

#include <endian.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

/* A directory of the agent's, while the user may change its names. */
struct shared_directory {
    int fd; /* -1 if it was not touched */
    unsigned mode;
    char *acl;
    int acl_size;
};

bool is_unlent(const struct trapped_call *call, const struct resolved_name *spot)
{
    const struct identity *who = &call->warden->who;
    return spot->zone && spot->zone->kind == ZONE_WRITE && spot->zone->method != METHOD_VIEW &&
           spot->node.mode && spot->node.uid == who->owner.uid &&
           !identity_can_lend(who, &spot->node);
}

static struct posix_acl_xattr_entry acl_entry(unsigned tag, unsigned may, unsigned id)
{
    return (struct posix_acl_xattr_entry){htole16(tag), htole16(may & MAY_ALL), htole32(id)};
}

/* Gives the user the owner's rights, and nobody else more than they have. */
static int share(const struct identity *who, int fd, struct shared_directory *ret)
{
    struct node node;
    TRY(node_stat(fd, "", &node));
    if (node.uid != who->account.uid)
        return 0;
    AS_ACCOUNT;
    ret->mode = node.mode & ALLPERMS;
    ret->acl = xcalloc(XATTR_SIZE_MAX, 1);
    ret->acl_size = or_errno(getxattr(FD_NAME(fd), ACL_XATTR, ret->acl, XATTR_SIZE_MAX));
    if (ret->acl_size != -ENODATA)
        TRY(ret->acl_size);
    const unsigned nobody = (unsigned)ACL_UNDEFINED_ID, may = node.mode >> 6;
    const struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[5];
    } acl = {{htole32(POSIX_ACL_XATTR_VERSION)},
             {acl_entry(ACL_USER_OBJ, may, nobody), acl_entry(ACL_USER, may, who->owner.uid),
              acl_entry(ACL_GROUP_OBJ, 0, nobody), acl_entry(ACL_MASK, may, nobody),
              acl_entry(ACL_OTHER, 0, nobody)}};
    TRY(or_errno(setxattr(FD_NAME(fd), ACL_XATTR, &acl, sizeof acl, 0)));
    ret->fd = fd;
    return 0;
}

static void take_back(struct shared_directory *it)
{
    AUTO_FREE char *acl = it->acl;
    if (it->fd < 0)
        return;
    AS_ACCOUNT;
    if (it->acl_size > 0)
        setxattr(FD_NAME(it->fd), ACL_XATTR, acl, (size_t)it->acl_size, 0);
    else
        removexattr(FD_NAME(it->fd), ACL_XATTR);
    chmod(FD_NAME(it->fd), it->mode);
}

static int check_writable(void *directory)
{
    return or_errno(faccessat(*(int *)directory, ".", W_OK | X_OK, AT_EACCESS));
}

/* The agent itself must have the right to change the names there. */
static int open_to_user(const struct trapped_call *call, const struct resolved_name *spot,
                        struct shared_directory *ret)
{
    TRY(as_agent(check_writable, &spot->directory->fd));
    return share(&call->warden->who, spot->directory->fd, ret);
}

int unlent_carry_out(const struct trapped_call *call)
{
    const struct resolved_name *from = &call->spot, *to = &call->second;
    const enum operation operation = call->form->operation;
    CLEANUP(take_back) struct shared_directory source = {.fd = -1};
    CLEANUP(take_back) struct shared_directory goal = {.fd = -1};
    TRY(faults_before(call, 0));
    if (operation != OP_LINK)
        TRY(open_to_user(call, from, &source));
    if (operation == OP_REMOVE)
        return or_errno(unlinkat(from->directory->fd, from->name, 0));
    TRY(open_to_user(call, to, &goal));
    if (operation == OP_RENAME)
        return or_errno(
            renameat2(from->directory->fd, from->name, to->directory->fd, to->name, call->flags));
    AUTO_CLOSE int file = reach_step(from->directory->fd, from->name);
    TRY(file);
    return or_errno(
        linkat(AT_FDCWD, FD_NAME(file), to->directory->fd, to->name, AT_SYMLINK_FOLLOW));
}
