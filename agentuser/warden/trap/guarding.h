/* A call that would change a guarded file changes the agent's copy: see docs/guards.md. */
#pragma once

#include "warden/trap/call.h"

/* For a call that is located. JUDGE_UNGUARDED if it is to be judged like any other. */
int judge_guarded(struct trapped_call *call);
