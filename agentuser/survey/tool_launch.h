/* The tools' part in a launch whose zones are decided: their variables and their symlinks. */
#pragma once

#include "survey/launch.h"
#include "survey/survey.h"

/* Passes on the variables that the tools read, less their secrets, unless the environment has them
 * already. Tells the user what was left out, and which of them name a hidden path. */
void tool_launch(const struct survey *survey, struct launch *launch);
