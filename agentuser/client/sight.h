/* What a command of the user's may show when the broker runs it for an agent (see
 * broker/run/inspect.h). Until sight_limit is called, that is everything. */
#pragma once

#include "history/review.h"

/* From now on this process speaks to the agent of that live context, which is in `directory`. That
 * is the agent's word, and only ever used as text. Fails with a message. */
int sight_limit(const char *uuid, const char *directory);
/* That context, or NULL if the user is the reader. */
const struct context *sight_context(void);
NEVER_NULL const char *sight_directory(void);
/* Fails with a message unless the word is NULL or names that context. */
int sight_check_context(const char *word);

/* Whether the reader may know of a change at that path. */
bool sight_has_name(const char *path);
/* Whether it may read whatever is there. */
bool sight_has_content(const char *path);
/* Takes all other changes out of a review. Of a rename, the end that is in sight stays. */
void sight_narrow(struct review *review);
/* Why the reader may not see the bytes of a change that is in sight, or NULL. */
const char *sight_bars_content(const struct change *change);
/* The same, once the bytes of a version at that path are read. */
const char *sight_bars_text(const char *path, const struct buf *text);
