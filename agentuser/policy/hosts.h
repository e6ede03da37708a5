/* The terms of [network]: which hosts a context may reach. Pure.
 *
 * A list holds patterns, parted by commas or blanks: NAME, *.NAME (all below it, not NAME itself),
 * `*`, an address or a CIDR range, each with an optional :PORT. No port means every port. The most
 * specific host wins, then a rule with a port, then the stricter ruling. `*` grants no address
 * that is not public; `localhost` stands for the loopback addresses too. */
#pragma once

#include "policy/address.h"
#include "policy/terms.h"

enum { HOST_SIZE = 256, MOST_HOST_RULES = 2048 };

struct endpoint {
    char host[HOST_SIZE]; /* in lower case, with no brackets and no last dot */
    int port;             /* 0 if none is known */
};

/* Reads HOST, HOST:PORT or [IPV6]:PORT, with no wildcard. Fails with a message. */
int endpoint_parse(const char *text, int default_port, struct endpoint *ret);
/* The reverse. */
NEVER_NULL char *endpoint_text(const char *host, int port);

/* These check the value of a key, and fail with a message. */
int hosts_check_list(const char *list);    /* allow, ask, deny; `none` is the empty list */
int hosts_check_choice(const char *value); /* hosts: all, none or a list */
int hosts_check_publish(const char *list); /* publish */
/* Reads PORT or HOSTPORT:PORT. Fails with a message. */
int hosts_parse_publish(const char *word, int *ret_outer, int *ret_inner);

struct host_verdict {
    enum ruling ruling;
    const char *rule; /* its origin, which the terms own; NULL if no rule matches */
    bool by_address;  /* that rule is an address or a range */
};
/* `host` is a name or an address; anything else is denied. Port 0 meets only rules without one. */
struct host_verdict hosts_judge(const struct terms *terms, const char *host, int port);
/* Whether they ask for anything less than the user's own network. */
bool hosts_restrict(const struct terms *terms);
/* Whether the context holds its hosts only to hand them down. */
bool hosts_children_only(const struct terms *terms);
/* Fails with a message that names a host, if `inner` is anywhere less strict than `outer`. */
int hosts_within(const struct terms *inner, const struct terms *outer);
/* Whether a pattern of the list matches. Here `*` matches every host. */
bool hosts_list_has(const char *list, const char *host, int port);
