#include "cli/edit_hunk.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "history/text_merge.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char guide[] = "# What you leave of this change is taken back.\n"
                            "# To keep a '+' line in the file, make its '+' a space.\n"
                            "# To keep a '-' line out of it, delete that line.\n"
                            "# Lines that begin with '#' are ignored. Delete all to start again.\n";

void shown_hunk_free(struct shown_hunk *hunk)
{
    buf_free(&hunk->patch);
    buf_free(&hunk->now);
    buf_free(&hunk->lead);
    buf_free(&hunk->trail);
}

/* Git is asked outside the project, whose config the agent may have written. */
static const char script[] =
    "editor=${GIT_EDITOR:-$(GIT_DIR=/dev/null git config --global --includes core.editor "
    "2>/dev/null)}; eval \"${editor:-${VISUAL:-${EDITOR:-vi}}}\" '\"$1\"'";

/* Not in the project either, where an editor may load settings and plug-ins. */
static int run_editor(const char *directory, const char *path)
{
    int status = 0;
    fflush(NULL);
    signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child == 0) {
        if (chdir(directory) == 0)
            execl("/bin/sh", "sh", "-c", script, "sh", path, (char *)NULL);
        _exit(EXIT_OWN_FAILURE);
    }
    if (child < 0)
        return fail(errno, "cannot start the editor: %m");
    /* These keys are meant for the editor. */
    const sighandler_t on_interrupt = signal(SIGINT, SIG_IGN), on_quit = signal(SIGQUIT, SIG_IGN);
    const bool ended = TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child;
    signal(SIGINT, on_interrupt);
    signal(SIGQUIT, on_quit);
    return ended && status == 0 ? 0 : fail(ECANCELED, "the editor failed (see VISUAL and EDITOR)");
}

static int read_sides(const struct buf *patch, struct buf *old, struct buf *now)
{
    AUTO_LINES struct lines lines = lines_split(patch->data, patch->size);
    bool in_old = false, in_now = false;
    for (size_t i = 0; i < lines.count; i++) {
        const struct text_line line = lines.item[i];
        const char mark = *line.bytes;
        const size_t skip = mark != '\n' && mark != '\r'; /* An editor may trim a lone space. */
        if (mark == '\\') {
            buf_cut(old, old->size - (TAKE(in_old, false) && old->size));
            buf_cut(now, now->size - (TAKE(in_now, false) && now->size));
        }
        if (strchr("#@\\", mark))
            continue;
        if (skip && !strchr(" +-", mark))
            return fail(EINVAL, "line %zu of the hunk begins with none of '+', '-' and ' '", i + 1);
        in_old = mark != '+';
        in_now = mark != '-';
        buf_add(old, line.bytes + skip, in_old ? line.size - skip : 0);
        buf_add(now, line.bytes + skip, in_now ? line.size - skip : 0);
    }
    return old->size || now->size ? 0 : fail(ECANCELED, "the hunk is as it was");
}

static bool has_at(const struct buf *text, size_t offset, const struct buf *part)
{
    return !part->size || memcmp(text->data + offset, part->data, part->size) == 0;
}

static int edit_file(const char *directory, const struct buf *patch, struct buf *out)
{
    AUTO_FREE char *path = path_join(directory, "hunk-XXXXXX.diff");
    AUTO_CLOSE int fd = or_errno(mkostemps(path, (int)strlen(".diff"), O_CLOEXEC));
    int result = fd < 0 ? fd : write_all(fd, patch->data, patch->size);
    if (result == 0)
        result = write_all(fd, guide, strlen(guide));
    result = result < 0 ? fail(result, "cannot write %s: %m", path) : run_editor(directory, path);
    if (result == 0 && (result = read_file(AT_FDCWD, path, (size_t)4 * LARGEST_MERGED, out)) < 0)
        fail_with(result, "cannot read %s: %m", path);
    if (fd >= 0)
        unlink(path);
    return result;
}

int edit_hunk(const char *directory, const struct shown_hunk *hunk, struct buf *ret)
{
    AUTO_BUF struct buf patch = {0}, old = {0}, now = {0};
    const size_t around = hunk->lead.size + hunk->trail.size;
    TRY(edit_file(directory, &hunk->patch, &patch));
    TRY(read_sides(&patch, &old, &now));
    if (now.size != hunk->now.size || !has_at(&now, 0, &hunk->now) || old.size < around ||
        !has_at(&old, 0, &hunk->lead) || !has_at(&old, old.size - hunk->trail.size, &hunk->trail))
        return fail(EINVAL, "the edited hunk does not apply: its ' ' and '+' lines must stay as "
                            "they are in the file");
    buf_cut(ret, 0);
    buf_add(ret, old.data + hunk->lead.size, old.size - around);
    return 0;
}
