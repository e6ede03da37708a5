/* Decides one trapped call. Hold the warden's lock. */
#pragma once

#include "warden/trap/call.h"
#include "warden/trap/opening.h"

/* Gives JUDGE_CONTINUE if the kernel is to go on with it, JUDGE_OPENS with a file to open for it,
 * or the call's own result. With JUDGE_WAITS it is to be judged again: after the user's answer, or
 * after `save` if that is due now. With no `save`, even a large file is saved at once. */
int judge(struct warden *warden, struct trap *trap, struct long_save *save, struct opening *ret);
