#include "differences.h"

#include <errno.h>

const struct difference differences[] = {
    {"A setuid mode", false, ASKS_SETUID, .errors = {EPERM}},
    {"A setgid mode", false, ASKS_SETGID, .errors = {EPERM}},
    {"A grant moves the ctime", true, .fields = 1 << FIELD_CTIME},
};
const size_t difference_count = COUNT(differences);

const struct difference *difference_for(bool acl, unsigned facts, int error)
{
    for (const struct difference *it = differences; it < differences + difference_count; it++)
        if ((acl || !it->only_acl) && it->facts && (facts & it->facts) == it->facts &&
            (error == it->errors[0] || (error && error == it->errors[1])))
            return it;
    return NULL;
}

unsigned differing_fields(bool acl)
{
    unsigned fields = 0;
    for (size_t i = 0; i < difference_count; i++)
        fields |= acl || !differences[i].only_acl ? differences[i].fields : 0;
    return fields;
}
