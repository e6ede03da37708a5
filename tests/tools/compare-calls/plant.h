/* The user's tree, as it is before the calls. */
#pragma once

#include <stdint.h>

/* Fills the current directory, whose path is `tree`. A seed always gives the same tree. */
void plant(uint64_t seed, const char *tree);
