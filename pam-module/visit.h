/* A PAM session in a context: the keeper counts it for as long as the host holds a connection. */
#pragma once

#include "pam-module/call.h"

/* Both give a PAM status, and tell the caller why they fail. A `direct` session's command may run
 * outside the namespaces, so the host gets the context's caps and PAM its environment. */
int visit_open(const struct call *call, bool direct);
/* PAM_IGNORE if none is open. It needs only `pam` and `flags`: the account may have ended. */
int visit_close(const struct call *call);
