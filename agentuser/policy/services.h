/* The [services] section of the terms: things of the user's that a context gets only if a line says
 * so. A service's name is "sign", "paste", "device PATH" or "forward PORT|SOCKET". The last line
 * that matches a name decides. A `deny` line may have wildcards, or only the kind. Pure.
 *
 * survey/services.h resolves the paths in these lines and lists the names in the plan, where root
 * holds them against the administrator's cap and logs them. A child has its parent's services,
 * but for a device in one of its zones. */
#pragma once

#include "format/service.h"
#include "policy/terms.h"

#define SERVICES "services"

/* The line that decides on a name, or NULL. */
const struct term *services_find(const struct terms *terms, const char *name);
/* Deny, unless a line says otherwise. */
enum ruling services_ruling(const struct terms *terms, const char *name);
/* Adds each name that is allowed or to be asked for, once. */
void services_list(const struct terms *terms, struct strings *out);
/* Fails with a message unless `held` has each service that a child's options name. */
int services_within(const struct terms *wished, const struct strings *held);
