/* revert --patch: asks about each selected change, and leaves selected what was picked. */
#pragma once

#include "report/undoing.h"

void pick_changes(struct undoing *undoing);
