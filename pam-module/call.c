#include "pam-module/call.h"

#include <security/pam_ext.h>
#include <security/pam_modutil.h>
#include <stdarg.h>
#include <string.h>
#include <syslog.h>

static const char *item(pam_handle_t *pam, int type)
{
    const void *value = NULL;
    return pam_get_item(pam, type, &value) == PAM_SUCCESS && value ? value : "";
}

static void read_options(struct call *call, int argc, const char **argv)
{
    static const char services[] = "services=";
    for (int i = 0; i < argc; i++) {
        if (strncmp(argv[i], services, strlen(services)) == 0)
            call->services = argv[i] + strlen(services);
        else
            pam_syslog(call->pam, LOG_ERR, "unknown option: %s", argv[i]);
    }
}

int call_begin(struct call *call, pam_handle_t *pam, int flags, int argc, const char **argv)
{
    *call = (struct call){
        .pam = pam, .flags = flags, .service = item(pam, PAM_SERVICE), .services = "su,su-l"};
    /* Not pam_get_user, which may prompt: that is for the modules that serve people. */
    const char *name = item(pam, PAM_USER);
    if (!account_name_is_valid(name))
        return PAM_IGNORE;
    /* A person may have such a name, and a user may choose a UUID that gives the same one. The
     * host goes by the user database, so that decides. */
    const struct passwd *user = pam_modutil_getpwnam(pam, name);
    if (user && (!user->pw_shell || strcmp(user->pw_shell, ACCOUNT_SHELL) != 0))
        return PAM_IGNORE;
    read_options(call, argc, argv);
    if (!user || account_by_name(name, &call->account) < 0 || call->account.uid != user->pw_uid)
        return call_tell(call, PAM_USER_UNKNOWN, "%s is not live (see agentuser list)", name);
    return PAM_SUCCESS;
}

bool call_is_for(const struct call *call, const char *services)
{
    while (*services) {
        const size_t length = strcspn(services, ",");
        if (length && length == strlen(call->service) && !memcmp(services, call->service, length))
            return true;
        services += length + (services[length] == ',');
    }
    return false;
}

int call_tell(const struct call *call, int status, const char *format, ...)
{
    char text[PAM_MAX_MSG_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* It may hold a file's name, or the agent's own words. */
    for (char *at = text; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
    pam_syslog(call->pam, LOG_NOTICE, "%s", text);
    if (!(call->flags & PAM_SILENT))
        pam_error(call->pam, "agentuser: %s", text);
    return status;
}
