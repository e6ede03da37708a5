#include "warden/grant/decide.h"

#include "format/identity.h"

static unsigned zone_allows(const struct situation *it)
{
    const bool directory = S_ISDIR(it->mode);
    if (it->kind == ZONE_HIDE || (it->kind == ZONE_PRIVATE && !directory))
        return 0;
    /* What the user cannot list cannot be scanned, so the agent may not pass through either. */
    if (directory && (~it->user_may & (MAY_READ | MAY_EXEC)))
        return MAY_READ;
    bool writable = it->kind == ZONE_WRITE && !it->pinned;
    if (directory && it->kind != ZONE_READ && !writable)
        writable = it->owned || it->mode & S_ISVTX;
    if (it->unused && !(it->kind == ZONE_WRITE && !it->pinned && it->mode & S_IWOTH))
        writable = false;
    return writable && !it->frail ? MAY_ALL : MAY_READ | MAY_EXEC;
}

struct verdict rights_decide(const struct situation *it)
{
    const bool directory = S_ISDIR(it->mode), regular = S_ISREG(it->mode);
    if (S_ISLNK(it->mode))
        return (struct verdict){0};
    const unsigned other = it->mode & MAY_ALL;
    struct verdict verdict = {.may = zone_allows(it) & it->user_may};
    if (!directory && (it->linked || !regular))
        verdict.may &= other;
    /* The bits that the mount refuses whatever the ACL says. */
    unsigned moot = it->read_only && (directory || regular) ? MAY_WRITE : 0;
    if (it->gated && regular)
        moot |= MAY_READ | MAY_EXEC;
    verdict.sticky = directory && verdict.may & MAY_WRITE && (it->kind != ZONE_WRITE || it->pinned);
    verdict.restricts = other & ~verdict.may & ~moot ||
                        (verdict.sticky && other & MAY_WRITE && !(it->mode & S_ISVTX));
    verdict.needed = verdict.restricts || verdict.sticky || verdict.may & ~other & ~moot;
    return verdict;
}
