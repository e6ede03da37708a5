/* The contexts that are not known to be spent (store/index.h). */
#pragma once

#include "store/store.h"

/* Those and their ancestors, oldest first; or all, if there can be no index. Fails with a message.
 */
int active_list(struct context **ret, size_t *ret_count);

/* 0 if it has none. */
int64_t context_journal_size(const struct context *context);

struct spent {
    const struct context *context;
    int64_t journal_size; /* from before the journal was read */
};
/* Notes each as spent, unless it is in use or has changed since it was judged. */
void active_note_spent(const struct spent *spent, size_t count);
