#include "report/viewer.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/walk.h"
#include "history/lines.h"
#include "survey/gitconfig.h"
#include "terminal/output.h"
#include "terminal/pager.h"
#include "terminal/prompt.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHOWN_NAME "shown"
enum { NAME_BYTES = 200, CANNOT_RUN = 126 };

static char *search_path(const struct trust *trust, bool is_known)
{
    const char *path = getenv("PATH");
    AUTO_FREE char *users = trust_search_path(trust, is_known && path ? path : "");
    return xprintf("%s%s/usr/bin:/bin", users, *users ? ":" : "");
}

void viewer_start_pager(const struct context *context)
{
    AUTO_TRUST struct trust trust = {0};
    AUTO_USER_DIRS struct user_dirs user = {0};
    CLEANUP(strings_free) struct strings settings = {0};
    const bool is_known = isatty(STDOUT_FILENO) && trust_add_context(&trust, context) == 0;
    if (is_known && user_dirs_find(&user) == 0)
        gitconfig_read_trusted(&user, &trust, NULL, NULL, &settings);
    AUTO_FREE char *path = search_path(&trust, is_known);
    pager_start_with(getenv("GIT_PAGER") ?: gitconfig_get(&settings, "core.pager"), path);
}

/* An editor gives meaning to names such as .git or eslint.config.js, but should see the ending. */
static char *name_copy(const struct viewer *viewer, const char *directory, const char *word,
                       const char *name)
{
    const size_t length = strlen(name);
    AUTO_FREE char *plain = xstrdup(name + (length > NAME_BYTES ? length - NAME_BYTES : 0));
    for (char *at = plain; *at; at++)
        if (!isascii(*at) || !(isalnum(*at) || *at == '.' || *at == '-'))
            *at = '_';
    return xprintf("%s/%zu-%s-%s", directory, viewer->shown, word, plain);
}

static int write_copy(const char *path, const struct buf *bytes)
{
    AUTO_BUF struct buf safe = {0};
    AUTO_LINES struct lines lines = lines_split(bytes->data, bytes->size);
    buf_text(&safe, "");
    for (size_t i = 0; i < lines.count; i++) {
        const struct text_line *line = &lines.item[i];
        size_t size = line->size - (line->bytes[line->size - 1] == '\n');
        size -= size && size < line->size && line->bytes[size - 1] == '\r';
        pager_escape(&safe, line->bytes, size);
        buf_add(&safe, line->bytes + size, line->size - size);
    }
    AUTO_CLOSE int fd = or_errno(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400));
    const int result = fd < 0 ? fd : write_all(fd, safe.data, safe.size);
    return result < 0 ? fail(result, "cannot write %s: %m", path) : 0;
}

/* Gives its wait status. */
static int run_tool(const struct viewer *viewer, const char *before, const char *after)
{
    AUTO_TRUST struct trust trust = {0};
    const bool is_known = trust_add_context(&trust, viewer->context) == 0;
    AUTO_FREE char *path = search_path(&trust, is_known);
    AUTO_FREE char *line = xprintf("%s \"$@\"", viewer->command);
    int status = 0;
    fflush(stdout);
    signal(SIGCHLD, SIG_DFL); /* if it was left ignored, there would be no status */
    const pid_t child = fork();
    if (child == 0) {
        if (setenv("PATH", path, 1) == 0)
            execl("/bin/sh", "sh", "-c", line, "sh", before, after, (char *)NULL);
        _exit(CANNOT_RUN);
    }
    void (*const handler)(int) = signal(SIGINT, SIG_IGN); /* The tool has the keyboard. */
    const int result =
        child < 0 ? -errno : or_errno(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)));
    signal(SIGINT, handler);
    return result < 0 ? fail(result, "cannot run %s: %m", viewer->command) : status;
}

/* Gives 1 for a yes. */
static int ask(const char *name)
{
    AUTO_FREE char *safe = text_escape(name), *question = xprintf("Open %s? [Y/n/q] ", safe);
    char answer[ANSWER_SIZE];
    TRY(prompt_ask(question, true, answer));
    const int first = tolower((unsigned char)*answer);
    return first == 'q' ? -ECANCELED : first != 'n';
}

int viewer_open(struct viewer *viewer, const struct side *old, const struct side *new)
{
    if (text_is_binary(old->bytes.data, old->bytes.size) ||
        text_is_binary(new->bytes.data, new->bytes.size)) {
        say("%s is binary, and is not opened", new->name);
        return 0;
    }
    const int wanted = viewer->asks && viewer->shown ? ask(new->name) : 1;
    if (wanted <= 0)
        return wanted;
    AUTO_FREE char *directory = path_join(viewer->context->store, SHOWN_NAME);
    if (!viewer->shown++)
        (void)remove_tree(AT_FDCWD, directory);
    (void)mkdir(directory, 0700); /* If that fails, so does the copy. */
    AUTO_FREE char *before = name_copy(viewer, directory, "before", old->name);
    AUTO_FREE char *after = name_copy(viewer, directory, "after", new->name);
    TRY(write_copy(before, &old->bytes));
    TRY(write_copy(after, &new->bytes));
    const int status = run_tool(viewer, before, after);
    TRY(status);
    if (WIFSIGNALED(status))
        return -ECANCELED;
    /* 1 is how diff says that they differ. */
    return WEXITSTATUS(status) <= 1
               ? 0
               : fail(EIO, "the tool \"%s\" ended with status %d%s", viewer->command,
                      WEXITSTATUS(status),
                      WEXITSTATUS(status) < CANNOT_RUN
                          ? ""
                          : " (it must be on your PATH, where the agent cannot write)");
}
