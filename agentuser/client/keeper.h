/* The user's end of format/helper.h. A `keeper` is a connection, to be closed by the caller. All
 * fail with a message. While they wait, they show notices and put PAM's questions to the user. */
#pragma once

#include "base/channel.h"
#include "format/account.h"

/* Starts a program of ours with a socket as its standard input, and returns the other end. The
 * place for its pid may be NULL. */
int companion_spawn(const char *path, char **environment, pid_t *ret_pid);
/* The same for any program, with arguments. */
int companion_run(const char *path, char **arguments, char **environment, pid_t *ret_pid);
/* Starts the helper, and returns the connection on which it awaits its one request. */
int keeper_spawn(void);
/* The same for a caller that lives long, and so has to reap it. */
int keeper_spawn_process(pid_t *ret_pid);
/* Starts it now for a later keeper_spawn, so that it loads while we plan. Unused, it just exits. */
void keeper_spawn_early(void);
/* Connects to a live account's keeper. -ESRCH if that has died. */
int keeper_connect(const struct account *account);
bool keeper_is_alive(const struct account *account);

/* Sends a request. Its one argument and its plan may each be NULL. */
int keeper_send(int keeper, const char *request, const char *argument, const struct plan *plan);
/* Sends `start`, with the keeper's ends of the broker's channels if the first is not -1. */
int keeper_send_start(int keeper, const struct plan *plan, const int channels[2]);
/* Waits for the answer to that. Returns the account's broker socket. */
int keeper_await_ready(int keeper);
/* Waits for the next part of the answer: 1 with a message, 0 at `done`. `error` is a failure, and
 * so is a lost connection (-ECONNRESET). */
int keeper_next(int keeper, struct message *message);
/* Sends a request without an argument, and waits for `done`. */
int keeper_ask(int keeper, const char *request, const struct plan *plan);
/* Has the store's list of the changes to guarded files that wait brought up to date. */
int keeper_list_waiting(const struct account *account);
/* Connects and opens a session, which lasts until keeper_leave or until the connection closes. */
int keeper_enter(const struct account *account);
/* Returns once the files are handed back, if that is due. No error if the context has ended. */
int keeper_leave(int keeper);
/* Shows a notice that came unasked. False if something else is waiting, which is left for
 * keeper_end: the context is over. */
bool keeper_show_notice(int keeper);
/* Asks for the end of the context. 1 if it had ended unasked; failure() then says why. */
int keeper_end(int keeper);

/* Ends a context, with or without a keeper. */
int keeper_destroy(const char *uuid);
