/* Chooses what stays in a tree of settings. A key's path is the keys from the top down, with dots
 * between them; a list's items have the list's. A pattern covers all below what it matches. */
#pragma once

#include "settings/scrub.h"
#include "settings/value.h"

struct sieve {
    const struct secrecy *secrecy;
    const struct strings *drop;   /* these go */
    const struct strings *doubt;  /* these go, unless the value is plainly no secret */
    const struct strings *public; /* these stay as they are, whatever else is said */
    const struct strings *named;  /* the keys in these tables are names of the user's choice */
    /* If not NULL, a secret's reference to a variable stays only if that is among these. */
    const struct strings *variables;
};

/* Takes the secrets out, and adds the paths of what went or changed to `removed`. */
void sieve_secrets(const struct sieve *sieve, struct value *table, struct strings *removed);
/* Leaves only what the patterns cover. */
void sieve_only(struct value *table, const struct strings *patterns);
/* Adds the texts of the values that the patterns cover. */
void sieve_texts(const struct value *table, const struct strings *patterns, struct strings *out);
/* Adds the paths, below `above`, of the single values that `more` would change in a table. */
void sieve_clashes(const struct value *table, const struct value *more, const char *above,
                   struct strings *out);
