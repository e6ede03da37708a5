/* Judges a trapped call and answers it. One whose file takes long to save is set aside, so that it
 * holds up nobody else. */
#pragma once

#include "warden/trap/questions.h"

/* `wakeup` is the eventfd by which the main thread hears of new work. */
void answers_start(struct warden *warden, int listener, int wakeup);
/* For a call that has just been trapped. Do not hold the lock. */
void answer_trap(struct trap *trap);
/* Call these with the lock held. They release it before they answer. */
void answer_judged(struct trap *trap);
void answer_with(const struct trap *trap, int error);
/* Says whether the main thread must be woken for the next change. */
void answers_wake_for_next(bool wake);
