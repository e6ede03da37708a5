#include "broker/run/sign.h"

#include "base/error.h"
#include "broker/ask/questions.h"
#include "broker/run/git_start.h"
#include "broker/run/signer.h"
#include "policy/services.h"
#include "policy/signable.h"
#include "survey/gitconfig.h"

enum { OBJECT_BYTES = 1 << 20 };

/* Whether the user's git could have written that part of the committer. The agent's git need not
 * have the user's variables, so each source counts. */
static bool is_users(const char *written, const char *part, const char *variable,
                     bool with_repository)
{
    const struct strings *settings = git_start_settings(with_repository);
    AUTO_FREE char *special = xprintf("committer.%s", part);
    AUTO_FREE char *general = xprintf("user.%s", part);
    return signable_says(written, getenv(variable)) ||
           signable_says(written,
                         gitconfig_get(settings, special) ?: gitconfig_get(settings, general));
}

static bool is_by_user(const struct signable *object, bool with_repository)
{
    return is_users(object->name, "name", "GIT_COMMITTER_NAME", with_repository) &&
           (is_users(object->email, "email", "GIT_COMMITTER_EMAIL", with_repository) ||
            signable_says(object->email, getenv("EMAIL")));
}

static int settle(struct broker *broker, const struct signable *object)
{
    enum ruling ruling = RULING_ALLOW;
    for (const struct broker *it = broker; it; it = it->parent)
        if (services_ruling(&it->terms, "sign") > ruling)
            ruling = services_ruling(&it->terms, "sign");
    const struct term *term = services_find(&broker->terms, "sign");
    const struct question question = {"sign", object->is_tag ? "a tag" : "a commit", NULL,
                                      object->title};
    if (question_settle(broker, ruling, term ? term->origin : "default", &question))
        return 0;
    return fail(EPERM, "%s",
                ruling == RULING_ASK ? "the user did not agree"
                                     : "that is off (the user can run agentuser with --sign)");
}

static int sign(struct broker *broker, int connection, const struct buf *text)
{
    CLEANUP(signable_free) struct signable object = {0};
    TRY(signable_read(text, &object));
    const bool is_global = is_by_user(&object, false);
    if (!is_global && !is_by_user(&object, true))
        return fail(EPERM,
                    "%s <%s> is not the user.name and user.email that the user had when the run "
                    "began (git's --no-gpg-sign or --no-sign does without)",
                    object.name, object.email);
    TRY(settle(broker, &object));
    /* As for a command: no event, no signature. */
    AUTO_FREE char *detail =
        xprintf("sign %s %s: %.200s", object.is_tag ? "a tag of" : "a commit of the tree",
                object.object, object.title);
    AUTO_BUF struct buf event = {0};
    record_add(&event, "audit", "sss", "run", "sign", detail);
    TRY(broker_ask_keeper(broker, &event));
    /* An earlier agent may have set the repository's name, so that one chooses no key. */
    AUTO_FREE char *person = is_global ? xprintf("%s <%s>", object.name, object.email) : NULL;
    AUTO_BUF struct buf signature = {0};
    TRY(signer_sign(broker, connection, person, text, &signature));
    const int result = channel_say(connection, "signature", "s", signature.data);
    return result < 0 ? fail(result, "cannot send the signature: %m") : 0;
}

int sign_serve(struct broker *broker, int connection, struct message *request)
{
    AUTO_BUF struct buf text = {0};
    const int result =
        request->fd_count != 1 || sealed_file_read_unsealed(request->fd[0], OBJECT_BYTES, &text) < 0
            ? fail(E2BIG, "a commit or tag may have at most %d bytes", OBJECT_BYTES)
            : sign(broker, connection, &text);
    if (result < 0) {
        /* Older versions of git hide what we tell the agent. */
        broker_note(broker, "a commit or tag could not be signed: %s", failure());
        broker_audit(broker, "deny", "sign", "%s", failure());
    }
    return result < 0 ? fail(result, "cannot sign with the user's key: %s", failure()) : 0;
}
