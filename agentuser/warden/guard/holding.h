/* Keeps the agent's copies of guarded files, from the start of a watched run to its end, and the
 * store's list of the changes that wait (guard/waiting.h). Hold the warden's lock. */
#pragma once

#include "warden/access/state.h"

/* Lets the agent see what waits: at the start, and after each command of the user's. Without a
 * plan, it only takes over the list. Fails with a message. */
int holding_start(struct warden *warden);
/* Weighs each file, and brings the list up to date. */
void holding_look(bool thorough);
/* Only the second. */
void holding_save(void);
/* After root has mounted zones anew, perhaps over the copies. */
void holding_show_again(void);
/* Once the agent is dead: the user's files come back, and stand-ins go. */
void holding_finish(void);
