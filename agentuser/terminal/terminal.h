/* The user's terminal, and its link to the session's pty.
 *
 * Output is always relayed. Keys are relayed only while we *hold* the terminal: it is then raw,
 * and the pty does the echo, the editing and the signals. We hold it when we are in its foreground
 * and the command *wants* it. A command wants it from the start if it is its standard input and
 * there is no pipeline to share it with; else from when it first reads it or sets its modes. */
#pragma once

#include "terminal/lines.h"
#include "terminal/pasting.h"
#include "terminal/pump.h"
#include "terminal/screen.h"

#include <stdint.h>
#include <termios.h>

struct account;

struct terminal {
    int input, output; /* the user's; -1 without one */
    int master;        /* -1 until attached, and after a hang-up */
    bool is_stdin, in_pipeline, wanted, held;
    bool interrupted;    /* the interrupt key was among the last ones relayed */
    int64_t line_seen;   /* since when a typed line has lain unread, or 0 */
    struct termios lent; /* the modes that the pty was given */
    struct termios saved, raw;
    struct pump keys, screen;
    struct screen modes;
    struct lines lines;
    struct pasting pasting;
    /* If set, is called for a line of the user's before the command gets its end. */
    void (*entered)(const struct account *account, const char *words);
    const struct account *account;
};

/* Fills a zeroed terminal. False if the user has none. Call terminal_close either way. */
bool terminal_open(struct terminal *terminal);
/* Takes over a pty's master, and gives it the terminal's modes and size. Fails with a message. */
int terminal_attach(struct terminal *terminal, int master);
void terminal_copy_size(const struct terminal *terminal);
/* Makes the command draw its screen anew, as after a change of size. */
void terminal_ask_for_redraw(const struct terminal *terminal);
/* Shows a line of ours amid the command's output, and leaves the modes as they are. */
void terminal_tell(const struct terminal *terminal, const char *text);

/* Whether there is one, and we are in its foreground. */
bool terminal_is_ours(const struct terminal *terminal);
/* Whether it is our controlling terminal, so that a shell can stop and continue us. */
bool terminal_has_job_control(const struct terminal *terminal);
/* Holds it or lets it go, as is now right. Returns the milliseconds after which to call again,
 * or -1: a shell's `fg` sends no signal to a job that is running. */
int terminal_update(struct terminal *terminal);
/* Shows what the command has written so far, and restores the modes until the next update. */
void terminal_release(struct terminal *terminal);

enum { TERMINAL_WATCHES = 2 };
void terminal_watch(const struct terminal *terminal, struct pollfd ret[TERMINAL_WATCHES]);
void terminal_step(struct terminal *terminal, const struct pollfd watch[TERMINAL_WATCHES]);
/* Closes the pty, so that the command's reads and writes on it fail. */
void terminal_hang_up(struct terminal *terminal);
void terminal_close(struct terminal *terminal);
