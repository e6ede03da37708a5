/* The one lock. It covers all of `struct warden`, and all that warden/record remembers. */
#pragma once

void warden_lock(void);
void warden_unlock(void);
/* Lets a thread that waits for it go first. */
void warden_give_way(void);
