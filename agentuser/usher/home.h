/* Where the account's home is. All fail with -errno. */
#pragma once

/* Sets HOME: to `shown` if that is given and the context has mounts, else to `own`. */
int home_settle(const char *own, const char *shown);
/* Sets HOME to the path that the home has outside the namespaces. */
int home_seen_from_outside(void);
/* Where the context has no /etc/profile of its own, a login shell gets its PATH back from a
 * variable, by a line in ~/.profile. This provides both. */
void home_remember_path(void);
