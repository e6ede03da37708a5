/* Programs on PATH that the user installed under the home, and what they need in order to run. */
#pragma once

#include "survey/showing.h"

/* Shows those, and `command`, which may be NULL, and sets PATH. The directory above a bin is shown
 * whole if it holds one of `marks`. No symlink is followed that lies where an agent can create
 * files. */
void programs_show(struct showing *showing, const struct strings *marks, const char *command);
