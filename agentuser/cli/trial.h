/* A whole run and its revert, by the commands that a user would type. It has a project and a store
 * of its own, so the user's list of contexts stays as it is. */
#pragma once

/* Works in a new directory in `place`, which it removes. Gives 1 if all was reverted, and 0 if only
 * the new file was. Fails with a message. */
int trial_run(const char *place);
