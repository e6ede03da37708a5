/* Finds passwords and tokens inside text, by the names beside them and by their looks. */
#pragma once

#include "base/buf.h"

#define SCRUBBED "LEFT-OUT"

struct secrecy {
    struct strings names;    /* patterns for a name in lower case, with _ between its words */
    struct strings prefixes; /* how well-known tokens start */
};

bool scrub_is_secret_name(const struct secrecy *secrecy, const char *name, size_t length);
/* The name in a text that is only $NAME, ${NAME} or {env:NAME}, after an optional "Bearer ".
 * To be freed; else NULL. */
char *scrub_variable(const char *text);
bool scrub_has_private_key(const char *bytes, size_t size);

/* Each appends the text less its secrets, and tells whether it had any. A URL loses its login, and
 * any other secret becomes SCRUBBED. */
bool scrub_value(const struct secrecy *secrecy, const char *text, struct buf *out);
/* For instructions and programs, where "token = next()" must stay: only what is surely one. */
bool scrub_prose(const struct secrecy *secrecy, const char *text, struct buf *out);
/* Only the logins of URLs, and not one that is just a user's name. */
void scrub_logins(const char *text, struct buf *out);
