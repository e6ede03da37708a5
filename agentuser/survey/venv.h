/* The interpreter of a project's Python environment, wherever it is installed. */
#pragma once

#include "survey/showing.h"

/* Looks for an environment with that name from the current directory up to the top of the work
 * tree, or at an absolute path. Its links and its pyvenv.cfg are the agent's to write, so all that
 * they can bring is what proves to be a Python's installation. */
void venv_show(struct showing *showing, const char *name, const char *rule);
