#include "differences.h"

#include <errno.h>

/* clang-format off */
const struct difference differences[] = {
    {"A setuid mode", false, ASKS_SETUID, .errors = {EPERM}},
    {"A setgid mode", false, ASKS_SETGID, .errors = {EPERM}},
    {"Writing by a removed name", false, NAME_REMOVED, .errors = {ESTALE}},
    {"The link count", false, SEVERAL_NAMES | ASKS_NAME, .fields = 1 << FIELD_LINKS},
    {"The ctime", false, NAMED, .fields = 1 << FIELD_CTIME},
    {"A symlink's atime", false, 0, .fields = 1 << FIELD_LINK_ATIME},
    {"A grant", true, 0, .fields = 1 << FIELD_CTIME},
    {"A group bit", true, ASKS_MODE, .fields = 1 << FIELD_GROUP_BITS},
    {"`O_NOATIME`", true, ASKS_NOATIME, .errors = {EPERM}},
    {"A directory that you cannot list", true, UNLISTED, .errors = {EACCES}},
    {"A FIFO or socket", true, SPECIAL_FILE | PLANTED | ASKS_FILE, .errors = {EACCES}},
    {"A file with several names", true, SEVERAL_NAMES | ASKS_FILE, .errors = {EACCES, EPERM}},
};
/* clang-format on */
const size_t difference_count = COUNT(differences);

static bool applies(const struct difference *it, bool acl, unsigned facts)
{
    return (acl || !it->only_acl) && (facts & it->facts) == it->facts;
}

const struct difference *difference_for(bool acl, unsigned facts, int error)
{
    for (const struct difference *it = differences; it < differences + difference_count; it++)
        if (applies(it, acl, facts) && (error == it->errors[0] || error == it->errors[1]))
            return it;
    return NULL;
}

unsigned differing_fields(bool acl, unsigned facts)
{
    unsigned fields = 0;
    for (const struct difference *it = differences; it < differences + difference_count; it++)
        fields |= applies(it, acl, facts) ? it->fields : 0;
    return fields;
}
