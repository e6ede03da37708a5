#include "policy/environment.h"

#include <fnmatch.h>
#include <string.h>

static char **find(const struct strings *list, const char *entry)
{
    size_t length = strcspn(entry, "=") + 1;
    for (size_t i = 0; i < list->count; i++)
        if (strncmp(list->item[i], entry, length) == 0)
            return &list->item[i];
    return NULL;
}

const char *environment_get(const struct strings *list, const char *name)
{
    const size_t length = strlen(name);
    for (size_t i = 0; i < list->count; i++)
        if (strncmp(list->item[i], name, length) == 0 && list->item[i][length] == '=')
            return list->item[i] + length + 1;
    return NULL;
}

void environment_put(struct strings *out, const char *entry)
{
    char **old = find(out, entry);
    if (old) {
        free(*old);
        *old = xstrdup(entry);
    } else {
        strings_add(out, entry);
    }
}

bool environment_describes_account(const char *name)
{
    static const char *const names[] = {"HOME",   "USER",       "LOGNAME",
                                        "TMPDIR", "XDG_*_HOME", "AGENTUSER_CONTEXT"};
    for (size_t i = 0; i < COUNT(names); i++)
        if (fnmatch(names[i], name, 0) == 0)
            return true;
    return false;
}

static void pass_on(const char *pattern, char *const *users, struct strings *out)
{
    size_t fixed = strcspn(pattern, "*");
    for (; *users; users++) {
        if (strncmp(*users, pattern, fixed) != 0 || !strchr(*users, '=') ||
            strstr(*users, AGENT_HOME))
            continue;
        AUTO_FREE char *name = xmemdup(*users, strcspn(*users, "="));
        bool spared = pattern[fixed] && (environment_describes_account(name) || find(out, *users));
        if (!spared && fnmatch(pattern, name, 0) == 0)
            environment_put(out, *users);
    }
}

void environment_select(const struct strings *variables, char *const *users, struct strings *out)
{
    for (size_t i = 0; i < variables->count; i++) {
        if (strchr(variables->item[i], '='))
            environment_put(out, variables->item[i]);
        else
            pass_on(variables->item[i], users, out);
    }
}

void environment_drop_proxies(struct strings *list)
{
    static const char *const names[] = {
        "http_proxy=", "https_proxy=", "ftp_proxy=", "all_proxy=", "no_proxy="};
    struct strings kept = {0};
    for (size_t i = 0; i < list->count; i++) {
        bool is_proxy = false;
        for (size_t name = 0; name < COUNT(names); name++)
            is_proxy |= strncasecmp(list->item[i], names[name], strlen(names[name])) == 0;
        if (!is_proxy)
            strings_add(&kept, list->item[i]);
    }
    strings_free(list);
    *list = kept;
}
