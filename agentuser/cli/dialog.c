#include "cli/dialog.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "terminal/typing.h"

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Keys count only after this much silence: before, they were meant for the agent. */
enum { QUIET_MILLISECONDS = 400, USUAL_COLUMNS = 80, NARROWEST = 16 };
/* Direct colours, since the agent may have made the palette's all alike. */
#define INK "\033[0;38;2;255;255;255;48;2;0;48;96m"
#define END_LINE "\033[K\033[0m\r\n"
#define GUTTER "  | "

struct dialog {
    struct inbox *inbox;
    struct terminal *terminal;
    int lifeline, signals;
    struct typing typing;
    bool armed;
    const char *answer; /* to a question of our own */
};

static void put(const struct dialog *dialog, const char *text)
{
    struct pollfd room = {dialog->terminal->output, POLLOUT, 0};
    for (size_t left = strlen(text); left && TEMP_FAILURE_RETRY(poll(&room, 1, -1)) > 0;) {
        const ssize_t size = write(room.fd, text, left);
        if (size < 0 && errno != EAGAIN && errno != EINTR)
            return;
        text += size > 0 ? size : 0;
        left -= size > 0 ? (size_t)size : 0;
    }
}

/* We break the lines ourselves, so that none of the agent's can pass for one of ours. */
static void add_quoted(struct buf *out, const char *raw, size_t columns)
{
    AUTO_FREE char *text = text_escape(raw);
    size_t column = sizeof GUTTER;
    buf_text(out, INK GUTTER);
    for (const unsigned char *at = (unsigned char *)text; *at; at++) {
        const size_t width = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : 2; /* at most */
        if (column + width > columns) {
            buf_text(out, END_LINE INK GUTTER);
            column = sizeof GUTTER;
        }
        column += width;
        buf_add(out, at, 1);
    }
    buf_text(out, END_LINE);
}

static const char *choices(const char *topic)
{
    if (strcmp(topic, "exec") == 0)
        return "y: until it changes   c: also after changes, in this context   n: no";
    if (strcmp(topic, "paste") == 0)
        return "y: this one   c: all that you paste in this run   n: no";
    if (strcmp(topic, "path") == 0)
        return "y: for this context   a: always   n: no";
    if (strcmp(topic, "file") == 0)
        return "y: once   c: for this context   f: the whole folder   a: always   n: no";
    return "y: once   c: for this context   a: always   n: no";
}

static void show_question(const struct dialog *dialog, const struct asked *asked)
{
    struct winsize size = {0};
    ioctl(dialog->terminal->output, TIOCGWINSZ, &size);
    const size_t columns = size.ws_col >= NARROWEST ? size.ws_col : USUAL_COLUMNS;
    AUTO_FREE char *raw = asked_wish(asked);
    AUTO_FREE char *wish = text_escape(raw);
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, INK "agentuser: " ACCOUNT_PREFIX "%.8s asks to %s" END_LINE, asked->context,
               wish);
    add_quoted(&text, asked->subject, columns);
    if (strcmp(asked->topic, "file") == 0) {
        AUTO_FREE char *folder = path_parent(asked->subject);
        buf_text(&text, INK "Its folder:" END_LINE);
        add_quoted(&text, folder, columns);
    }
    if (*asked->reason) {
        buf_text(&text, INK "Its reason, in the agent's own words:" END_LINE);
        add_quoted(&text, asked->reason, columns);
    }
    size_t lines = 2;
    for (const char *at = text.data; (at = strchr(at, '\n')); at++)
        lines++;
    if (size.ws_row && lines > size.ws_row)
        buf_text(&text, INK "THE START OF THIS QUESTION HAS SCROLLED OFF THE SCREEN." END_LINE);
    buf_printf(&text, INK "%s" END_LINE, choices(asked->topic));
    put(dialog, text.data);
}

static void show_prompt(const struct dialog *dialog)
{
    AUTO_FREE char *text =
        xprintf("\r" INK "Type a letter, then Enter: %s\033[K\033[0m", dialog->typing.line);
    put(dialog, text);
}

