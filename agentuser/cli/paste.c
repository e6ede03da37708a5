#include "cli/paste.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/dialog.h"
#include "client/clipboard.h"
#include "client/keeper.h"
#include "client/pastable.h"
#include "client/rezone.h"
#include "policy/services.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IMAGE_SUBJECT "the clipboard's image"

static int audit(const struct paste *it, const char *event, const char *subject, const char *text)
{
    AUTO_CLOSE int keeper = keeper_connect(&it->start->account);
    TRY(keeper);
    AUTO_MESSAGE struct message reply = {0};
    if (channel_say(keeper, "audit", "sss", event, subject, text) < 0)
        return fail(EPIPE, "the context has ended");
    return keeper_next(keeper, &reply);
}

/* For the reason in failure(). */
static void refuse(const struct paste *it, const char *subject)
{
    AUTO_FREE char *line = xprintf("the agent does not get %s: %s", subject, failure());
    AUTO_FREE char *text = xprintf("paste: %.900s", failure());
    terminal_tell(*it->terminal, line);
    (void)audit(it, "deny", subject, text);
}

/* Why this paste may not be the user's own choice, or NULL. */
static const char *doubt(const struct terminal *terminal)
{
    if (terminal->pasting.copying.seen)
        return "the agent has set your clipboard";
    return terminal->in_pipeline ? "the agent could set your clipboard through the pipe" : NULL;
}

/* Asks if need be, and logs a yes. Nothing is handed over that the log lacks. */
static int settle(struct paste *it, const char *subject, const char *own_doubt)
{
    const char *why = own_doubt ?: it->all_allowed ? NULL : doubt(*it->terminal);
    if (!why && (it->ruling == RULING_ALLOW || it->all_allowed))
        return audit(it, "allow", subject, "paste");
    const struct asked asked = {.context = (char *)it->start->account.context,
                                .topic = "paste",
                                .subject = (char *)subject,
                                .act = (char *)(why ?: ""),
                                .reason = ""};
    const char *answer = dialog_ask(asked, *it->terminal, it->start->usher);
    if (strcmp(answer, "no") == 0)
        return fail(EPERM, "you did not allow it");
    it->all_allowed |= strcmp(answer, "once") != 0;
    AUTO_FREE char *text = xprintf("paste read: %s", answer);
    return audit(it, "answer", subject, text);
}

static int grant(const struct paste *it, const char *path)
{
    CLEANUP(strings_free) struct strings notices = {0};
    const int result = grant_path(it->start->account.context, path, false, &notices);
    for (size_t i = 0; i < notices.count; i++)
        terminal_tell(*it->terminal, notices.item[i]);
    return result;
}

/* 1 if the agent can read it now, and 0 if there was nothing to do. */
static int share_file(struct paste *it, const struct user_dirs *user, const struct found *file)
{
    AUTO_TRUST struct trust trust = {0};
    TRY(trust_add_context(&trust, &it->start->context));
    const int verdict = pastable_judge(&it->start->launch, &trust, user, file);
    TRY(verdict);
    if (verdict == PASTABLE_NEEDLESS || verdict == PASTABLE_GIVEN)
        return verdict == PASTABLE_GIVEN;
    if (!disk_allows(file->path, R_OK))
        return fail(EACCES, "you cannot read it yourself");
    TRY(settle(it, file->path, verdict == PASTABLE_YES ? NULL : "a symlink leads there"));
    TRY(grant(it, file->path));
    return 1;
}

/* The agent's ~ may lie elsewhere, and it cannot see a symlink in a hidden directory. */
static bool needs_real_path(const struct paste *it, const char *pasted, const struct found *file)
{
    for (size_t i = 0; i < file->links.count; i++)
        if (!zone_shows(plan_zone_at(&it->start->launch.plan, file->links.item[i])))
            return true;
    return *pasted == '~';
}

static char *take_path(void *data, const struct strings *readings)
{
    struct paste *it = data;
    AUTO_USER_DIRS struct user_dirs user = {0};
    if (user_dirs_find(&user) < 0) {
        refuse(it, readings->item[0]);
        return NULL;
    }
    for (size_t i = 0; i < readings->count; i++) {
        AUTO_FOUND struct found file = user_dirs_resolve(&user, "/", readings->item[i]);
        if (file.error || !S_ISREG(file.mode))
            continue;
        const int shared = share_file(it, &user, &file);
        if (shared < 0)
            refuse(it, file.path);
        /* The text that goes to the agent must hold no keys. */
        AUTO_FREE char *safe = text_escape(file.path);
        return shared > 0 && needs_real_path(it, readings->item[i], &file) &&
                       strcmp(safe, file.path) == 0
                   ? TAKE_PTR(file.path)
                   : NULL;
    }
    return NULL;
}

static int share_image(struct paste *it, const struct buf *image, const char *ending, char **ret)
{
    TRY(settle(it, IMAGE_SUBJECT, NULL));
    AUTO_FOUND struct found directory = disk_find("/", "/tmp");
    AUTO_FREE char *path = xprintf("%s/agentuser-image-XXXXXX%s", directory.path, ending);
    AUTO_CLOSE int fd = mkostemps(path, (int)strlen(ending), O_CLOEXEC);
    if (fd >= 0)
        strings_add(&it->images, path);
    const int result = fd < 0 ? -errno : write_all(fd, image->data, image->size);
    if (result < 0)
        return fail(result, "cannot save it in /tmp: %m");
    TRY(grant(it, path));
    *ret = TAKE_PTR(path);
    return 0;
}

static char *take_image(void *data)
{
    struct paste *it = data;
    AUTO_TRUST struct trust trust = {0};
    AUTO_BUF struct buf image = {0};
    const char *missing = NULL;
    char *path = NULL;
    int result = trust_add_context(&trust, &it->start->context);
    const char *ending = result < 0 ? NULL : clipboard_image(&trust, &image, &missing);
    if (ending)
        result = share_image(it, &image, ending, &path);
    else if (missing && !TAKE(it->told_missing, true))
        result = fail(ENOENT, "there is no %s to read it with (install it)", missing);
    if (result < 0)
        refuse(it, IMAGE_SUBJECT);
    return path;
}

void paste_join(struct paste *it, const struct start *start, struct session *session)
{
    *it = (struct paste){{take_path, take_image, it},
                         start,
                         session->terminal,
                         .ruling = services_ruling(&start->launch.terms, "paste")};
    /* A context that was live has only what root accepted at its start. */
    if (it->ruling != RULING_DENY && strings_has(&start->launch.plan.services, "paste"))
        session->paste_handler = &it->handler;
}

void paste_leave(struct paste *it)
{
    for (size_t i = 0; i < it->images.count; i++)
        unlink(it->images.item[i]);
    strings_free(&it->images);
}
