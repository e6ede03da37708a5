/* Notes refused changes for the user's summary: see format/refusals.h. None of this can fail a
 * call, or changes a verdict. */
#pragma once

#include "format/refusals.h"
#include "warden/trap/call.h"

/* What the call would do, as a verb. */
NEVER_NULL const char *refusal_act(const struct trapped_call *call);
void refusal_note(const struct trapped_call *call, enum refusal_kind kind, const char *path,
                  const char *cause);
/* For a call that leaves the zones, where the kernel decides. `located` is call_locate's result. */
void refusal_foresee(const struct trapped_call *call, int located);
