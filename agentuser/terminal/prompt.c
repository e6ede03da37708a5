#include "terminal/prompt.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

/* Gives up when a signal is pending on `signals`, and leaves it pending. */
static int read_line(int terminal, int signals, char ret[ANSWER_SIZE])
{
    for (size_t size = 0; size < ANSWER_SIZE; size++) {
        struct pollfd watch[] = {{terminal, POLLIN, 0}, {signals, POLLIN, 0}};
        if (TEMP_FAILURE_RETRY(poll(watch, COUNT(watch), -1)) < 0 || watch[1].revents ||
            read(terminal, &ret[size], 1) != 1)
            return fail(ECANCELED, "no answer was given");
        if (ret[size] == '\n') {
            ret[size] = '\0';
            return 0;
        }
    }
    return fail(EMSGSIZE, "the answer is longer than %d bytes", ANSWER_SIZE - 1);
}

int prompt_ask(const char *question, bool echo, char ret[ANSWER_SIZE])
{
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    struct termios saved;
    /* In the background, tcdrain stops us until the terminal and its modes are ours. */
    if (terminal < 0 || tcdrain(terminal) < 0 || tcgetattr(terminal, &saved) < 0)
        return fail(errno, "a terminal is needed to answer \"%s\"", question);

    /* These act only once the echo is back. */
    sigset_t held, before;
    sigemptyset(&held);
    const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
    for (size_t i = 0; i < COUNT(numbers); i++)
        sigaddset(&held, numbers[i]);
    AUTO_CLOSE int signals = signalfd(-1, &held, SFD_CLOEXEC);
    if (signals < 0)
        return fail(errno, "cannot watch for signals: %m");
    sigprocmask(SIG_BLOCK, &held, &before);

    struct termios modes = saved;
    if (!echo)
        modes.c_lflag = (modes.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    AUTO_FREE char *shown = text_escape(question);
    int result;
    if (tcsetattr(terminal, TCSAFLUSH, &modes) < 0 || write_all(terminal, shown, strlen(shown)) < 0)
        result = fail(errno, "cannot ask on the terminal: %m");
    else
        result = read_line(terminal, signals, ret);
    /* The flush keeps the rest of a password from the next reader. */
    tcsetattr(terminal, result < 0 ? TCSAFLUSH : TCSANOW, &saved);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}
