/* Presets: the credentials that a profile offers without knowing its user. Each gives way to what
 * the user has set up, so that no key goes to a host that it was not made for. */
#pragma once

#include "policy/terms.h"

/* Turns each preset among `terms` into an optional credential, for the user's own URL if there is
 * one, or takes it out. A key that cannot be served, or that `variables` names, goes into
 * `environment` with a notice. `home` is the lasting home, or NULL. */
void presets_settle(const struct strings *variables, const char *home, struct terms *terms,
                    struct strings *environment, struct strings *notices);
