#include "base/landlock.h"

#include "base/error.h"
#include "base/mem.h"

#include <sys/syscall.h>
#include <unistd.h>

enum { LANDLOCK_WITH_SCOPES = 6, SCOPE_ABSTRACT_SOCKETS = 1, SCOPE_SIGNALS = 2 };

bool scope_is_supported(void)
{
    const unsigned ask_version = 1;
    return syscall(SYS_landlock_create_ruleset, NULL, 0, ask_version) >= LANDLOCK_WITH_SCOPES;
}

int scope_install(void)
{
    const uint64_t rules[] = {0, 0, SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS};
    AUTO_CLOSE int set = or_errno(syscall(SYS_landlock_create_ruleset, rules, sizeof rules, 0));
    return set < 0 ? set : or_errno(syscall(SYS_landlock_restrict_self, set, 0));
}
