#include "survey/proxies.h"

#include "policy/hosts.h"
#include "policy/zones.h"

#include <fnmatch.h>
#include <string.h>

static bool is_users_login(const char *name, const char *url)
{
    const char *own = getenv(name);
    return fnmatch("@(http|https|all)_proxy", name, FNM_EXTMATCH | FNM_CASEFOLD) == 0 && own &&
           strcmp(own, url) == 0 && strchr(url, '@');
}

/* Why the agent must get it, or NULL. */
static const char *obstacle(const struct strings *named, const char *name, const char *url)
{
    const char *host = strrchr(url, '@') + 1;
    AUTO_FREE char *authority = xmemdup(host, strcspn(host, "/"));
    struct endpoint proxy;
    if (strings_has(named, name))
        return "--env names it";
    /* Without a port, programs differ in which they take. */
    if ((strstr(url, "://") && strncasecmp(url, "http://", strlen("http://")) != 0) ||
        endpoint_parse(authority, 0, &proxy) < 0 || !proxy.port)
        return "it is not of the form http://USER:PASSWORD@HOST:PORT";
    return NULL;
}

void proxies_withhold(const struct strings *named, struct launch *launch)
{
    CLEANUP(strings_free) struct strings all = TAKE(launch->environment, (struct strings){0});
    for (size_t i = 0; i < all.count; i++) {
        AUTO_FREE char *name = xmemdup(all.item[i], strcspn(all.item[i], "="));
        const char *url = all.item[i] + strlen(name) + 1;
        const bool has_login = is_users_login(name, url);
        const char *why = has_login ? obstacle(named, name, url) : NULL;
        if (has_login && !why) {
            terms_add(&launch->terms, PROXY_TERMS, "hide", name, BUILT_IN "it holds a password");
            launch->wants_keys = true;
            continue;
        }
        strings_add(&launch->environment, all.item[i]);
        AUTO_FREE char *notice =
            why ? xprintf("the agent can read the password in %s, since %s", name, why) : NULL;
        if (notice)
            strings_add(&launch->notices, notice);
    }
}
