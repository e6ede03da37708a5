#include "survey/stand_ins.h"

#include "base/path.h"
#include "policy/commands.h"
#include "policy/environment.h"
#include "usher/protocol.h"

#include <string.h>

static void set_variables(struct launch *launch)
{
    const char *path = "/usr/local/bin:/usr/bin:/bin";
    for (size_t i = 0; i < launch->environment.count; i++)
        if (strncmp(launch->environment.item[i], "PATH=", strlen("PATH=")) == 0)
            path = launch->environment.item[i] + strlen("PATH=");
    AUTO_BUF struct buf entry = {0};
    buf_printf(&entry, "PATH=%c/" COMMANDS_LINKS ":%s", HOME_MARK, path);
    environment_put(&launch->environment, entry.data);
    buf_cut(&entry, 0);
    buf_text(&entry, COMMANDS_VARIABLE "=");
    for (size_t i = 0; i < launch->terms.count; i++)
        if (strcmp(launch->terms.item[i].section, COMMANDS_SECTION) == 0)
            buf_printf(&entry, "%s\n", launch->terms.item[i].value);
    environment_put(&launch->environment, entry.data);
}

void stand_ins_add(struct launch *launch)
{
    CLEANUP(strings_free) struct strings programs = {0};
    commands_programs(&launch->terms, &programs);
    for (size_t i = 0; i < programs.count; i++)
        *PUSH(launch->seeds, launch->seed_count) = (struct seed){
            path_join(COMMANDS_LINKS, programs.item[i]), xstrdup(COMMANDS_STAND_IN), true};
    if (programs.count)
        set_variables(launch);
}
