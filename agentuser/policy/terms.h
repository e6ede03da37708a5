/* The terms: a profile's rules for all that the broker decides. They stay as they were typed, in
 * order; each topic's own module checks and interprets its lines. Pure. */
#pragma once

#include "base/buf.h"

#define TERMS_NAME "terms" /* in a context's store */

struct term {
    char *section, *key, *value, *origin;
};

struct terms {
    struct term *item;
    size_t count;
};

enum ruling { RULING_ALLOW, RULING_ASK, RULING_DENY };
const char *ruling_name(enum ruling ruling);
/* The ruling with that name, in any letter case, or -1. */
int ruling_parse(const char *name);

void terms_add(struct terms *terms, const char *section, const char *key, const char *value,
               const char *origin);
/* The last line with that key, or NULL. */
const struct term *terms_last(const struct terms *terms, const char *section, const char *key);
bool terms_have_section(const struct terms *terms, const char *section);
/* What a key of [profile] such as `exec` says. */
enum ruling terms_ruling(const struct terms *terms, const char *key, enum ruling otherwise);

void terms_write(const struct terms *terms, struct buf *out);
/* Decodes `text` in place. Fails with a message. */
int terms_read(struct buf *text, struct terms *ret);
void terms_free(struct terms *terms);
#define AUTO_TERMS CLEANUP(terms_free)