/* Sets the answer, if this key completes one. */
static int read_key(struct dialog *dialog, const char **ret_answer)
{
    unsigned char byte;
    const int size = or_errno(read(dialog->terminal->input, &byte, 1));
    if (size == -EAGAIN || size == -EINTR)
        return 0;
    if (size <= 0)
        return fail(EIO, "cannot read an answer from the terminal (try agentuser approve)");
    const enum typed typed = typing_take(&dialog->typing, byte);
    if (typed == TYPED_INTERRUPT)
        *ret_answer = "no";
    if (typed == TYPED_NOTHING || typed == TYPED_INTERRUPT || !dialog->armed)
        return 0;
    if (typed == TYPED_ENTER && !(*ret_answer = answer_word(dialog->typing.line)))
        typing_clear(&dialog->typing);
    show_prompt(dialog);
    return 0;
}

static void fall_quiet(struct dialog *dialog)
{
    dialog->typing.state = TYPING_TEXT; /* That was the Escape key, and no sequence. */
    if (dialog->armed)
        return;
    dialog->armed = true;
    typing_clear(&dialog->typing);
    show_prompt(dialog);
}

static int ask(struct dialog *dialog, const struct asked *asked)
{
    const int64_t number = asked->number;
    const char *answer = NULL;
    dialog->armed = false;
    show_question(dialog, asked);
    while (!answer && inbox_find(dialog->inbox, number)) {
        struct pollfd watch[] = {{dialog->terminal->input, POLLIN, 0},
                                 {dialog->inbox->broker, POLLIN, 0},
                                 {dialog->signals, POLLIN, 0},
                                 {dialog->lifeline, POLLRDHUP, 0}};
        const int ready = (int)TEMP_FAILURE_RETRY(poll(watch, COUNT(watch), QUIET_MILLISECONDS));
        if (ready < 0 || watch[2].revents || watch[3].revents)
            return 1;
        if (!ready)
            fall_quiet(dialog);
        if (watch[0].revents)
            TRY(read_key(dialog, &answer));
        if (watch[1].revents)
            TRY(inbox_receive(dialog->inbox));
    }
    AUTO_FREE char *outcome =
        xprintf("\r\033[K%s%s", answer ? "Answer: " : "Answered elsewhere, or out of time.",
                answer ? answer : "");
    put(dialog, outcome);
    if (dialog->inbox->broker < 0) {
        dialog->answer = answer;
        return 1;
    }
    return answer ? inbox_answer(dialog->inbox, number, answer) : 0;
}

static int ask_all(struct dialog *dialog)
{
    int result = 0;
    while (result == 0 && dialog->inbox->count) {
        AUTO_BUF struct buf text = {0};
        screen_take(&dialog->terminal->modes, &text);
        put(dialog, text.data);
        result = ask(dialog, dialog->inbox->item);
        buf_cut(&text, 0);
        buf_text(&text, "\r\n");
        screen_give_back(&dialog->terminal->modes, &text);
        put(dialog, text.data);
    }
    return result;
}

static int hold_dialog(struct dialog *dialog)
{
    struct terminal *terminal = dialog->terminal;
    struct termios before, raw;
    if (tcgetattr(terminal->input, &before) < 0)
        return fail(errno, "cannot ask on this terminal: %m (try agentuser approve)");
    /* These are only watched for, and stay pending for the caller. */
    sigset_t ending, mask;
    sigemptyset(&ending);
    sigaddset(&ending, SIGHUP);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGQUIT);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, &mask);
    AUTO_CLOSE int signals = signalfd(-1, &ending, SFD_CLOEXEC);
    raw = before;
    cfmakeraw(&raw);
    raw.c_cflag = before.c_cflag;
    tcsetattr(terminal->input, TCSAFLUSH, &raw);
    dialog->signals = signals;
    int result = ask_all(dialog);
    tcsetattr(terminal->input, TCSAFLUSH, &before);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    terminal_ask_for_redraw(terminal);
    return result;
}

int dialog_run(struct inbox *inbox, struct terminal *terminal, int lifeline)
{
    return hold_dialog(
        &(struct dialog){.inbox = inbox, .terminal = terminal, .lifeline = lifeline});
}

const char *dialog_ask(struct asked asked, struct terminal *terminal, int lifeline)
{
    struct inbox inbox = {.broker = -1, .item = &asked, .count = 1};
    struct dialog dialog = {.inbox = &inbox, .terminal = terminal, .lifeline = lifeline};
    (void)hold_dialog(&dialog);
    return dialog.answer ?: "no";
}
