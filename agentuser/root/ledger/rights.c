#include "root/ledger/rights.h"

#include "base/error.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>
#include <sys/stat.h>

void rights_free(struct rights *rights)
{
    free(rights->named);
    *rights = (struct rights){0};
}

static void add_named(struct rights *rights, struct named_entry entry)
{
    struct named_entry *at = PUSH(rights->named, rights->count);
    for (; at > rights->named; at--) {
        if (at[-1].is_group != entry.is_group ? entry.is_group : at[-1].id <= entry.id)
            break;
        at[0] = at[-1];
    }
    *at = entry;
}

int rights_decode(unsigned mode, const char *acl, size_t size, struct rights *ret)
{
    struct posix_acl_xattr_entry entry;
    size_t at = sizeof(struct posix_acl_xattr_header);
    *ret = (struct rights){.owner = mode >> 6 & MAY_ALL,
                           .group = mode >> 3 & MAY_ALL,
                           .other = mode & MAY_ALL,
                           .sticky = mode & S_ISVTX};
    for (; at + sizeof entry <= size; at += sizeof entry) {
        memcpy(&entry, acl + at, sizeof entry);
        unsigned tag = le16toh(entry.e_tag), may = le16toh(entry.e_perm) & MAY_ALL;
        if (tag == ACL_USER || tag == ACL_GROUP)
            add_named(ret, (struct named_entry){le32toh(entry.e_id), may, tag == ACL_GROUP, false});
        else if (tag == ACL_GROUP_OBJ)
            ret->group = may;
        else if (tag == ACL_MASK)
            ret->mask = may;
        else
            *(tag == ACL_USER_OBJ ? &ret->owner : &ret->other) = may;
        ret->masked |= tag == ACL_MASK;
    }
    return size == 0 || at == size ? 0 : -EBADMSG;
}

static void encode_entry(struct buf *out, unsigned tag, unsigned may, unsigned id)
{
    struct posix_acl_xattr_entry entry = {htole16(tag), htole16(may), htole32(id)};
    buf_add(out, &entry, sizeof entry);
}

void rights_encode_all(const struct rights *rights, struct buf *out)
{
    const unsigned nobody = (unsigned)ACL_UNDEFINED_ID;
    struct posix_acl_xattr_header header = {htole32(POSIX_ACL_XATTR_VERSION)};
    buf_add(out, &header, sizeof header);
    encode_entry(out, ACL_USER_OBJ, rights->owner, nobody);
    size_t i = 0;
    for (; i < rights->count && !rights->named[i].is_group; i++)
        encode_entry(out, ACL_USER, rights->named[i].may, rights->named[i].id);
    encode_entry(out, ACL_GROUP_OBJ, rights->group, nobody);
    for (; i < rights->count; i++)
        encode_entry(out, ACL_GROUP, rights->named[i].may, rights->named[i].id);
    if (rights->masked)
        encode_entry(out, ACL_MASK, rights->mask, nobody);
    encode_entry(out, ACL_OTHER, rights->other, nobody);
}

void rights_encode(const struct rights *rights, struct buf *out)
{
    if (rights->masked)
        rights_encode_all(rights, out);
}

/* What the middle three bits of the mode show. */
static unsigned group_class(const struct rights *rights)
{
    return rights->masked ? rights->mask : rights->group;
}

unsigned rights_mode(const struct rights *rights, unsigned mode)
{
    return (mode & ~(unsigned)(S_ISVTX | ACCESSPERMS)) | (rights->sticky ? S_ISVTX : 0) |
           rights->owner << 6 | group_class(rights) << 3 | rights->other;
}

const struct named_entry *rights_find(const struct rights *rights, unsigned id, bool is_group)
{
    for (size_t i = 0; i < rights->count; i++)
        if (rights->named[i].id == id && rights->named[i].is_group == is_group)
            return &rights->named[i];
    return NULL;
}

