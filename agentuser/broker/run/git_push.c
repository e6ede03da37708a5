#include "broker/run/git_push.h"

#include "base/error.h"
#include "survey/gitconfig.h"

#include <string.h>

static int vet_signing(const struct user_command *command, const char *value)
{
    if (gitconfig_is_false(value))
        return 0;
    if (strcasecmp(value, "if-asked") != 0)
        return fail(EPERM, "cannot push: the user's push.gpgSign wants it signed, and an agent's "
                           "push never is (the user can push, or turn that setting off)");
    broker_note(command->broker,
                "your push.gpgSign is if-asked, but the agent's pushes are never signed");
    return 0;
}

/* To git push these two keys are one, and the last line wins. */
static const char *recursion(const struct strings *settings)
{
    const char *value = NULL;
    for (size_t i = 0; i < settings->count; i++) {
        const struct strings line = {.item = &settings->item[i], .count = 1};
        value = gitconfig_get(&line, "push.recursesubmodules")
                    ?: gitconfig_get(&line, "submodule.recurse") ?: value;
    }
    return value;
}

int git_push_vet(const struct user_command *command, const struct strings *settings)
{
    const char *mode = recursion(settings);
    if (mode && strcmp(mode, "only") == 0)
        return fail(EPERM, "cannot push: the user's push.recurseSubmodules is only, and an agent "
                           "cannot push submodules (the user can push, or change that setting)");
    TRY(vet_signing(command, gitconfig_get(settings, "push.gpgsign")));
    return !gitconfig_is_false(mode);
}
