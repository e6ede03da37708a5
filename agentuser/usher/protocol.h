/* How commands are started inside a context. Messages are those of base/channel.h, on the
 * account's usher socket. One connection is one session, served by a leader of its own.
 *
 *   seed NAME + a sealed file       Replaces the file NAME, below the home, with the sealed file's
 * bytes. link NAME + a sealed file       The same, with a symlink to the path in the sealed file.
 *   carry NAME KIND + a sealed file    The same for a carried_kind, and moves aside whatever an
 *                              earlier agent has put in its way.
 *   append NAME + a sealed file     Adds those bytes to the file NAME, unless it holds them.
 *   hold + a descriptor        Until that is readable, the commands of this and later sessions are
 *                              held: see usher/hold.h. Not from the account itself.
 *   sync                       -> done
 *   defaults + a setting       The directory and variables that this and later sessions build on.
 *                              Not from the account itself.          -> done
 *   environment                What a direct command gets. Ends the session.
 *                              -> variable NAME=VALUE ... done
 *   socket 4|6                 A fresh TCP socket of the context's network. Ends the session. Not
 *                              from the account itself.              -> socket + the socket
 *   listen PATH                The same for a Unix socket that listens at PATH, for the account
 * alone. terminal                   Opens the session's pty.              -> terminal + its master
 *   start KINDS FOREGROUND + a setting + descriptors
 *                              KINDS has a stream_kind for each of descriptors 0 to 2.
 *
 * A setting is a sealed file of records: `directory PATH`, `variable NAME=VALUE`, `argument TEXT`,
 * `umask NUMBER` and `ignore SIGNAL`. `here PATH DEVICE INODE` is a `directory` that counts only if
 * the context has that very one. Once the command has started:
 *
 *   signal NUMBER GROUP        Sends a signal to the command, or to its process group.
 *   foreground 0|1             Takes the pty from the command, or gives it back. Without it, the
 *                              command stops when it reads the pty or sets its modes.
 *   -> notice TEXT
 *   -> unrunnable ERRNO        The program could not be executed; `exited` follows.
 *   -> stopped SIGNAL
 *   -> exited STATUS, or killed SIGNAL         The last message.
 *
 * `failed TEXT` may come at any time, and is the last message too. If the client goes away first,
 * the command is hung up. A leader has the agent's uid: believe nothing that it says. */
#pragma once

#include "base/path.h"

enum stream_kind {
    STREAM_PASSED = 'p', /* the next of the message's descriptors */
    STREAM_TERMINAL = 't',
    STREAM_CLOSED = 'c',
};

enum carried_kind { CARRIED_FILE, CARRIED_PROGRAM, CARRIED_GONE };

enum { STREAMS = 3, SETTING_BYTES = 32 << 20, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* In a variable's value, this stands for the account's home. */
#define HOME_MARK '\x01'

/* Whether a held command may read there. It needs its loader, its libraries and a locale. */
static inline bool hold_lets_read(const char *path)
{
    return path_below("/usr", path) || path_below("/etc", path) || path_below("/lib", path) ||
           path_below("/lib64", path);
}
