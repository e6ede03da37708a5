#include "client/devices.h"

#include "base/error.h"
#include "policy/services.h"
#include "terminal/output.h"
#include "terminal/prompt.h"

#include <string.h>

static bool is_agreed(const char *path)
{
    char answer[ANSWER_SIZE];
    AUTO_FREE char *question = xprintf("Let the agent open %s? [y/N] ", path);
    if (prompt_ask(question, true, answer) == 0)
        return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
    say("%s is not lent, since nobody answered (--device lends it without a question)", path);
    return false;
}

void devices_ask(struct launch *launch)
{
    CLEANUP(strings_free) struct strings all = TAKE(launch->plan.services, (struct strings){0});
    for (size_t i = 0; i < all.count; i++) {
        const char *name = all.item[i], *path = service_argument(name, "device");
        if (!path || services_ruling(&launch->terms, name) != RULING_ASK || is_agreed(path))
            strings_add(&launch->plan.services, name);
        else
            terms_add(&launch->terms, SERVICES, ruling_name(RULING_DENY), name, "your answer");
    }
}
