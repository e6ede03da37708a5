#include "root/account/login.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "format/reply.h"
#include "root/self/caller.h"

#include <fcntl.h>
#include <security/pam_appl.h>
#include <string.h>

/* The service as it is shipped, beside an empty "other". */
#define SHIPPED LIBEXEC_DIR "/pam.d"

static pam_handle_t *handle;
static int64_t loaded_at;
static bool session_open;
static int caller; /* the connection on which the modules talk to the user */

static int ask(const struct pam_message *question, struct pam_response *ret)
{
    AUTO_MESSAGE struct message reply = {0};
    const char *text;
    if (channel_say(caller, "prompt", "is", question->msg_style == PAM_PROMPT_ECHO_ON,
                    question->msg) < 0 ||
        channel_receive(caller, &reply) <= 0 || !record_is(&reply.record, "answer") ||
        record_get(&reply.record, 0, "s", &text) < 0)
        return PAM_CONV_ERR;
    ret->resp = xmemdup(text, strnlen(text, PAM_MAX_RESP_SIZE - 1));
    explicit_bzero(reply.text, MESSAGE_LIMIT);
    return PAM_SUCCESS;
}

static int converse(int count, const struct pam_message **questions, struct pam_response **ret,
                    void *data)
{
    (void)data;
    struct pam_response *answers = xcalloc((size_t)count, sizeof *answers);
    int status = PAM_SUCCESS;
    for (int i = 0; i < count && status == PAM_SUCCESS; i++) {
        int style = questions[i]->msg_style;
        if (style != PAM_PROMPT_ECHO_OFF && style != PAM_PROMPT_ECHO_ON)
            notify(caller, "%s", questions[i]->msg);
        else
            status = session_open ? PAM_CONV_ERR : ask(questions[i], &answers[i]);
    }
    for (int i = 0; i < count && status != PAM_SUCCESS; i++)
        free(answers[i].resp);
    if (status != PAM_SUCCESS)
        free_at(&answers);
    *ret = answers;
    return status;
}

static int checked(int status, const char *step)
{
    if (status == PAM_SUCCESS)
        return 0;
    return fail(EACCES, "PAM refused %s: %s (see /etc/pam.d/agentuser)", step,
                pam_strerror(handle, status));
}

/* PAM loads the modules of "other" with every service's, though the shipped one never uses them. */
int login_load(const struct user *user, int connection)
{
    AUTO_BUF struct buf configured = {0}, shipped = {0};
    const bool same = read_file(AT_FDCWD, "/etc/pam.d/agentuser", 1 << 16, &configured) == 0 &&
                      read_file(AT_FDCWD, SHIPPED "/agentuser", 1 << 16, &shipped) == 0 &&
                      strcmp(configured.data, shipped.data) == 0;
    const struct pam_conv conversation = {converse, NULL};
    caller = connection;
    loaded_at = time_steady();
    return checked(
        pam_start_confdir("agentuser", user->name, &conversation, same ? SHIPPED : NULL, &handle),
        "to start");
}

int login_check(struct keeper *keeper)
{
    /* The caller could else keep a helper waiting, with rules that have changed since. */
    if (time_steady() - loaded_at > NANOSECONDS)
        login_close();
    TRY(handle ? 0 : login_load(&keeper->who.owner, keeper->connection));
    TRY(checked(pam_set_item(handle, PAM_RUSER, keeper->who.owner.name), "to start"));
    if (keeper->config->authenticate && keeper->who.owner.uid != ROOT)
        TRY(checked(pam_authenticate(handle, PAM_DISALLOW_NULL_AUTHTOK), "your authentication"));
    return checked(pam_acct_mgmt(handle, 0), "your account");
}

int login_open_session(const struct keeper *keeper)
{
    TRY(checked(pam_set_item(handle, PAM_USER, keeper->who.account.name), "the session"));
    rlimits_for_session();
    int status = pam_open_session(handle, 0);
    rlimits_for_helper();
    TRY(checked(status, "the session"));
    session_open = true;
    return 0;
}

char **login_environment(void)
{
    return pam_getenvlist(handle);
}

void login_close(void)
{
    if (session_open)
        pam_close_session(handle, PAM_SILENT);
    if (handle)
        pam_end(TAKE_PTR(handle), PAM_SUCCESS);
    session_open = false;
}
