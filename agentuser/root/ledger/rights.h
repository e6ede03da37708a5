/* The arithmetic of ACL grants: pure functions, with no system call.
 *
 * A grant is an entry for the account's uid. It may widen the mask, and then takes the new bits
 * from the other entries, so that nobody else gains. If it makes a directory sticky, an empty entry
 * for the account's gid says so. Several contexts can thus share a file, and the last one to leave
 * restores it, keeping what the user has changed meanwhile. */
#pragma once

#include "base/buf.h"
#include "format/identity.h"

struct named_entry {
    unsigned id, may;
    bool is_group;
    bool is_grant; /* it names an agent's account */
};

/* A file's permission bits and access ACL. Without a mask there are no named entries. */
struct rights {
    unsigned owner, group, other, mask;
    bool masked, sticky;
    struct named_entry *named; /* users, then groups, each by id */
    size_t count;
};
void rights_free(struct rights *rights);
#define AUTO_RIGHTS CLEANUP(rights_free)

/* From a mode and the ACL's xattr, whose size may be 0. 0 or -EBADMSG. */
int rights_decode(unsigned mode, const char *acl, size_t size, struct rights *ret);
/* Appends the xattr, which is empty without a mask. */
void rights_encode(const struct rights *rights, struct buf *out);
/* The same, but never empty, as setxattr needs it. */
void rights_encode_all(const struct rights *rights, struct buf *out);
/* `mode` with the permission and sticky bits of `rights`. */
unsigned rights_mode(const struct rights *rights, unsigned mode);
const struct named_entry *rights_find(const struct rights *rights, unsigned id, bool is_group);

/* Below, `base` is how the file was before the grants, or NULL for a copy of a granted file. */

/* How the file would be now with no grant at all. */
struct rights rights_without_grants(const struct rights *now, const struct rights *base);
/* With the account's grant set to `may`, and other accounts' kept. */
struct rights rights_with_grant(const struct rights *now, const struct rights *base, unsigned id,
                                unsigned may, bool sticky);
/* With the account's grant gone, and other accounts' kept. */
struct rights rights_after_grant(const struct rights *now, const struct rights *base, unsigned id);
