/* IP addresses and ranges, and which of them lie on the open internet. Pure. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/* IPv4 is held in its mapped form, ::ffff:A.B.C.D. One address has 128 bits. */
struct range {
    struct in6_addr base;
    int bits;
};

enum address_class {
    ADDRESS_PUBLIC,
    ADDRESS_UNSPECIFIED,
    ADDRESS_LOOPBACK,
    ADDRESS_PRIVATE,
    ADDRESS_LINK_LOCAL,
    ADDRESS_SHARED,   /* carrier-grade NAT, and the VPNs that borrow its range */
    ADDRESS_RESERVED, /* multicast, and whatever else is not routed to a host */
};

/* Reads ADDRESS or ADDRESS/BITS. A mapped, NAT64 or 6to4 address gives the IPv4 one inside it. */
bool range_parse(const char *text, struct range *ret);
bool range_covers(const struct range *outer, const struct range *inner);
/* Public only if all of it is. */
enum address_class range_classify(const struct range *range);
/* Whether any of it is public. */
bool range_has_public(const struct range *range);
/* As range_classify, for one address as text. What is no address is reserved. */
enum address_class address_classify(const char *text);
const char *address_class_name(enum address_class kind);
