/* The administrator's config never gives a range of uids that reaches the system's own. */
#include "fuzz.h"

/* admin_config_load reads only a file of root's. */
#include "root/self/config.c" /* NOLINT(bugprone-suspicious-include) */

static void fuzz(struct buf *input)
{
    CLEANUP(admin_config_free)
    struct admin_config config = {.first_uid = 70000, .last_uid = 99999, .longest_ttl = 1};
    if (ini_read(input, "file", take_line, &config) < 0)
        return;
    CHECK(config.first_uid - VIEW_GROUPS > 1000 && config.first_uid <= config.last_uid);
    CHECK(config.last_uid <= INT32_MAX && config.per_user >= 0 && config.longest_ttl > 0);
    for (size_t i = 0; i < config.hidden.count; i++)
        CHECK(*config.hidden.item[i] == '/' || *config.hidden.item[i] == '~');
}
