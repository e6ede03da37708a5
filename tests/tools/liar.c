/* liar SCRIPT ANSWERS
 * Stands in for agentuser-warden. It sends the keeper each line of SCRIPT, and appends the first
 * word of each answer to ANSWERS. After a tab, a line may have the path of a file to send along, or
 * a record to send as a list. It removes SCRIPT, so the next warden says nothing. */
#include "base/channel.h"
#include "base/error.h"
#include "base/file.h"
#include "format/monitor.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int open_attachment(const char *text)
{
    AUTO_BUF struct buf list = {0};
    if (*text == '/')
        return open(text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    buf_printf(&list, "%s\n", text);
    return sealed_file_make(&list);
}

int main(int argc, char **argv)
{
    AUTO_BUF struct buf script = {0};
    AUTO_MESSAGE struct message message = {0};
    if (argc != 3 || read_file(AT_FDCWD, argv[1], 1 << 20, &script) < 0 || unlink(argv[1]) < 0)
        return EXIT_FAILURE;
    AUTO_FCLOSE FILE *answers = fopen(argv[2], "ae");
    do {
        if (!answers || channel_receive(WARDEN_CHANNEL, &message) <= 0)
            return EXIT_FAILURE;
    } while (!record_is(&message.record, "sockets"));
    /* The usher lives for as long as we hold its channel. */
    AUTO_MESSAGE struct message reply = {0};
    for (char *rest = script.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        AUTO_BUF struct buf request = {0};
        buf_printf(&request, "%s\n", strsep(&line, "\t"));
        AUTO_CLOSE int fd = line ? open_attachment(line) : -1;
        const bool answered = channel_send(WARDEN_CHANNEL, &request, &fd, fd >= 0) == 0 &&
                              channel_receive(WARDEN_CHANNEL, &reply) > 0;
        fprintf(answers, "%s\n", answered ? reply.record.key : "gone");
        fflush(answers);
    }
    return EXIT_SUCCESS;
}
