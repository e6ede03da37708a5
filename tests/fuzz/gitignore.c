/* The lines of a .gitignore, which an agent can write. The first line of the input is a path. Rules
 * say nothing outside their directory, the last that matches wins, and CRLF reads as LF. */
#include "policy/gitignore.h"
#include "base/path.h"
#include "fuzz.h"

#include <limits.h>

static enum gitignore_verdict judge(const char *top, const char *text, const char *path)
{
    CLEANUP(gitignore_free) struct gitignore rules = {0};
    gitignore_add(&rules, top, text);
    return gitignore_judge(&rules, path, strlen(path), true);
}

static void fuzz(struct buf *input)
{
    char *text = input->data;
    AUTO_FREE char *path = xprintf("/top/%s", strsep(&text, "\n"));
    if (!text || !path_is_clean(path))
        return;
    const enum gitignore_verdict verdict = judge("/top", text, path);
    CHECK(judge("/other", text, path) == GITIGNORE_SILENT);
    AUTO_FREE char *kept = xprintf("%s\n!*", text);
    CHECK(strlen(path_name(path)) > NAME_MAX || judge("/top", kept, path) == GITIGNORE_KEEPS);
    AUTO_BUF struct buf dos = {0};
    buf_text(&dos, "");
    for (const char *at = text; *at; at++)
        buf_text(&dos, *at == '\n' ? "\r\n" : (char[]){*at, '\0'});
    CHECK(strchr(text, '\r') || judge("/top", dos.data, path) == verdict);
}
