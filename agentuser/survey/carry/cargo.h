/* What one start carries into the agent's home, and what is remembered of that for the next. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "usher/protocol.h"

struct cargo_file {
    char *name; /* from the top of the agent's home */
    enum carried_kind kind;
    struct buf content;
};

/* Kept in the user's state, out of every agent's reach. */
struct memo {
    char *name;
    char *owner; /* the target of the line that brought it */
    char *stamp; /* of the original and the copy, when they were seen to agree; or "" */
    char *text;  /* what we put into a file that may have parts of the agent's */
    char *said;  /* the notice about it */
    bool fresh;  /* made at this start */
    bool news;   /* the user has not had that notice yet */
};

struct cargo {
    struct cargo_file *files;
    size_t file_count;
    struct memo *memos;
    size_t memo_count;
    struct map index; /* from a name's hash to its place among the memos, from 1 */
    char *store;      /* the file of the memos */
    struct buf stored;
};

/* Reads the memos of a lasting home, or with NULL those of all temporary ones. */
void cargo_open(struct cargo *cargo, const char *own_state, const char *home);
/* An empty one, if the name is new. It holds until the next call. */
NEVER_NULL struct memo *cargo_memo(struct cargo *cargo, const char *name);
/* Sets a field of a memo. */
void cargo_note(char **field, const char *text);
void cargo_add(struct cargo *cargo, const char *name, enum carried_kind kind, const char *bytes,
               size_t size);
/* Once the files are in place. Notices that were not `shown` come again. A failure is passed over:
 * it costs only a repeated notice, or a file that stays. */
void cargo_save(const struct cargo *cargo, bool shown);
void cargo_free(struct cargo *cargo);
