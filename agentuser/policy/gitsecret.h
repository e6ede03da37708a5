/* Tells the credentials among git's settings. Pure. */
#pragma once

#include "base/buf.h"

/* Whether a key, as survey/gitconfig.h spells it, matches one of the patterns, which end with
 * NULL. */
bool gitkey_is(const char *key, const char *const *patterns);
#define GIT_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* A copy of `text` in whose URLs there is no password, and no user but that of ssh. To be freed. */
NEVER_NULL char *gitsecret_clean_urls(const char *text);
/* A setting's value with its credentials taken out, to be freed; NULL if it must go whole. */
char *gitsecret_remove(const char *key, const char *value);
/* Whether a setting holds what seems to be a credential, and does not just say where to get one. */
bool gitsecret_is_in(const char *key, const char *value);
