/* STORE/left: the bytes of what the agent left, so that its work can be told from what others did
 * to the file later. Those of up to a block are in one pack; the others are named by their digest.
 * They are a convenience: no change is refused, and no revert fails, for lack of them. */
#pragma once

#include "history/sums.h"

struct left {
    const char *store;
    int pack;
    struct buf unpacked; /* what is yet to be written to it, */
    int64_t packed;      /* and where */
    int64_t room;        /* taken so far */
    struct map places;   /* by digest */
    struct map passing;  /* by path: its latest version, which its next one makes needless */
    struct buf bytes;
};
#define LEFT_INIT(path)                                                                            \
    {                                                                                              \
        .store = (path), .pack = -1, .places = MAP_OF(int64_t), .passing = MAP_OF(struct sum)      \
    }

/* Whether a file that begins with this text is a compiler's work. */
bool is_compiled(const char *head);

/* Takes note of what an earlier writer has kept. */
void left_recall(struct left *left, const struct sum *sum);
/* Fills in the digest and the place of a sum, from the file that its node describes. -ESTALE if
 * that has changed, or another -errno; no message. */
int left_take(struct left *left, int fd, const char *path, struct sum *sum);
/* The path's latest version is to stay, since a mark or someone else's change follows it. NULL
 * stands for all paths. */
void left_hold(struct left *left, const char *path);
/* Call this before the sums that left_take has filled in are written. */
void left_flush(struct left *left);
/* Closes and frees what the next left_take can get again. */
void left_rest(struct left *left);
void left_free(struct left *left);
