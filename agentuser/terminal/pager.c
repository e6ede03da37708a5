#include "terminal/pager.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool on_terminal, coloured;
static pid_t pager = -1;
static int terminal = -1;

static const char *choose_pager(void)
{
    const char *command = getenv("PAGER");
    if (command)
        return command;
    return access("/usr/bin/less", X_OK) == 0 ? "/usr/bin/less -FRX" : "";
}

/* PAGER is a line of shell, for every program that heeds it. */
static _Noreturn void become_pager(const char *command, const char *path, int input)
{
    if (dup2(input, STDIN_FILENO) == STDIN_FILENO && setenv("LESS", "FRX", 0) == 0 &&
        (!path || setenv("PATH", path, 1) == 0))
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(EXIT_FAILURE);
}

void pager_start(void)
{
    pager_start_with(NULL, NULL);
}

void pager_start_with(const char *command, const char *path)
{
    command = command ? command : choose_pager();
    const char *plain = getenv("NO_COLOR"), *term = getenv("TERM");
    on_terminal = isatty(STDOUT_FILENO);
    coloured = on_terminal && !(plain && *plain) && !(term && strcmp(term, "dumb") == 0);
    int ends[2];
    if (!on_terminal || !*command || pipe2(ends, O_CLOEXEC) < 0)
        return;
    terminal = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    pager = terminal < 0 ? -1 : fork();
    if (pager == 0)
        become_pager(command, path, ends[0]);
    if (pager > 0) {
        /* The pager has the keyboard: we must not leave it behind, nor die when it is left. */
        signal(SIGINT, SIG_IGN);
        signal(SIGPIPE, SIG_IGN);
        dup2(ends[1], STDOUT_FILENO);
    }
    close(ends[0]);
    close(ends[1]);
}

void pager_escape(struct buf *out, const char *bytes, size_t size)
{
    for (const char *at = bytes, *end = bytes + size; at < end;) {
        if (*at == '\t' || (*at >= ' ' && *at <= '~')) {
            buf_add(out, at++, 1);
            continue;
        }
        uint32_t code;
        size_t length = text_character(at, (size_t)(end - at), &code);
        length += !length;
        AUTO_FREE char *character = xmemdup(at, length);
        AUTO_FREE char *safe = text_escape(character);
        buf_text(out, safe);
        at += length;
    }
}

static const char *colour_of(enum style style, char first)
{
    if (style == STYLE_HUNKS)
        return first == '+' ? "32" : first == '-' ? "31" : first == '@' ? "36" : NULL;
    return style == STYLE_HEAD ? "1" : style == STYLE_NOTE ? "33" : NULL;
}

/* Where line ends differ, they may be the change. */
static bool is_all_crlf(const char *hunks)
{
    for (const char *at = hunks, *end; (end = strchr(at, '\n')); at = end + 1)
        if (at < end && strchr(" +-", *at) && end[-1] != '\r' && end[1] != '\\')
            return false;
    return true;
}

void pager_print(const struct buf *lines, enum style style)
{
    if (!lines->size)
        return;
    if (!on_terminal) {
        fwrite(lines->data, 1, lines->size, stdout);
        return;
    }
    AUTO_BUF struct buf safe = {0};
    const bool hides_cr = style == STYLE_HUNKS && is_all_crlf(lines->data);
    buf_text(&safe, "");
    for (const char *at = lines->data; *at;) {
        const char *end = strchrnul(at, '\n'), *colour = coloured ? colour_of(style, *at) : NULL;
        if (colour)
            printf("\033[%sm", colour);
        buf_cut(&safe, 0);
        pager_escape(&safe, at, (size_t)(end - at) - (hides_cr && at < end && end[-1] == '\r'));
        fputs(safe.data, stdout);
        fputs(colour ? "\033[m\n" : "\n", stdout);
        at = end + (*end != '\0');
    }
}

void pager_stop(void)
{
    if (pager > 0) {
        fflush(stdout);
        /* To leave the pager early is no failure. */
        __fpurge(stdout);
        clearerr(stdout);
        dup2(terminal, STDOUT_FILENO);
        TEMP_FAILURE_RETRY(waitpid(pager, NULL, 0));
    }
    close_at(&terminal);
}
