/* STORE/sums: the digests of a context's versions, and where the agent's own are kept. It is sealed
 * records, which history/archive.h adds as the journal grows: see agentuser-journal(5). Whatever it
 * lacks is judged by inode and time. */
#pragma once

#include "base/map.h"
#include "format/journal.h"
#include "history/digest.h"

#define SUMS_NAME "sums"
#define LEFT_NAME "left"
#define PACK_NAME LEFT_NAME "/pack"
enum { SUMS_VERSION = 1 };

/* In place of an offset in the pack. */
enum { NOT_KEPT = -1, KEPT_APART = -2 };

enum sum_kind {
    SUM_SAVED,  /* of the blob `number`, which holds `node` */
    SUM_SEEN,   /* of the file `node` */
    SUM_LEFT,   /* of `node`, as the entry of the time `number` shows it */
    SUM_BESIDE, /* of `path` at the time `number`, which the agent did not change; or it had none */
    SUM_READ,   /* the journal is read up to `number`, but must be read again from `place` */
    SUM_KINDS
};

struct sum {
    enum sum_kind kind;
    int64_t number;
    struct digest digest;
    int64_t place;    /* of the bytes */
    struct node node; /* only its inode, birth, size and mtime */
    const char *path;
};

/* Opens it for appending, making it if need be. A descriptor or -errno. */
int sums_open(const char *store);
void sums_add(struct buf *out, const struct sum *sum);
/* Appends such records. */
int sums_write(int fd, const struct buf *records);
/* Calls `take` for each sound record from `*offset` on, and moves that. Fails with a message. */
int sums_scan(const char *store, int64_t *offset, void (*take)(const struct sum *sum, void *data),
              void *data);

/* All of the file, for look-ups. */
struct sums {
    struct map blobs, stamps, entries, places;
    struct sum *besides; /* in order */
    size_t beside_count;
};

/* Fails with a message; free it all the same. */
int sums_load(const char *store, struct sums *ret);
void sums_free(struct sums *sums);
/* Adds the digest of a file that was just read. */
void sums_learn(struct sums *sums, const char *store, const struct node *node,
                struct digest digest);

struct digest sums_of_blob(const struct sums *sums, int64_t blob);
struct digest sums_of_file(const struct sums *sums, const struct node *node);
struct digest sums_of_result(const struct sums *sums, const struct entry *entry);
/* Where the bytes that have this digest are kept. */
int64_t sums_place(const struct sums *sums, struct digest digest);
/* Appends the kept bytes that have this digest. -ENODATA if they are not there, or damaged. */
int sums_read_kept(const struct sums *sums, const char *store, struct digest digest, int64_t size,
                   struct buf *out);
/* The same, with their place known. */
int sums_read_place(const char *store, int64_t place, struct digest digest, int64_t size,
                    struct buf *out);
