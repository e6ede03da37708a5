#include "policy/marks.h"

#include "base/path.h"
#include "policy/hosts.h"
#include "policy/profile.h"
#include "policy/zones.h"

#include <string.h>

#define MARK_VERSION "1 "
enum { LONGEST_MARK = 1024 }; /* that the keeper takes */

const char *mark_hosts(const char *value)
{
    const size_t start = strlen(MARK_VERSION);
    const bool known = strncmp(value, MARK_VERSION, start) == 0 && value[start] &&
                       hosts_check_list(value + start) == 0;
    return known ? value + start : "none";
}

static void add_covered(const char *list, const char *cover, struct strings *out)
{
    CLEANUP(strings_free) struct strings words = {0};
    AUTO_TERMS struct terms outer = {0};
    terms_add(&outer, "network", "hosts", cover, "a mark");
    split_words(list, &words);
    for (size_t i = 0; i < words.count; i++) {
        AUTO_TERMS struct terms inner = {0};
        terms_add(&inner, "network", "hosts", words.item[i], "a mark");
        if (strcasecmp(words.item[i], "none") != 0 && !strings_has(out, words.item[i]) &&
            hosts_within(&inner, &outer) == 0)
            strings_add(out, words.item[i]);
    }
}

char *mark_of_both(const char *first, const char *second)
{
    CLEANUP(strings_free) struct strings both = {0};
    add_covered(first, second, &both);
    add_covered(second, first, &both);
    AUTO_BUF struct buf list = {0};
    for (size_t i = 0; i < both.count; i++)
        if (sizeof MARK_VERSION + list.size + strlen(both.item[i]) <= LONGEST_MARK)
            buf_printf(&list, "%s%s", list.size ? "," : "", both.item[i]);
    return xprintf(MARK_VERSION "%s", list.size ? list.data : "none");
}

const char *mark_hosts_after_sensitive(const struct terms *terms)
{
    const struct term *term = terms_last(terms, "network", "after-sensitive");
    return term ? term->value : "none";
}

static unsigned watch_of(const struct zone *zone)
{
    return zone ? zone->flags & (ZONE_SENSITIVE | ZONE_WATCHED) : 0;
}

void marks_keep_watching(const struct plan *before, struct plan *after)
{
    for (size_t i = 0; i < after->zone_count; i++)
        after->zones[i].flags |= watch_of(plan_zone_at(before, after->zones[i].path));
}

const struct zone *marks_find_unwatched(const struct plan *live, const struct plan *wanted,
                                        const char *top)
{
    for (const struct zone *it = wanted->zones; it < wanted->zones + wanted->zone_count; it++) {
        const struct zone *now = plan_zone_at(live, it->path);
        const bool covered = watch_of(now) & ZONE_SENSITIVE || !(watch_of(it) & ~watch_of(now));
        if (path_below(top, it->path) && !covered && !(now && zone_lets_read(now)))
            return it;
    }
    return NULL;
}
