#include "survey/gitsecret.h"

#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

/* Besides the profile's names: git's keys have no letter case to tell their words apart. */
static const char *const secret_keys[] = {"*key", "*pass", "*pwd", "*.extraheader", NULL};
/* Their names say nothing of their values, or only seem to. */
static const char *const plain_keys[] = {"alias.*",      "pretty.*",        "color.*",
                                         "pager.*",      "user.signingkey", "http.*pinnedpubkey",
                                         "core.askpass", "http.*sslkey",    NULL};

bool gitkey_is(const char *key, const char *const *patterns)
{
    const char *last = *key ? strchr(key, '\0') - 1 : key;
    for (; *patterns; patterns++) {
        /* Each start tries every setting on every list, and the two ends rule out nearly all. */
        const char first = **patterns, final = strchr(*patterns, '\0')[-1];
        if ((first == '*' || first == *key) && (final == '*' || final == *last) &&
            fnmatch(*patterns, key, 0) == 0)
            return true;
    }
    return false;
}

static bool names_secret(const struct secrecy *secrecy, const char *key, const char *value)
{
    const char *name = strrchr(key, '.');
    bool flag;
    return name && *value && !gitkey_is(key, plain_keys) && parse_bool(value, &flag) < 0 &&
           (gitkey_is(key, secret_keys) ||
            scrub_is_secret_name(secrecy, name + 1, strlen(name + 1)));
}

/* The patterns of git-secrets, and the examples that it allows, only look like secrets. */
static bool is_scanners(const char *key, const char *value)
{
    return strcmp(key, "secrets.allowed") == 0 ||
           (strcmp(key, "secrets.patterns") == 0 && strpbrk(value, "[(*"));
}

/* A proxy needs no scheme, so its login is in no URL. */
static const char *after_login(const char *key, const char *value)
{
    const char *end = strstr(value, "://") ? NULL : strrchr(value, '@');
    return end && gitkey_is(key, GIT_KEYS("*.proxy")) ? end + 1 : value;
}

char *gitsecret_clean(const struct secrecy *secrecy, const char *text)
{
    AUTO_BUF struct buf clean = {0};
    const bool had = scrub_value(secrecy, text, &clean);
    if ((had && strstr(clean.data, SCRUBBED)) || scrub_has_private_key(text, strlen(text)))
        return NULL;
    return xstrdup(clean.data);
}

char *gitsecret_clean_value(const struct secrecy *secrecy, const char *key, const char *value)
{
    if (is_scanners(key, value))
        return xstrdup(value);
    return names_secret(secrecy, key, value) ? NULL
                                             : gitsecret_clean(secrecy, after_login(key, value));
}

bool gitsecret_is_in(const struct secrecy *secrecy, const char *key, const char *value)
{
    if (is_scanners(key, value) || gitkey_is(key, GIT_KEYS("branch.*")))
        return false;
    AUTO_FREE char *clean = gitsecret_clean_value(secrecy, key, value);
    AUTO_BUF struct buf unused = {0};
    return !clean || after_login(key, value) != value || scrub_prose(secrecy, key, &unused) ||
           (strstr(value, "://") && scrub_prose(secrecy, value, &unused));
}
