/* Decides one trapped call: refuses it, or readies it (journal, saved version, a right that the
 * plan allows) for the kernel, which then checks it as it would any other. So a thread that changes
 * its arguments behind our back can dodge the journal, but gains no right. */
#pragma once

#include "warden/trap/call.h"

/* JUDGE_CONTINUE; JUDGE_WAITS for the user's answer; or else the call's own result: 0 or -errno.
 * Acts as the user. */
int judge(struct warden *warden, struct trap *trap);
