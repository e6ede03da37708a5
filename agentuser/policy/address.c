#include "policy/address.h"

#include "base/mem.h"

#include <arpa/inet.h>
#include <string.h>

enum { ALL_BITS = 128, MAPPED_BITS = 96 };

// clang-format off
#define V4(a, b, c, bits) {{.s6_addr = {[10] = 0xff, 0xff, a, b, c}}, MAPPED_BITS + (bits)}
#define V6(bits, ...) {{.s6_addr = {__VA_ARGS__}}, bits}
// clang-format on

/* The first match counts. */
static const struct {
    struct range range;
    enum address_class kind;
} special[] = {
    {V4(0, 0, 0, 8), ADDRESS_UNSPECIFIED},
    {V4(10, 0, 0, 8), ADDRESS_PRIVATE},
    {V4(100, 64, 0, 10), ADDRESS_SHARED},
    {V4(127, 0, 0, 8), ADDRESS_LOOPBACK},
    {V4(169, 254, 0, 16), ADDRESS_LINK_LOCAL},
    {V4(172, 16, 0, 12), ADDRESS_PRIVATE},
    {V4(192, 0, 0, 24), ADDRESS_RESERVED},
    {V4(192, 168, 0, 16), ADDRESS_PRIVATE},
    {V4(198, 18, 0, 15), ADDRESS_RESERVED},
    {V4(224, 0, 0, 3), ADDRESS_RESERVED},
    {V6(128, 0), ADDRESS_UNSPECIFIED},
    {V6(128, [15] = 1), ADDRESS_LOOPBACK},
    {V6(48, 0, 0x64, 0xff, 0x9b, 0, 1), ADDRESS_PRIVATE}, /* a site's own NAT64 */
    {V6(32, 0x20, 0x01), ADDRESS_RESERVED},               /* Teredo */
    {V6(7, 0xfc), ADDRESS_PRIVATE},
    {V6(10, 0xfe, 0x80), ADDRESS_LINK_LOCAL},
    {V6(10, 0xfe, 0xc0), ADDRESS_PRIVATE},
};

static const struct range all_v4 = V4(0, 0, 0, 0), global_v6 = V6(3, 0x20);

static bool begins_with(const struct range *range, const struct range *prefix)
{
    const size_t whole = (size_t)prefix->bits / 8;
    const int rest = prefix->bits % 8;
    const uint8_t *one = range->base.s6_addr, *other = prefix->base.s6_addr;
    return range->bits >= prefix->bits && memcmp(one, other, whole) == 0 &&
           (!rest || (one[whole] ^ other[whole]) >> (8 - rest) == 0);
}

bool range_covers(const struct range *outer, const struct range *inner)
{
    return begins_with(inner, outer) && begins_with(inner, &all_v4) == begins_with(outer, &all_v4);
}

static void unwrap(struct range *range)
{
    static const struct range wrappers[] = {V6(96, 0, 0x64, 0xff, 0x9b), V6(16, 0x20, 0x02)};
    for (size_t i = 0; i < COUNT(wrappers); i++) {
        if (range->bits == ALL_BITS && begins_with(range, &wrappers[i])) {
            struct in6_addr inner = all_v4.base;
            memcpy(inner.s6_addr + MAPPED_BITS / 8, range->base.s6_addr + wrappers[i].bits / 8, 4);
            range->base = inner;
        }
    }
}

bool range_parse(const char *text, struct range *ret)
{
    const char *slash = strchrnul(text, '/');
    char address[INET6_ADDRSTRLEN] = "";
    if (slash - text >= INET6_ADDRSTRLEN)
        return false;
    memcpy(address, text, (size_t)(slash - text));
    *ret = all_v4;
    if (inet_pton(AF_INET, address, ret->base.s6_addr + MAPPED_BITS / 8) != 1) {
        ret->bits = 0;
        if (inet_pton(AF_INET6, address, &ret->base) != 1)
            return false;
    }
    const size_t digits = *slash ? strspn(slash + 1, "0123456789") : 0;
    if (*slash && (digits < 1 || digits > 3 || slash[digits + 1]))
        return false;
    ret->bits = *slash ? ret->bits + (int)strtol(slash + 1, NULL, 10) : ALL_BITS;
    unwrap(ret);
    return ret->bits <= ALL_BITS;
}

enum address_class range_classify(const struct range *range)
{
    for (size_t i = 0; i < COUNT(special); i++)
        if (range_covers(&special[i].range, range) || range_covers(range, &special[i].range))
            return special[i].kind;
    return begins_with(range, &all_v4) || begins_with(range, &global_v6) ? ADDRESS_PUBLIC
                                                                         : ADDRESS_RESERVED;
}

bool range_has_public(const struct range *range)
{
    for (size_t i = 0; i < COUNT(special); i++)
        if (range_covers(&special[i].range, range))
            return false;
    return begins_with(range, &all_v4) || begins_with(range, &global_v6) ||
           begins_with(&global_v6, range);
}

enum address_class address_classify(const char *text)
{
    struct range range;
    return range_parse(text, &range) ? range_classify(&range) : ADDRESS_RESERVED;
}

const char *address_class_name(enum address_class kind)
{
    static const char *const names[] = {"public",     "unspecified",       "loopback", "private",
                                        "link-local", "carrier-grade NAT", "reserved"};
    return names[kind];
}