/* The mask that the grants in `rights` make of `plain`. The kernel ignores an ACL whose mask is
 * empty, and a denial with it. */
static unsigned widened(unsigned plain, const struct rights *rights)
{
    bool granted = false;
    for (size_t i = 0; i < rights->count; i++) {
        granted |= rights->named[i].is_grant;
        plain |= rights->named[i].is_grant ? rights->named[i].may : 0;
    }
    return plain || !granted ? plain : MAY_EXEC;
}

static bool has_own_entries(const struct rights *rights)
{
    for (size_t i = 0; i < rights->count; i++)
        if (!rights->named[i].is_grant)
            return true;
    return false;
}

static unsigned class_before(const struct rights *now, const struct rights *base)
{
    if (base)
        return group_class(base);
    return has_own_entries(now) ? group_class(now) : now->group;
}

/* The bits of the mask that chmod has changed since the grants were made, and those that the grants
 * took from the group and a new ACL has given it. */
static unsigned changed_bits(const struct rights *now, const struct rights *base)
{
    const unsigned before = class_before(now, base), expected = widened(before, now);
    return (group_class(now) ^ expected) | (now->group & expected & ~before);
}

struct rights rights_without_grants(const struct rights *now, const struct rights *base)
{
    const unsigned before = class_before(now, base), changed = changed_bits(now, base);
    const unsigned added = widened(before, now) & ~before;
    struct rights plain = {.owner = now->owner,
                           .group = now->group,
                           .other = now->other,
                           .mask = (before & ~changed) | (group_class(now) & changed),
                           .sticky = now->sticky};
    if (base && now->group == (base->group & ~added))
        plain.group = base->group;
    for (size_t i = 0; i < now->count; i++) {
        struct named_entry entry = now->named[i];
        const struct named_entry *old = base ? rights_find(base, entry.id, entry.is_group) : NULL;
        if (old && entry.may == (old->may & ~added))
            entry.may = old->may;
        if (!entry.is_grant)
            add_named(&plain, entry);
        else if (entry.is_group)
            plain.sticky = false;
    }
    plain.masked = now->masked && (plain.count || (base && base->masked));
    if (!plain.masked)
        plain.group = plain.mask;
    return plain;
}

/* Gives `plain` the grants that other accounts have in `now`, and a mask that lets all through. */
static void add_other_grants(struct rights *plain, const struct rights *now, unsigned id)
{
    for (size_t i = 0; i < now->count; i++)
        if (now->named[i].is_grant && now->named[i].id != id)
            add_named(plain, now->named[i]);
    const unsigned before = group_class(plain);
    plain->mask = widened(before, plain);
    plain->masked |= plain->count > 0;
    const unsigned added = plain->mask & ~before;
    plain->group &= ~added;
    for (size_t i = 0; i < plain->count; i++) {
        if (!plain->named[i].is_grant)
            plain->named[i].may &= ~added;
        else if (plain->named[i].is_group)
            plain->sticky = true;
    }
}

struct rights rights_with_grant(const struct rights *now, const struct rights *base, unsigned id,
                                unsigned may, bool sticky)
{
    struct rights next = rights_without_grants(now, base);
    add_named(&next, (struct named_entry){id, may, false, true});
    if (sticky && !next.sticky)
        add_named(&next, (struct named_entry){id, 0, true, true});
    add_other_grants(&next, now, id);
    return next;
}

struct rights rights_after_grant(const struct rights *now, const struct rights *base, unsigned id)
{
    struct rights next = rights_without_grants(now, base);
    add_other_grants(&next, now, id);
    /* A chmod by the user must still show when the next context leaves. */
    const unsigned changed = changed_bits(now, base);
    next.mask &= group_class(now) | ~changed;
    /* The bit that keeps a mask from being empty would then pass for the user's own. */
    if (changed && next.mask & ~group_class(now))
        next.mask = group_class(now);
    return next;
}
