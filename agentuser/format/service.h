/* A service's name, as profiles, plans and agentuser.conf have it: "sign", "paste", "device PATH"
 * or "forward PORT|SOCKET". A pattern is a name with wildcards, a directory, or only the kind. */
#pragma once

#include "base/text.h"

/* Checks a name or a pattern, and gives it in its one spelling, to be freed. A relative path is
 * taken from `base`, unless that is NULL. Fails with a message. */
int service_parse(const char *typed, bool is_pattern, const char *base, char **ret);
/* What follows the kind in a name, or NULL if it is of another kind. */
const char *service_argument(const char *name, const char *kind);

bool service_covers(const char *pattern, const char *name);
/* Fails with a message. */
int service_pattern_add(struct strings *patterns, const char *typed);
bool service_is_listed(const struct strings *patterns, const char *name);
