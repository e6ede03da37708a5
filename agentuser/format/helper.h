/* How the user's side talks to root's. Messages are those of base/channel.h.
 *
 * The helper is setuid root, takes no arguments and ignores its environment. Its standard input is
 * one end of a socket pair, on which it reads one request:
 *
 *   start + a plan's file     It becomes the context's keeper. Unless the plan is detached, the
 *                             context ends when this connection closes. `start unwatched` says
 *                             that no seccomp listener is to be had.
 *                             -> ready NAME UID LEVEL EXPIRES     LEVEL is "full" or "basic"
 *                             + the listening socket for its broker
 *   destroy UUID              Ends the caller's context (root: anyone's), with or without a keeper.
 *   gc DRY_RUN                Ends the caller's expired and orphaned contexts (root: everyone's).
 *                             -> collected UUID NAME WHY ...      WHY is "expired" or "orphaned"
 *   probe                     -> feature NAME 0|1 TROUBLE ...     what this machine supports
 *
 * `prepare` may come before the request, and has no answer: the helper loads PAM's modules
 * meanwhile.
 *
 * The context's warden takes these on that connection, and from the owner on the account's keeper
 * socket. Root reads neither:
 *
 *   end                       Ends the context. `done` comes once no residue is left.
 *   sync                      Brings the journal up to date.
 *   guarded                   Only the list of changes to guarded files that wait.
 *   checkpoint NAME           Marks the journal. The agent may ask this one too.
 *   prompt WORDS              Marks that a turn begins, for the agent's hook.
 *   line WORDS                The same for a line that the user has entered, unless a hook has
 * asked. enter DIRECT              Opens a session, until `leave` or until this connection closes.
 *                             DIRECT is 1, from root alone, if it may run outside the namespaces.
 *                             -> caps ...                         see format/limits.h
 *   leave                     After the last session of a detached context, hands its files back.
 *                             The agent may ask both.
 *   freeze                    Stops the agent, hands its files back and leaves the journal to the
 *                             caller, until `thaw` or until this connection closes.
 *   rezone + a plan's file    While frozen: adds the plan's zones, or puts them in place of
 *                             those at the same paths.
 *   cover + a plan's file     The same for hide zones alone, with no freeze.
 *   thaw + a plan's file      Lends the plan's `lent` files, and lets the agent go on.
 *   approve PATH SINCE        Lets the agent run a file that it can write, unless the file has
 *                             changed since that time (nanoseconds since 1970). PATH is as the
 *                             agent sees it.
 *   audit EVENT SUBJECT TEXT  Adds to the audit trail, as "broker-EVENT". EVENT is allow, deny,
 *                             answer, narrow, child, rule or run.
 *
 * Two more descriptors may follow the plan in `start`: channels to the broker. On the first:
 *
 *   -> question NUMBER ACT PATH   A call waits. ACT is write, delete, rename, link, change (mode,
 *                                 times, xattrs) or exec. At most 64 wait; more are refused.
 *   verdict NUMBER 0|1            It holds for that one call. If the channel closes, all are no.
 *   mark VALUE                    From now on, files that the agent writes get this mark.
 *
 * On the second, while an open of a sensitive or marked file waits, once for each VALUE:
 *
 *   -> read PATH VALUE            VALUE is the file's mark, or empty in a sensitive zone.
 *   done                          Anything else refuses the open.
 *
 * The answer to every request ends with `done` (for start: `ready`) or `error TEXT`. Before that:
 *
 *   notice TEXT               Show this to the user, even with --quiet: a promise is narrowed.
 *   prompt ECHO TEXT          A question from PAM. Reply with `answer TEXT`.
 *
 * The connection that started a context also gets notices at any time, and `ended WHY` ("expired",
 * "destroyed", "failed") when it ends unasked, after the clean-up. */
#pragma once

/* A helper that is started in a cgroup of this name makes the agent's beside it. */
#define KEEPER_CGROUP "/agentuser-keeper"
#define HELPER_PATH LIBEXEC_DIR "/agentuser-helper"

/* The keeper has the usher started inside the context (as its process 1, where there are
 * namespaces), as the account. Its arguments are the owner's uid, the flags of `enum watch`,
 * the plan's exec rule, the context's UUID, the plan's `home` or "", and its `home_at` if it has
 * one. Its environment is what PAM's session set. */
#define USHER_PATH LIBEXEC_DIR "/agentuser-usher"
/* With this argument, and directories after it, it only removes the account's leavings. */
#define USHER_CLEAR "clear"
/* What the usher puts in the home has these nanoseconds in its mtime, until it is changed. */
enum { SEED_NANOSECONDS = 123454321 };
enum {
    USHER_LISTENER = 3, /* the account's usher socket */
    USHER_LIFELINE = 4, /* at its end of file, the usher kills the account's processes and exits */
    /* To the warden. The usher says `done`, with its filter's listener if it has one, or `error`.
     * It serves nobody until it hears `go`. */
    USHER_TRAPS = 5,
};
