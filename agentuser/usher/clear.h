/* Removes what the account has left in places that it shares with others, once it has run outside
 * the namespaces. */
#pragma once

/* Removes its System V objects, and its files below these directories. Fails with a message. */
int clear_leavings(char *const *directories);
