/* Two bytes of mode, then an ACL's xattr: it is written as it was read, and a grant gives nobody
 * else a right. The same bytes are also read as a node's list of xattrs. */
#include "base/node.h"
#include "fuzz.h"
#include "root/ledger/rights.h"

enum { AGENT = 70000 };

static void check_xattrs(const struct buf *input)
{
    const struct node node = {.mode = S_IFREG, .extra = input->data, .extra_size = input->size};
    AUTO_BUF struct buf again = {0};
    struct xattr xattr;
    for (size_t offset = 0; node_next_xattr(&node, &offset, &xattr);)
        node_add_xattr(&again, &xattr);
    CHECK(again.size <= input->size &&
          (!again.size || !memcmp(again.data, input->data, again.size)));
}

static void fuzz(struct buf *input)
{
    check_xattrs(input);
    if (input->size < 2)
        return;
    const unsigned mode = ((uint8_t)input->data[0] << 8 | (uint8_t)input->data[1]) & 07777;
    AUTO_RIGHTS struct rights rights = {0}, again = {0};
    if (rights_decode(mode, input->data + 2, input->size - 2, &rights) < 0)
        return;
    AUTO_BUF struct buf first = {0}, second = {0};
    rights_encode(&rights, &first);
    CHECK(rights_decode(mode, first.data, first.size, &again) == 0);
    rights_encode(&again, &second);
    CHECK(same_bytes(&first, &second));
    if (rights_find(&rights, AGENT, false) || rights_find(&rights, AGENT, true))
        return;
    AUTO_RIGHTS struct rights granted = rights_with_grant(&rights, &rights, AGENT, MAY_ALL, false);
    const unsigned mask = rights.masked ? rights.mask : MAY_ALL;
    CHECK(granted.other == rights.other && granted.owner == rights.owner);
    CHECK(!(granted.group & granted.mask & ~(rights.group & mask)));
}
