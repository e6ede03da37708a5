/* What the command gets for our descriptors 0 to 2. A terminal is replaced by the session's pty.
 * An output file is fed through a pipe, and so is an input file that the agent could write.
 * Anything else passes as it is. */
#pragma once

#include "terminal/pump.h"
#include "usher/protocol.h"

#include <sys/types.h>

struct streams {
    char kinds[STREAMS + 1]; /* each a stream_kind */
    int passed[STREAMS];     /* the descriptors to send, in order */
    size_t passed_count;
    struct stream_pipe {
        int ours, theirs; /* -1 without a pipe */
        struct pump pump;
    } pipe[STREAMS];
    bool lost_output;
};

/* No file of ours may land on a closed standard descriptor. The stand-in is open the wrong way, so
 * that using it still fails, and is close-on-exec, which marks it as closed for the command too. */
bool streams_hold_closed(void);
/* Fails with a message if a descriptor would give the agent more than a stream of bytes. */
int streams_check(void);
/* Fails with a message. Call streams_close either way. */
int streams_open(struct streams *streams, uid_t agent);
/* Lets go of what the command now holds, so that a pipe's other end sees the command close it. */
void streams_sent(struct streams *streams);
struct pollfd streams_watch(const struct streams *streams, int fd);
void streams_step(struct streams *streams, int fd);
/* Writes out what is left, and gives back to an input file what was not read. */
void streams_close(struct streams *streams);
