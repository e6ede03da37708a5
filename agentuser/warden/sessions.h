/* Counts those who have entered a context that lives on without a command. When the last one has
 * left, the agent's files are handed back; the next to enter gets them lent again. */
#pragma once

#include "warden/access/state.h"

enum session_kind { NO_SESSION, SESSION_INSIDE, SESSION_DIRECT };

/* A direct session runs outside the namespaces and unseen by us, so it gets the grants of
 * the basic level. Both fail with a message. */
int session_enter(struct warden *warden, enum session_kind kind);
/* Unless `now`, the files are left for later, as the journal is another's. */
int session_leave(struct warden *warden, enum session_kind kind, bool now);
/* Hands back if that is due and the processes that were left behind have ended by now. */
int sessions_rest(struct warden *warden);
/* After a thaw, which lends by a list of its own. */
void sessions_thawed(void);
