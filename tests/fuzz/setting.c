/* A command's setting, which the agent can send to the usher. */
#include "usher/setting.h"
#include "base/channel.h"
#include "fuzz.h"

static void fuzz(struct buf *input)
{
    AUTO_CLOSE int sealed = sealed_file_make(input);
    struct setting setting = {0};
    if (setting_read(sealed, &setting) == 0)
        for (size_t i = 0; i < setting.variables.count; i++)
            CHECK(strchr(setting.variables.item[i], '='));
    free(setting.directory);
    strings_free(&setting.variables);
    strings_free(&setting.arguments);
}
