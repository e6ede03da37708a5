#include "format/service.h"

#include "base/error.h"
#include "base/path.h"

#include <fnmatch.h>
#include <string.h>

static const struct kind {
    const char *name, *argument; /* NULL if it takes none */
    bool always_path;            /* else only with a slash in it */
} kinds[] = {
    {"sign", NULL, false},
    {"paste", NULL, false},
    {"device", "a path, such as /dev/dri", true},
    {"forward", "a port or a socket's path", false},
};

int service_parse(const char *typed, bool is_pattern, const char *base, char **ret)
{
    const size_t length = strcspn(typed, " \t");
    const char *argument = typed + length + strspn(typed + length, " \t");
    const struct kind *kind = kinds;
    while (strlen(kind->name) != length || strncasecmp(kind->name, typed, length) != 0)
        if (++kind == kinds + COUNT(kinds))
            return fail(
                EINVAL,
                "\"%s\" is not a service (write sign, paste, device PATH or forward PORT|SOCKET)",
                typed);
    if (*argument && !kind->argument)
        return fail(EINVAL, "nothing may follow %s (write one service a line)", kind->name);
    if (!*argument && kind->argument && !is_pattern)
        return fail(EINVAL, "%s needs %s", kind->name, kind->argument);
    const bool is_relative =
        *argument && !strchr("/~*", *argument) && (kind->always_path || strchr(argument, '/'));
    AUTO_FREE char *whole = is_relative && base ? path_join(base, argument) : xstrdup(argument);
    for (size_t end = strlen(whole); end > 1 && whole[end - 1] == '/'; end--)
        whole[end - 1] = '\0';
    *ret = xprintf("%s%s%s", kind->name, *whole ? " " : "", whole);
    return 0;
}

const char *service_argument(const char *name, const char *kind)
{
    const size_t length = strlen(kind);
    return strncmp(name, kind, length) == 0 && name[length] == ' ' ? name + length + 1 : NULL;
}

bool service_covers(const char *pattern, const char *name)
{
    const size_t length = strlen(pattern);
    return fnmatch(pattern, name, FNM_LEADING_DIR) == 0 ||
           (!strchr(pattern, ' ') && strncmp(pattern, name, length) == 0 && name[length] == ' ');
}

int service_pattern_add(struct strings *patterns, const char *typed)
{
    AUTO_FREE char *pattern = NULL;
    TRY(service_parse(typed, true, NULL, &pattern));
    strings_add(patterns, pattern);
    return 0;
}

bool service_is_listed(const struct strings *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (service_covers(patterns->item[i], name))
            return true;
    return false;
}
