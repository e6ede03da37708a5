/* Random choices. A seed always gives the same ones. */
#pragma once

#include "base/mem.h"

void dice_seed(uint64_t seed);
unsigned below(unsigned limit);
bool one_in(unsigned limit);
#define PICK(array) ((array)[below(COUNT(array))])
#define ONE_OF(...) PICK(((const int64_t[]){__VA_ARGS__}))
#define ONE_TEXT_OF(...) PICK(((const char *const[]){__VA_ARGS__}))
