#include "differences.h"

#include <errno.h>

/* clang-format off */
const struct difference differences[] = {
    {"A setuid mode", BOTH, ASKS_SETUID, .errors = {EPERM}},
    {"A setgid mode", BOTH, ASKS_SETGID, .errors = {EPERM}},
    {"`openat2`", BOTH, ASKS_PATH_HOW, .left_out = true},
    {"A removed name", BOTH, NAME_REMOVED, .errors = {ESTALE, EXDEV}},
    {"A device", BOTH, DEVICE | ASKS_FILE, .errors = {EACCES}},
    {"The link count", BOTH, SEVERAL_NAMES | ASKS_NAME, .fields = 1 << FIELD_LINKS},
    {"The ctime", BOTH, NAMED, .fields = 1 << FIELD_CTIME},
    {"A symlink's atime", BOTH, 0, .fields = 1 << FIELD_LINK_ATIME},
    {"`futimens`", VIEW, ASKS_TIMES_READING, .left_out = true},
    {"A grant", ACL, 0, .fields = 1 << FIELD_CTIME},
    {"A group bit", ACL, ASKS_MODE, .fields = 1 << FIELD_GROUP_BITS},
    {"`O_NOATIME`", ACL, ASKS_NOATIME, .errors = {EPERM}},
    {"A directory that you cannot list", ACL, UNLISTED, .errors = {EACCES}},
    {"A FIFO or socket", ACL, SPECIAL_FILE | PLANTED | ASKS_FILE, .errors = {EACCES}},
    {"The atime", ACL, NAMED, .fields = 1 << FIELD_ATIME},
    {"A removed file", ACL, NAME_REMOVED | PLANTED, .errors = {EACCES, EPERM}},
    {"A setgid file", ACL, SETGID_FILE | ASKS_FILE, .errors = {EACCES, EPERM}, .fields = 1 << FIELD_SETGID},
    {"A file with several names", ACL, SEVERAL_NAMES | ASKS_FILE, .errors = {EACCES, EPERM}},
};
/* clang-format on */
const size_t difference_count = COUNT(differences);

static bool applies(const struct difference *it, bool acl, unsigned facts)
{
    return it->methods & (acl ? ACL : VIEW) && (facts & it->facts) == it->facts;
}

const struct difference *difference_for(bool acl, unsigned facts, int error)
{
    for (const struct difference *it = differences; it < differences + difference_count; it++)
        if (applies(it, acl, facts) &&
            (error ? error == it->errors[0] || error == it->errors[1] : it->left_out))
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
