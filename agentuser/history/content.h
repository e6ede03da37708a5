/* The bytes of a version, from the saved versions or from a file that still has them. */
#pragma once

#include "history/review.h"

enum { CONTENT_LIMIT = 256 << 20 };

/* Appends a regular file's content or a symlink's target. `version` is one that `change` wants,
 * left or holds. -ENODATA if the bytes are nowhere, -EBADMSG if they are damaged, -EFBIG past the
 * limit, or another -errno; no message. */
int content_read(struct review *review, const struct change *change, const struct version *version,
                 struct buf *out);
/* A descriptor of a regular file's saved or present bytes, or one of those errors. */
int content_open(struct review *review, const struct change *change, const struct version *version);
