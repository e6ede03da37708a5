/* Tells a secret from a file that only has the name of one. Each takes a path that is free of
 * symlinks. In doubt, the answer is no. */
#pragma once

#include "format/plan.h"
#include "survey/git.h"

/* What has been learnt of contexts so far. Zeroed, it is empty. */
struct makers {
    struct strings contexts;
    struct strings files; /* that those made, and that nobody has changed since */
};
void makers_free(struct makers *makers);

/* Whether it carries a tag, so that secret_is_agents would read a journal. */
bool secret_is_tagged(const char *path);
/* Whether an agent made it, by the journal that its tag leads to, and nobody has changed it. */
bool secret_is_agents(struct makers *makers, const char *path);
/* Whether it is a .pem or .key file with certificates or public keys alone. */
bool secret_is_public(const char *path);
/* Whether the index holds the checksum of its content, which only a reader could have put there. */
bool secret_is_staged(const struct plan *plan, const struct git_dirs *repository, const char *path);
