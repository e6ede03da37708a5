/* Makes the index and the hints anew from the contexts' records, with every context active. If that
 * fails, the index is invalid. */
#pragma once

#include "store/index.h"

/* For one who holds the lock. */
void reindex(const char *stores, struct index *index);
void reindex_all(void);
