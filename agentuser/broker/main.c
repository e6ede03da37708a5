/* agentuser-broker: see format/broker.h. It has the user's rights and environment. */
#include "base/error.h"
#include "broker/ask/questions.h"
#include "broker/dispatch.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CONTROL = STDIN_FILENO };

static int read_sealed_files(const struct message *begin, struct plan *plan, struct terms *terms)
{
    AUTO_BUF struct buf plan_text = {0};
    AUTO_BUF struct buf terms_text = {0};
    if (begin->fd_count != 3 || sealed_file_read(begin->fd[0], PLAN_BYTES, &plan_text) < 0 ||
        sealed_file_read(begin->fd[1], PLAN_BYTES, &terms_text) < 0)
        return fail(EBADMSG, "only agentuser starts the broker");
    TRY(plan_read(&plan_text, plan));
    return terms_read(&terms_text, terms);
}

static int begin(struct broker **ret)
{
    AUTO_MESSAGE struct message first = {0};
    AUTO_MESSAGE struct message channels = {.fd = {-1, -1}};
    AUTO_PLAN struct plan plan = {0};
    AUTO_TERMS struct terms terms = {0};
    int late = 0;
    if (channel_receive(CONTROL, &first) <= 0 || record_get(&first.record, 1, "i", &late) < 0 ||
        (!late && (channel_receive(CONTROL, &channels) <= 0 || channels.fd_count != 2)))
        return fail(EBADMSG, "only agentuser starts the broker");
    TRY(read_sealed_files(&first, &plan, &terms));
    *ret = broker_new(NULL, &plan, &terms, TAKE_FD(first.fd[2]), TAKE_FD(channels.fd[0]),
                      TAKE_FD(channels.fd[1]));
    if (!*ret)
        return -ESRCH;
    CLEANUP(strings_free) struct strings variables = {0};
    TRY(broker_start(*ret, &variables));
    for (size_t i = 0; i < variables.count; i++)
        channel_say(CONTROL, "variable", "s", variables.item[i]);
    return 0;
}

static void finish(struct broker *broker)
{
    broker_stop(broker);
    pthread_mutex_lock(&broker->lock);
    for (size_t i = 0; i < broker->notices.count; i++)
        channel_say(CONTROL, "notice", "s", broker->notices.item[i]);
    pthread_mutex_unlock(&broker->lock);
    broker_reply(CONTROL, 0);
}

/* A detached context outlives the command that started it. */
static void serve(struct broker *broker)
{
    if (questions_serve(CONTROL)) {
        finish(broker);
        return;
    }
    struct pollfd gone = {.fd = broker->keeper};
    TEMP_FAILURE_RETRY(poll(&gone, 1, -1));
    broker_stop(broker);
}

int main(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);  /* If it was left ignored, no program would have a status. */
    prctl(PR_SET_DUMPABLE, 0); /* No core file is to hold a credential. */
    setsid();
    struct broker *broker = NULL;
    int result = begin(&broker);
    broker_reply(CONTROL, result);
    if (result < 0 && !broker)
        fprintf(stderr, "agentuser-broker: %s\n", failure());
    if (result == 0)
        serve(broker);
    /* Other threads are still at work, so no library may tidy up. */
    _exit(result < 0 ? EXIT_OWN_FAILURE : EXIT_SUCCESS);
}
