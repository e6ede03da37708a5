#include "base/acting.h"

#include <errno.h>
#include <sys/fsuid.h>

uid_t act_as(uid_t uid)
{
    /* The call reports no error; only asking again shows whether it worked. */
    uid_t before = (uid_t)setfsuid(uid);
    if (before != uid && (uid_t)setfsuid((uid_t)-1) != uid)
        abort();
    return before;
}

void act_as_before(const uid_t *uid)
{
    int saved = errno;
    act_as(*uid);
    errno = saved;
}
