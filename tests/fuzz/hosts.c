/* Lines: a host, the parent's allow and deny, and the child's allow. A child that is found to be
 * within its parent reaches no host that the parent cannot. */
#include "policy/hosts.h"
#include "fuzz.h"

static bool add(struct terms *terms, const char *key, const char *list)
{
    terms_add(terms, "network", key, list, "file");
    return hosts_check_list(list) == 0;
}

static void fuzz(struct buf *input)
{
    AUTO_LINES struct strings lines = lines_of(input);
    struct endpoint to, again;
    struct range range;
    int outer, inner;
    if (hosts_parse_publish(lines.item[0], &outer, &inner) == 0)
        CHECK(outer >= 0 && outer < 65536 && inner > 0 && inner < 65536);
    if (range_parse(lines.item[0], &range))
        CHECK(range.bits >= 0 && range.bits <= 128 && range_covers(&range, &range));
    if (endpoint_parse(lines.item[0], 443, &to) < 0)
        return;
    CHECK(*to.host && is_printable(to.host) && !strpbrk(to.host, " /@*[]"));
    AUTO_FREE char *text = endpoint_text(to.host, to.port);
    CHECK(endpoint_parse(text, 0, &again) == 0);
    CHECK(strcmp(to.host, again.host) == 0 && to.port == again.port);
    AUTO_TERMS struct terms parent = {0}, child = {0};
    if (lines.count < 4 || !add(&parent, "allow", lines.item[1]) ||
        !add(&parent, "deny", lines.item[2]) || !add(&child, "allow", lines.item[3]))
        return;
    if (hosts_within(&child, &parent) == 0)
        CHECK(hosts_judge(&child, to.host, to.port).ruling >=
              hosts_judge(&parent, to.host, to.port).ruling);
}
