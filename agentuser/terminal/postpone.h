/* Puts off the signals that would end us, until our last words are written. Without
 * postpone_signals, the others do nothing. */
#pragma once

/* From now on such a signal is only noted. A second one of its kind acts at once. */
void postpone_signals(void);
/* From now on they stay pending, for the relay to pass on. Returns postponed_signal(). */
int postpone_block(void);
/* The signal that was noted, or 0. */
int postponed_signal(void);
/* Lets one that was noted or is pending act. */
void postpone_end(void);
