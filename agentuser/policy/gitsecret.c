#include "policy/gitsecret.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define TOKEN_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
enum { TOKEN_LENGTH = 16 };

/* The last part of a key. Other programs keep their settings here too, so no list of keys would
 * do. */
static const char *const secret_names[] = {
    "*token*",      "*pass",   "*passw*",   "*passphrase*", "*pwd",
    "*secret*",     "*key",    "*apikey*",  "*auth",        "*authorization*",
    "*credential*", "*cookie", "*webhook*", "pat",          "*-pat",
    "extraheader",  NULL};
static const char *const harmless_keys[] = {"alias.*",         "pretty.*",           "color.*",
                                            "user.signingkey", "http.*pinnedpubkey", NULL};
/* How the tokens of well-known services begin. */
static const char *const token_starts[] = {
    "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "gldt-", "xoxb-", "xoxp-",
    "sk-",  "AKIA", "ASIA", "AIza", "npm_", "hf_",         "pypi-",  "ATATT", "ATBB",  "eyJ"};
/* What a credential follows in a command, a header or a query. */
static const char *const lead_ins[] = {"bearer ",
                                       "authorization: token ",
                                       "authorization: basic ",
                                       "token:",
                                       "token=",
                                       "--token ",
                                       "password=",
                                       "--password ",
                                       "passwd=",
                                       "pass=",
                                       "secret=",
                                       "_key=",
                                       "-key=",
                                       "apikey=",
                                       "api-key:",
                                       "--api-key ",
                                       "sshpass -p",
                                       "private key-----"};

bool gitkey_is(const char *key, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, key, 0) == 0)
            return true;
    return false;
}

static bool is_literal(const char *text)
{
    text += strspn(text, " \"'\\");
    return *text && !strchr("$`%", *text);
}

/* As in curl -u NAME:PASSWORD. */
static bool has_login(const char *value, const char *option)
{
    for (const char *at = value; (at = strstr(at, option));) {
        at += strlen(option);
        const char *colon = memchr(at, ':', strcspn(at, " "));
        if (colon && strstr(value, "curl") && is_literal(colon + 1))
            return true;
    }
    return false;
}

static bool shows_secret(const char *value)
{
    for (size_t i = 0; i < COUNT(token_starts); i++)
        for (const char *at = value; (at = strstr(at, token_starts[i])); at++)
            if ((at == value || !isalnum((unsigned char)at[-1])) &&
                strspn(at + strlen(token_starts[i]), TOKEN_LETTERS) >= TOKEN_LENGTH)
                return true;
    for (size_t i = 0; i < COUNT(lead_ins); i++)
        for (const char *at = value; (at = strcasestr(at, lead_ins[i])); at++)
            if (is_literal(at + strlen(lead_ins[i])))
                return true;
    return has_login(value, " -u ") || has_login(value, " --user ");
}

static bool names_secret(const char *key, const char *value)
{
    const char *name = strrchr(key, '.');
    bool flag;
    return name && gitkey_is(name + 1, secret_names) && !gitkey_is(key, harmless_keys) && *value &&
           parse_bool(value, &flag) < 0;
}

char *gitsecret_clean_urls(const char *text)
{
    struct buf clean = {0};
    for (const char *mark; (mark = strstr(text, "://"));) {
        const bool is_ssh = mark - text >= 3 && strncasecmp(mark - 3, "ssh", 3) == 0;
        const char *user = mark + 3, *end = memrchr(user, '@', strcspn(user, "/ \t\n"));
        buf_add(&clean, text, (size_t)(user - text));
        if (end && is_ssh)
            buf_printf(&clean, "%.*s@", (int)strcspn(user, ":@"), user);
        text = end ? end + 1 : user;
    }
    buf_text(&clean, text);
    return clean.data;
}

char *gitsecret_remove(const char *key, const char *value)
{
    /* A proxy needs no scheme. */
    const char *host = strstr(value, "://") ? NULL : strrchr(value, '@');
    AUTO_FREE char *clean = host && gitkey_is(key, GIT_KEYS("*.proxy"))
                                ? xstrdup(host + 1)
                                : gitsecret_clean_urls(value);
    AUTO_FREE char *clean_key = gitsecret_clean_urls(key);
    /* A scanner's patterns, and a search, speak of secrets and hold none. */
    const bool is_pattern =
        gitkey_is(key, GIT_KEYS("secrets.patterns", "secrets.allowed")) && strpbrk(value, "[(*+");
    if (names_secret(key, value) || shows_secret(clean_key) || (!is_pattern && shows_secret(clean)))
        return NULL;
    return TAKE_PTR(clean);
}

/* A user alone is mostly a name, and a token only if it is long. */
static bool has_password(const char *text)
{
    for (const char *at = text; (at = strstr(at, "://"));) {
        at += 3;
        const char *end = memrchr(at, '@', strcspn(at, "/ \t\n"));
        const char *colon = end ? memchr(at, ':', (size_t)(end - at)) : NULL;
        if (colon ? is_literal(colon + 1) : end && end - at >= 2 * TOKEN_LENGTH)
            return true;
    }
    return shows_secret(text);
}

bool gitsecret_is_in(const char *key, const char *value)
{
    if (gitkey_is(key, GIT_KEYS("core.askpass", "http.*sslkey", "credential.*store", "secrets.*",
                                "branch.*", "submodule.*.path")))
        return false;
    return names_secret(key, value) || has_password(key) || has_password(value);
}
