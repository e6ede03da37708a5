#include "dice.h"

static uint64_t state;

void dice_seed(uint64_t seed)
{
    state = seed * UINT64_C(0x9e3779b97f4a7c15);
}

unsigned below(unsigned limit)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)(state >> 33) % limit;
}

bool one_in(unsigned limit)
{
    return below(limit) == 0;
}
