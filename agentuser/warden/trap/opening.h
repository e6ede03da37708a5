/* Opens a file for the agent, with no more than its rights. The kernel must not go on with openat2,
 * whose mode lies in memory and could become a setuid one after we have read it. */
#pragma once

#include "warden/look/way.h"

struct trapped_call;

struct opening {
    struct way_end end;
    int file; /* O_PATH, or -1 if there is none yet */
    unsigned flags, mode, umask;
    bool made; /* by us just now, so that its mode is not to count */
};
#define OPENING_INIT                                                                               \
    {                                                                                              \
        .end.at = -1, .file = -1                                                                   \
    }
void opening_free(struct opening *opening);

/* Reads and checks the arguments of openat2 into the call. The agent's -errno. */
int opening_read_how(struct trapped_call *call);
/* Both find the file, and give JUDGE_OPENS or the agent's -errno. The second is for `call->spot`.
 */
int opening_prepare(const struct trapped_call *call, struct opening *ret);
int opening_of_made(const struct trapped_call *call, unsigned mode, struct opening *ret);
/* Gives the descriptor. Do not hold the lock: a gate may have to ask the broker, and that us. */
int opening_carry_out(struct opening *opening);
