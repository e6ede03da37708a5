/* Tells the credentials among git's settings. A key is spelt as in survey/gitconfig.h. Pure. */
#pragma once

#include "settings/scrub.h"

/* Whether a key matches one of the patterns, which end with NULL. Their one wildcard is *. */
bool gitkey_is(const char *key, const char *const *patterns);
#define GIT_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A key or a condition without the logins of its URLs, to be freed; NULL if it has another secret.
 */
char *gitsecret_clean(const struct secrecy *secrecy, const char *text);
/* The same for a setting's value. */
char *gitsecret_clean_value(const struct secrecy *secrecy, const char *key, const char *value);
/* Whether a setting holds what seems to be a credential, and not just a user's name. */
bool gitsecret_is_in(const struct secrecy *secrecy, const char *key, const char *value);
