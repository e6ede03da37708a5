/* A plan that root accepts has clean paths in order, and reads back as it is written. */
#include "format/plan.h"
#include "fuzz.h"

static void fuzz(struct buf *input)
{
    AUTO_PLAN struct plan plan = {0}, again = {0};
    if (plan_read(input, &plan) < 0)
        return;
    CHECK(is_uuid(plan.context) && path_is_clean(plan.store) && plan.ttl >= 0);
    CHECK(!plan.home || path_is_clean(plan.home));
    CHECK(plan.limits.processes >= 0 && plan.limits.memory >= 0 && plan.limits.cpu >= 0);
    for (size_t i = 0; i < plan.zone_count; i++) {
        const struct zone *zone = &plan.zones[i];
        CHECK(path_is_clean(zone->path) && !strstr(zone->path, "/../"));
        CHECK(i == 0 || path_compare(zone[-1].path, zone->path) < 0);
        CHECK(plan_zone_at(&plan, zone->path) == zone);
    }
    for (size_t i = 0; i < plan.lent.count; i++)
        CHECK(path_is_clean(plan.lent.item[i]));
    AUTO_BUF struct buf first = {0}, second = {0};
    plan_write(&plan, &first);
    AUTO_BUF struct buf text = copy_of(first.data, first.size);
    CHECK(plan_read(&text, &again) == 0);
    plan_write(&again, &second);
    CHECK(same_bytes(&first, &second));
}
