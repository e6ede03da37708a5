#include "usher/leader.h"

#include "base/channel.h"
#include "base/error.h"
#include "usher/hold.h"
#include "usher/home.h"
#include "usher/job.h"
#include "usher/seed.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int malformed(void)
{
    return fail(EBADMSG, "the usher got a malformed request");
}

static int send_descriptor(int socket, const char *key, int fd)
{
    AUTO_BUF struct buf text = {0};
    record_add(&text, key, "");
    int result = channel_send(socket, &text, &fd, 1);
    return result < 0 ? fail(result, "cannot pass on the %s: %m", key) : 0;
}

static int say_done(int client)
{
    int result = channel_say(client, "done", "");
    return result < 0 ? fail(result, "cannot answer: %m") : 0;
}

static int set_defaults(int client, int usher, int sealed, struct setting *setting)
{
    if (usher < 0)
        return fail(EPERM, "only the context's owner may set its defaults");
    TRY(setting_read_defaults(sealed, setting));
    TRY(send_descriptor(usher, "defaults", sealed));
    return say_done(client);
}

static int set_hold(struct job *job, int usher, struct message *message)
{
    if (usher < 0)
        return fail(EPERM, "only the context's owner may hold its commands");
    close_at(&job->release);
    job->release = TAKE_FD(message->fd[0]);
    return send_descriptor(usher, "hold", job->release);
}

static int send_environment(int client, const struct setting *setting)
{
    if (home_seen_from_outside() < 0)
        return fail(errno, "cannot set HOME: %m");
    TRY(setting_export(setting));
    for (char **entry = environ; *entry; entry++) {
        int result = channel_say(client, "variable", "s", *entry);
        if (result < 0)
            return fail(result, "cannot pass on the variable %.*s: %m (try su)",
                        (int)strcspn(*entry, "="), *entry);
    }
    return say_done(client);
}

static int open_terminal(struct job *job)
{
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    AUTO_CLOSE int master = posix_openpt(flags);
    if (master >= 0 && unlockpt(master) == 0)
        job->terminal = ioctl(master, TIOCGPTPEER, flags);
    if (job->terminal < 0 || ioctl(job->terminal, TIOCSCTTY, 0) < 0)
        return fail(errno, "cannot open a terminal for the agent: %m");
    return send_descriptor(job->client, "terminal", master);
}

static int send_socket(int client, int usher, int version)
{
    if (usher < 0)
        return fail(EPERM, "only the context's owner may ask for a socket");
    AUTO_CLOSE int fd = socket(version == 6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd < 0 ? fail(errno, "cannot make a socket: %m") : send_descriptor(client, "socket", fd);
}

static int send_listener(int client, int usher, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (usher < 0)
        return fail(EPERM, "only the context's owner may ask for a socket");
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    umask(0177);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return fail(errno, "cannot listen at %s: %m", path);
    return send_descriptor(client, "socket", fd);
}

static int take_streams(struct job *job, const char *kinds, struct message *message)
{
    if (strlen(kinds) != STREAMS)
        return malformed();
    size_t next = 1;
    for (int fd = 0; fd < STREAMS; fd++) {
        if (kinds[fd] == STREAM_PASSED && next < message->fd_count) {
            job->stream[fd] = TAKE_FD(message->fd[next]);
            next++;
        } else if (kinds[fd] == STREAM_TERMINAL && job->terminal >= 0) {
            job->stream[fd] = job->terminal;
        } else if (kinds[fd] == STREAM_CLOSED) {
            job->stream[fd] = -1;
        } else {
            return malformed();
        }
    }
    return 0;
}

static int start(struct job *job, struct message *message, struct setting *setting)
{
    const char *kinds;
    int foreground;
    if (record_get(&message->record, 0, "si", &kinds, &foreground) < 0)
        return malformed();
    job->foreground = foreground;
    TRY(take_streams(job, kinds, message));
    TRY(setting_read(message->fd[0], setting));
    if (!setting->arguments.count)
        return malformed();
    int result = setting_apply(setting);
    TRY(result);
    if (result > 0)
        channel_say(job->client, "notice", "s", failure());
    home_remember_path();
    return job_run(job, setting);
}

static int serve(struct job *job, int usher, struct setting *setting)
{
    AUTO_MESSAGE struct message message = {0};
    const struct record *record = &message.record;
    const char *name;
    int version, kind;
    while (channel_receive(job->client, &message) > 0) {
        bool has_sealed_file = message.fd_count > 0;
        if (record_is(record, "terminal") && job->terminal < 0) {
            TRY(open_terminal(job));
        } else if (record_is(record, "environment")) {
            hold_wait(job->release);
            return send_environment(job->client, setting);
        } else if (record_is(record, "sync")) {
            TRY(say_done(job->client));
        } else if (message.fd_count && record_is(record, "hold")) {
            TRY(set_hold(job, usher, &message));
        } else if (has_sealed_file && record_is(record, "append") &&
                   record_get(record, 0, "s", &name) >= 0) {
            TRY(seed_append(name, message.fd[0]));
        } else if (record_is(record, "socket") && record_get(record, 0, "i", &version) >= 0) {
            return send_socket(job->client, usher, version);
        } else if (record_is(record, "listen") && record_get(record, 0, "s", &name) >= 0) {
            return send_listener(job->client, usher, name);
        } else if (has_sealed_file && record_is(record, "defaults")) {
            TRY(set_defaults(job->client, usher, message.fd[0], setting));
        } else if (has_sealed_file && (record_is(record, "seed") || record_is(record, "link")) &&
                   record_get(record, 0, "s", &name) >= 0) {
            TRY(seed_plant(name, message.fd[0], record_is(record, "link")));
        } else if (has_sealed_file && record_is(record, "carry") &&
                   record_get(record, 0, "si", &name, &kind) >= 0) {
            TRY(seed_carry(name, message.fd[0], kind));
        } else if (has_sealed_file && record_is(record, "start")) {
            close_at(&usher);

            return start(job, &message, setting);
        } else {
            return malformed();
        }
    }
    return 0;
}

int leader_serve(int client, int usher, int release, struct setting *setting)
{
    struct job job = {.client = client, .release = release, .terminal = -1};
    /* In a plain container the warden could not read our calls otherwise. All that we hold leads
     * only to the context's own commands. */
    prctl(PR_SET_DUMPABLE, 1);
    int result =
        setsid() < 0 ? fail(errno, "cannot start a session: %m") : serve(&job, usher, setting);
    if (result >= 0)
        return EXIT_SUCCESS;
    channel_say(client, "failed", "s", failure());
    return EXIT_OWN_FAILURE;
}
