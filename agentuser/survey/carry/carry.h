/* The user's settings, less their secrets, for the agent's home: a profile's `carry` and `add`. */
#pragma once

#include "settings/scrub.h"
#include "survey/launch.h"
#include "survey/survey.h"

/* What was carried, for a child context to inherit: names below the home, with colons between. */
#define CARRIED_VARIABLE "AGENTUSER_CARRIED"

/* Fills the launch's cargo and adds to its notices, once its plan and environment are settled. It
 * changes nothing on disk. Fails, with a message, only for a mistake in the profile. */
int carry_prepare(const struct survey *survey, struct launch *launch);
/* Adds what the profile takes for a secret. */
void carry_read_secrecy(const struct profile *profile, struct secrecy *ret);
