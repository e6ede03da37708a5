#include "cli/inside.h"

#include "base/error.h"
#include "client/broker_request.h"
#include "format/broker.h"
#include "terminal/output.h"
#include "terminal/pager.h"

#include <string.h>
#include <unistd.h>

/* Closes the connection, once it has given one record with two files. */
static int await_answer(int connection, const char *key, struct message *ret)
{
    AUTO_CLOSE int broker = connection;
    TRY(broker);
    TRY(client_next(broker, ret));
    if (!record_is(&ret->record, key) || ret->fd_count != 2)
        return fail(EBADMSG, "the broker's answer is unknown here");
    return 0;
}

static int read_part(int fd, struct buf *out)
{
    const int result = sealed_file_read_unsealed(fd, INSPECT_BYTES, out);
    return result < 0 ? fail(result, "cannot read the broker's answer: %m") : 0;
}

static int inspect(char **argv)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_BUF struct buf request = {0};
    AUTO_BUF struct buf output = {0};
    AUTO_BUF struct buf errors = {0};
    AUTO_MESSAGE struct message answer = {0};
    int status = EXIT_FAILURE;
    record_add(&request, "inspect", "s", here ? here : "/");
    TRY(await_answer(client_send_words(&request, argv), "inspected", &answer));
    record_get(&answer.record, 0, "i", &status);
    TRY(read_part(answer.fd[0], &output));
    TRY(read_part(answer.fd[1], &errors));
    setenv("PAGER", "", 1); /* An agent would wait in one for ever. */
    pager_start();
    pager_print(&output, STYLE_PLAIN);
    pager_stop();
    fflush(stdout);
    if (errors.size)
        fputs(errors.data, stderr);
    return status;
}

int inside_inspect(int argc, char **argv)
{
    (void)argc;
    const int status = inspect(argv);
    return status < 0 ? report_failure() : status;
}

int inside_load_rules(struct launch *ret)
{
    AUTO_BUF struct buf request = {0};
    AUTO_BUF struct buf plan = {0};
    AUTO_BUF struct buf guarded = {0};
    AUTO_MESSAGE struct message answer = {0};
    record_add(&request, "rules", "");
    TRY(await_answer(client_send(&request, NULL, 0), "rules", &answer));
    const char *profile, *requests;
    if (record_get(&answer.record, 0, "ss", &profile, &requests) < 0)
        return fail(EBADMSG, "the broker's answer is unknown here");
    ret->profile = xstrdup(profile);
    terms_add(&ret->terms, "profile", "requests", requests, profile);
    TRY(read_part(answer.fd[0], &plan));
    TRY(read_part(answer.fd[1], &guarded));
    for (size_t at = 0; at < guarded.size; at += strlen(guarded.data + at) + 1)
        strings_add(&ret->guarded, guarded.data + at);
    return plan_read(&plan, &ret->plan);
}
