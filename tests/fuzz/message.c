/* What an agent can send to the keeper and the broker: a packet, and a child's order.
 * No order gives a child more than its parent has. */
#include "base/channel.h"
#include "broker/child_order.h"
#include "fuzz.h"

#include <sys/socket.h>

static void check_packet(const struct buf *input)
{
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0);
    AUTO_CLOSE int sender = pair[0], receiver = pair[1];
    AUTO_MESSAGE struct message message = {0};
    CHECK(send(sender, input->data, input->size, 0) == (ssize_t)input->size);
    if (channel_receive(receiver, &message) > 0)
        CHECK(memchr(input->data, '\n', input->size) == input->data + input->size - 1);
}

static void check_child(const struct wishes *wishes)
{
    enum { TIME_LEFT = 3600 };
    AUTO_PLAN struct plan parent = {0}, child = {0};
    plan_set_zone(&parent, ZONE_HIDE, "/h", 0, "rule");
    plan_set_zone(&parent, ZONE_WRITE, "/h/w", 0, "rule");
    plan_set_zone(&parent, ZONE_READ, "/h/w/r", ZONE_GUARDED, "rule");
    plan_set_zone(&parent, ZONE_HIDE, "/h/w/s", 0, "rule");
    plan_set_zone(&parent, ZONE_PROTECT, "/h/p", 0, "rule");
    if (subset_plan(&parent, TIME_LEFT, wishes, &child) < 0)
        return;
    CHECK(child.ttl > 0 && child.ttl <= TIME_LEFT);
    for (size_t i = 0; i < child.zone_count + parent.zone_count; i++) {
        const char *path =
            i < child.zone_count ? child.zones[i].path : parent.zones[i - child.zone_count].path;
        const struct zone *inner = plan_zone_at(&child, path), *outer = plan_zone_at(&parent, path);
        CHECK(path_is_clean(path));
        CHECK(zone_kind_within(inner ? inner->kind : ZONE_READ, outer ? outer->kind : ZONE_READ));
    }
}

static void fuzz(struct buf *input)
{
    check_packet(input);
    CLEANUP(child_order_free) struct child_order order = {0};
    if (child_order_read(input, &order) < 0)
        return;
    CHECK(order.command.count && (!order.directory || path_is_clean(order.directory)));
    check_child(&order.wishes);
}
