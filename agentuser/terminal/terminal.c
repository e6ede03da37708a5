#include "terminal/terminal.h"

#include "base/error.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RECHECK_MILLISECONDS = 200, LINE_BYTES = 4096, REDRAW_MICROSECONDS = 100000 };
#define UNCLAIMED_NANOSECONDS (NANOSECONDS / 2)

/* /dev/tty gives a description of our own, which may be non-blocking without harm to others. */
static int open_controlling(void)
{
    return open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

static int open_like(int fd)
{
    int own = tcgetsid(fd) == getsid(0) ? open_controlling() : -1;
    return own >= 0 ? own : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static bool leads_to_process(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

bool terminal_open(struct terminal *terminal)
{
    int shown = isatty(STDOUT_FILENO) ? STDOUT_FILENO : isatty(STDERR_FILENO) ? STDERR_FILENO : -1;
    terminal->master = -1;
    terminal->is_stdin = isatty(STDIN_FILENO);
    terminal->in_pipeline = leads_to_process(STDOUT_FILENO) || leads_to_process(STDERR_FILENO);
    terminal->wanted = terminal->is_stdin && !terminal->in_pipeline;
    if (terminal->is_stdin)
        terminal->input = open_like(STDIN_FILENO);
    else
        terminal->input = shown >= 0 ? open_like(shown) : open_controlling();
    terminal->output = terminal->input < 0 ? -1 : open_like(shown >= 0 ? shown : terminal->input);
    return terminal->input >= 0;
}

/* The pty has already put a return before each newline. A terminal that is not raw adds another. */
static void drop_doubled_returns(struct pump *screen, const struct terminal *terminal)
{
    struct termios modes;
    if (tcgetattr(terminal->output, &modes) < 0 || ~modes.c_oflag & (OPOST | ONLCR))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < screen->end; i++)
        if (screen->data[i] != '\r' || i + 1 == screen->end || screen->data[i + 1] != '\n')
            screen->data[kept++] = screen->data[i];
    screen->end = kept;
}

static void note_output(struct pump *screen, void *owner)
{
    struct terminal *terminal = owner;
    screen_follow(&terminal->modes, screen->data, screen->end);
    if (terminal->pasting.handler)
        copying_follow(&terminal->pasting.copying, screen->data, screen->end);
    drop_doubled_returns(screen, terminal);
}

/* Of lines that come at once, as in a paste, the first counts. */
static void note_line(struct terminal *terminal, const struct pump *keys)
{
    struct termios modes;
    bool told = false;
    if (!terminal->entered || tcgetattr(terminal->master, &modes) < 0)
        return;
    for (size_t i = 0; i < keys->end; i++) {
        const char *words = lines_take(&terminal->lines, (unsigned char)keys->data[i], &modes);
        if (words && !TAKE(told, true))
            terminal->entered(terminal->account, words);
    }
}

static void note_keys(struct pump *keys, void *owner)
{
    struct terminal *terminal = owner;
    pasting_filter(&terminal->pasting, keys, screen_wants_brackets(&terminal->modes));
    cc_t key = terminal->saved.c_cc[VINTR];
    terminal->interrupted = key != _POSIX_VDISABLE && memchr(keys->data, key, keys->end);
    note_line(terminal, keys);
}

static void lend_modes(struct terminal *terminal, const struct termios *modes)
{
    tcsetattr(terminal->master, TCSANOW, modes);
    tcgetattr(terminal->master, &terminal->lent);
}

static void connect_pump(struct pump *pump, int from, int to, struct terminal *terminal)
{
    pump->from = from;
    pump->to = to;
    pump->owner = terminal;
}

int terminal_attach(struct terminal *terminal, int master)
{
    terminal->master = master;
    struct stat status;
    unsigned number;
    if (fstat(master, &status) < 0 || !S_ISCHR(status.st_mode) ||
        ioctl(master, TIOCGPTN, &number) < 0 || fcntl(master, F_SETFL, O_NONBLOCK) < 0) {
        close_at(&terminal->master);
        return fail(ENOTTY, "the context sent something other than a terminal");
    }
    connect_pump(&terminal->keys, terminal->input, master, terminal);
    connect_pump(&terminal->screen, master, terminal->output, terminal);
    terminal->keys.filter = note_keys;
    terminal->screen.filter = note_output;
    struct termios modes;
    if (tcgetattr(terminal->input, &modes) == 0)
        lend_modes(terminal, &modes);
    terminal_copy_size(terminal);
    return 0;
}

void terminal_copy_size(const struct terminal *terminal)
{
    struct winsize size;
    if (terminal->master >= 0 && ioctl(terminal->output, TIOCGWINSZ, &size) == 0)
        ioctl(terminal->master, TIOCSWINSZ, &size);
}

/* Many programs ignore SIGWINCH unless they find another size. */
void terminal_ask_for_redraw(const struct terminal *terminal)
{
    struct winsize size;
    if (terminal->master < 0 || ioctl(terminal->master, TIOCGWINSZ, &size) < 0 || size.ws_col < 2)
        return;
    size.ws_col--;
    ioctl(terminal->master, TIOCSWINSZ, &size);
    usleep(REDRAW_MICROSECONDS);
    terminal_copy_size(terminal);
}

void terminal_tell(const struct terminal *terminal, const char *text)
{
    AUTO_FREE char *safe = text_escape(text);
    dprintf(terminal->output, "\r\nagentuser: %s\033[K\r\n", safe);
}

bool terminal_has_job_control(const struct terminal *terminal)
{
    return tcgetpgrp(terminal->input) >= 0;
}

static bool in_foreground(const struct terminal *terminal)
{
    pid_t group = tcgetpgrp(terminal->input);
    return group < 0 || group == getpgrp();
}

bool terminal_is_ours(const struct terminal *terminal)
{
    return terminal->input >= 0 && in_foreground(terminal);
}

static bool has_modes(int fd, const struct termios *modes)
{
    struct termios now;
    return tcgetattr(fd, &now) == 0 && now.c_iflag == modes->c_iflag &&
           now.c_oflag == modes->c_oflag && now.c_lflag == modes->c_lflag &&
           memcmp(now.c_cc, modes->c_cc, sizeof now.c_cc) == 0;
}

static bool has_input(const struct terminal *terminal)
{
    struct pollfd watch = {terminal->input, POLLIN, 0};
    return poll(&watch, 1, 0) > 0 && watch.revents == POLLIN;
}

/* An end of file that was typed ahead would turn into a NUL once the terminal is raw. */
static void take_typed_lines(struct terminal *terminal)
{
    struct pump *keys = &terminal->keys;
    if (keys->start == keys->end)
        keys->start = keys->end = 0;
    while (keys->end + LINE_BYTES < sizeof keys->data && has_input(terminal)) {
        ssize_t size = read(terminal->input, keys->data + keys->end, LINE_BYTES);
        if (size < 0)
            return;
        keys->end += (size_t)size;
        if (size == 0 || keys->data[keys->end - 1] != '\n')
            keys->data[keys->end++] = (char)terminal->saved.c_cc[VEOF];
    }
}

static void hold(struct terminal *terminal)
{
    if (tcgetattr(terminal->input, &terminal->saved) < 0)
        return;
    /* What we saw from the background may have been the modes of the shell's line editor. */
    if (has_modes(terminal->master, &terminal->lent))
        lend_modes(terminal, &terminal->saved);
    terminal_copy_size(terminal);
    if (terminal->saved.c_lflag & ICANON)
        take_typed_lines(terminal);
    terminal->raw = terminal->saved;
    cfmakeraw(&terminal->raw);
    terminal->raw.c_cflag = terminal->saved.c_cflag;
    /* The rest of the pipeline still writes plain newlines. */
    if (terminal->in_pipeline)
        terminal->raw.c_oflag = terminal->saved.c_oflag;
    terminal->held = tcsetattr(terminal->input, TCSANOW, &terminal->raw) == 0;
}

/* If another program has set modes since, they are its to restore. */
static void let_go(struct terminal *terminal)
{
    if (terminal->held && has_modes(terminal->input, &terminal->raw))
        tcsetattr(terminal->input, TCSANOW, &terminal->saved);
    terminal->held = false;
}

/* A command that waits for its standard input by poll() never shows that it wants the terminal.
 * So it gets a line that nobody else has read for a while, unless a pager has set its own modes. */
static bool line_is_unclaimed(struct terminal *terminal)
{
    struct termios modes;
    if (!has_input(terminal) || tcgetattr(terminal->input, &modes) < 0 ||
        ~modes.c_lflag & (ICANON | ECHO)) {
        terminal->line_seen = 0;
        return false;
    }
    if (!terminal->line_seen)
        terminal->line_seen = time_steady();
    return time_steady() - terminal->line_seen > UNCLAIMED_NANOSECONDS;
}

int terminal_update(struct terminal *terminal)
{
    if (terminal->master < 0 || !(terminal->wanted || terminal->is_stdin))
        return -1;
    if (!in_foreground(terminal)) {
        let_go(terminal);
    } else if (!terminal->held && (terminal->wanted || line_is_unclaimed(terminal))) {
        terminal->wanted = true;
        hold(terminal);
    }
    return terminal->held ? -1 : RECHECK_MILLISECONDS;
}

void terminal_release(struct terminal *terminal)
{
    if (terminal->master >= 0)
        pump_drain(&terminal->screen);
    let_go(terminal);
}

void terminal_watch(const struct terminal *terminal, struct pollfd ret[TERMINAL_WATCHES])
{
    const struct pollfd nothing = {.fd = -1};
    ret[0] = terminal->master >= 0 ? pump_watch(&terminal->screen) : nothing;
    ret[1] = terminal->held ? pump_watch(&terminal->keys) : nothing;
}

void terminal_step(struct terminal *terminal, const struct pollfd watch[TERMINAL_WATCHES])
{
    if ((watch[0].revents && pump_step(&terminal->screen) <= 0) ||
        (watch[1].revents && terminal->held && pump_step(&terminal->keys) <= 0 &&
         in_foreground(terminal)))
        terminal_hang_up(terminal);
}

void terminal_hang_up(struct terminal *terminal)
{
    let_go(terminal);
    close_at(&terminal->master);
}

void terminal_close(struct terminal *terminal)
{
    terminal_release(terminal);
    close_at(&terminal->master);
    close_at(&terminal->input);
    close_at(&terminal->output);
}
