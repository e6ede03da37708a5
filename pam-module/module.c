/* pam_agentuser: who may enter an agent's account, and by which service. It runs inside su, sudo
 * and every login, so it never exits or prints, and ignores everybody but agents. */
#include "pam-module/peer.h"
#include "pam-module/visit.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
/* Each of these serves one session and exits, so its process may be confined for good. */
#define WAYS_IN "su,su-l,runuser,runuser-l,sudo,sudo-i"
#define OWN_SERVICE "agentuser"

static int check_entry(const struct call *call)
{
    const struct account *account = &call->account;
    if (!call_is_for(call, WAYS_IN "," OWN_SERVICE) && !call_is_for(call, call->services))
        return call_tell(call, PAM_PERM_DENIED, "%s cannot be entered by %s (try su)",
                         account->name, call->service);
    if (time(NULL) >= account->expires)
        return call_tell(call, PAM_ACCT_EXPIRED, "%s has expired (try agentuser gc)",
                         account->name);
    AUTO_CLOSE int keeper = peer_connect(account, "keeper");
    if (keeper < 0)
        return call_tell(call, PAM_PERM_DENIED,
                         "cannot reach the keeper of %s: %s (try agentuser gc)", account->name,
                         strerror(-keeper));
    return PAM_SUCCESS;
}

static bool shell_is_listed(void)
{
    const char *shell;
    setusershell();
    while ((shell = getusershell()) && strcmp(shell, ACCOUNT_SHELL) != 0)
        continue;
    const bool listed = shell != NULL;
    endusershell();
    return listed;
}

/* su ignores --shell and $SHELL for an account whose shell is not in /etc/shells, unless root
 * calls it. Every other host can run any program. */
static bool must_use_shell(const struct call *call)
{
    return call_is_for(call, "su,su-l") && getuid() != 0 && !shell_is_listed();
}

EXPORTED int pam_sm_authenticate(pam_handle_t *pam, int flags, int argc, const char **argv)
{
    struct call call;
    int status = call_begin(&call, pam, flags, argc, argv);
    if (status != PAM_SUCCESS)
        return status;
    /* A daemon's real uid is root, whoever is at the other end; and PAM_RUSER is only a claim. */
    if (getuid() != 0 && getuid() == call.account.owner && call_is_for(&call, call.services))
        return PAM_SUCCESS;
    return call_tell(&call, PAM_AUTH_ERR, "%s has no password: only its owner may enter it, by su",
                     call.account.name);
}

EXPORTED int pam_sm_setcred(pam_handle_t *pam, int flags, int argc, const char **argv)
{
    struct call call;
    int status = call_begin(&call, pam, flags | (int)PAM_SILENT, argc, argv);
    return status == PAM_SUCCESS ? PAM_SUCCESS : PAM_IGNORE;
}

EXPORTED int pam_sm_acct_mgmt(pam_handle_t *pam, int flags, int argc, const char **argv)
{
    struct call call;
    int status = call_begin(&call, pam, flags, argc, argv);
    return status == PAM_SUCCESS ? check_entry(&call) : status;
}

EXPORTED int pam_sm_open_session(pam_handle_t *pam, int flags, int argc, const char **argv)
{
    struct call call;
    int status = call_begin(&call, pam, flags, argc, argv);
    /* That session is the keeper's, which would wait for itself. */
    if (call_is_for(&call, OWN_SERVICE))
        return PAM_IGNORE;
    /* runuser and sudo never ask about the account that they enter. */
    if (status == PAM_SUCCESS)
        status = check_entry(&call);
    return status == PAM_SUCCESS ? visit_open(&call, !must_use_shell(&call)) : status;
}

EXPORTED int pam_sm_close_session(pam_handle_t *pam, int flags, int argc, const char **argv)
{
    (void)argc;
    (void)argv;
    return visit_close(&(struct call){.pam = pam, .flags = flags});
}
