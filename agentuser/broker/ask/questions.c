#include "broker/ask/questions.h"

#include "base/error.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "broker/ask/always.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_OPEN = 16, DEFAULT_TIMEOUT = 120, LONGEST_REASON = 500 };
/* One save of a file is several calls, and a program that is refused tends to try again. */
#define ECHO_TIME (2 * NANOSECONDS)

static const char *const answer_names[] = {"no", "once", "context", "folder", "always"};

struct open_question {
    unsigned waiters; /* 0 if the slot is free */
    int64_t number;
    uint64_t key;
    const struct broker *broker;
    struct buf message;
    char *file; /* its subject, if it is about a file */
    bool answered;
    enum user_answer answer;
};

struct memory {
    enum user_answer answer;
    int64_t until;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct open_question open_questions[MOST_OPEN];
static struct map memories = {.value_size = sizeof(struct memory)};

/* Each has a thread of its own to write to it, so one that does not read holds up nobody. */
static struct listener {
    struct listener *next;
    int bell;                 /* an eventfd, rung at each change */
    int64_t shown[MOST_OPEN]; /* the number that it knows in each slot, or 0 */
} * listeners;

static void ring_listeners(void)
{
    for (const struct listener *it = listeners; it; it = it->next)
        eventfd_write(it->bell, 1);
}

static void close_question(struct open_question *it, enum user_answer answer)
{
    it->answered = true;
    it->answer = answer;
    ring_listeners();
    pthread_cond_broadcast(&changed);
}

static bool is_open(const struct open_question *it)
{
    return it->waiters && !it->answered;
}

static uint64_t folder_key(const struct broker *broker, const char *folder)
{
    AUTO_FREE char *name = xprintf("%s folder %s", broker->account.context, folder);
    return hash_text(name);
}

/* Holds the lock. */
static bool is_in_agreed_folder(const struct broker *broker, const char *file)
{
    for (AUTO_FREE char *at = xstrdup(file); *at == '/' && at[1];) {
        AUTO_FREE char *below = at;
        at = path_parent(below);
        if (map_get(&memories, folder_key(broker, at)))
            return true;
    }
    return false;
}

/* Holds the lock. The answer also settles the others that wait for a file there. */
static void agree_to_folder(const struct open_question *asked)
{
    AUTO_FREE char *folder = path_parent(asked->file);
    map_put(&memories, folder_key(asked->broker, folder));
    for (struct open_question *it = open_questions; it < open_questions + MOST_OPEN; it++)
        if (is_open(it) && it->file && is_in_agreed_folder(it->broker, it->file))
            close_question(it, ANSWER_FOLDER);
}

static struct open_question *open_or_join(const struct broker *broker,
                                          const struct question *question, uint64_t key,
                                          bool *ret_new)
{
    static int64_t last_number;
    struct open_question *vacant = NULL;
    for (struct open_question *it = open_questions; it < open_questions + MOST_OPEN; it++) {
        if (is_open(it) && it->key == key) {
            it->waiters++;
            return it;
        }
        vacant = it->waiters ? vacant : it;
    }
    if (!vacant)
        return NULL;
    const char *reason = question->reason ? question->reason : "";
    buf_free(&vacant->message);
    free(vacant->file);
    *vacant =
        (struct open_question){.waiters = 1, .number = ++last_number, .key = key, .broker = broker};
    vacant->file = question_is_about(question, "file") ? xstrdup(question->subject) : NULL;
    record_add(&vacant->message, "question", "lssssb", vacant->number, broker->account.context,
               question->topic, question->subject, question->act, reason,
               strnlen(reason, LONGEST_REASON));
    /* What cannot be shown whole cannot be agreed to. */
    if (vacant->message.size > MESSAGE_LIMIT) {
        vacant->waiters = 0;
        return NULL;
    }
    ring_listeners();
    *ret_new = true;
    return vacant;
}

static struct timespec deadline_of(const struct broker *broker)
{
    const struct term *term = terms_last(&broker->terms, "profile", "ask-timeout");
    int64_t seconds = DEFAULT_TIMEOUT;
    if (term)
        parse_duration(term->value, &seconds);
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += seconds;
    return deadline;
}

/* Holds the lock. Gives a word for the log, unless another thread logs this answer. Returns -1 if
 * the question could not be put. */
static int await_answer(const struct broker *broker, const struct question *question, uint64_t key,
                        const char **ret_outcome)
{
    const struct timespec deadline = deadline_of(broker);
    /* One `once` starts one process, or signs one object: the copies that waited with it ask again.
     */
    const bool single = question_is_about(question, "command") ||
                        question_is_about(question, "child") || question_is_about(question, "sign");
    for (bool is_new = false;;) {
        struct open_question *it =
            broker->ended ? NULL : open_or_join(broker, question, key, &is_new);
        if (!it) {
            *ret_outcome = "no: too many or too long";
            return -1;
        }
        bool late = false;
        while (!it->answered) {
            late =
                pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline) == ETIMEDOUT &&
                !it->answered;
            if (late)
                close_question(it, ANSWER_NO);
        }
        it->waiters--;
        if (is_new)
            *ret_outcome = late ? "no: no answer in time" : answer_names[it->answer];
        if (is_new || !single || it->answer != ANSWER_ONCE)
            return (int)it->answer;
    }
}

enum user_answer question_put(struct broker *broker, const struct question *question)
{
    if (always_was_said(broker, question)) {
        broker_audit(broker, "allow", question->subject, "%s, by [always]", question->topic);
        return ANSWER_ALWAYS;
    }
    const bool is_file = question_is_about(question, "file");
    /* A granted path lasts by itself, and must be asked for again once it is revoked. */
    const bool is_path = question_is_about(question, "path");
    /* A path can be asked for again with a wider right; one file's save takes several acts. */
    AUTO_FREE char *name =
        xprintf("%s %s %s %s", broker->account.context, question->topic,
                is_file || !question->act ? "" : question->act, question->subject);
    const uint64_t key = hash_text(name);
    const char *outcome = NULL;
    pthread_mutex_lock(&lock);
    const struct memory *known = map_get(&memories, key);
    enum user_answer answer = known ? known->answer : ANSWER_NO;
    if (is_file && is_in_agreed_folder(broker, question->subject)) {
        answer = ANSWER_FOLDER;
    } else if (!known || known->until < time_steady()) {
        const int given = await_answer(broker, question, key, &outcome);
        answer = given < 0 ? ANSWER_NO : (enum user_answer)given;
        int64_t until = answer != ANSWER_NO && is_path      ? 0
                        : answer >= ANSWER_CONTEXT          ? INT64_MAX
                        : answer == ANSWER_ONCE && !is_file ? 0
                                                            : time_steady() + ECHO_TIME;
        /* A flood that nobody saw is not to fill our memory. */
        if (given >= 0 && (known || until))
            *(struct memory *)map_put(&memories, key) = (struct memory){answer, until};
    }
    pthread_mutex_unlock(&lock);
    if (outcome)
        broker_audit(broker, "answer", question->subject, "%s %s: %s", question->topic,
                     question->act ? question->act : "use", outcome);
    if (outcome && answer == ANSWER_ALWAYS)
        always_save(broker, question);
    return answer;
}

bool question_settle(struct broker *broker, enum ruling ruling, const char *rule,
                     const struct question *question)
{
    if (ruling == RULING_ASK)
        return question_put(broker, question) != ANSWER_NO;
    broker_audit(broker, ruling_name(ruling), question->subject, "%s, by %s", question->topic,
                 rule);
    return ruling == RULING_ALLOW;
}

/* Holds the lock. Gives one thing that the listener has yet to hear: first what is withdrawn, then
 * the oldest question. */
static bool take_news(struct listener *listener, struct buf *out)
{
    size_t next = MOST_OPEN;
    for (size_t i = 0; i < MOST_OPEN; i++) {
        const struct open_question *it = &open_questions[i];
        const int64_t number = is_open(it) ? it->number : 0;
        if (number == listener->shown[i])
            continue;
        if (listener->shown[i]) {
            record_add(out, "withdrawn", "l", TAKE(listener->shown[i], 0));
            return true;
        }
        if (next == MOST_OPEN || number < open_questions[next].number)
            next = i;
    }
    if (next == MOST_OPEN)
        return false;
    listener->shown[next] = open_questions[next].number;
    buf_add(out, open_questions[next].message.data, open_questions[next].message.size);
    return true;
}

static void catch_up(struct listener *listener, int connection)
{
    eventfd_t rings;
    eventfd_read(listener->bell, &rings);
    for (bool more = true; more;) {
        AUTO_BUF struct buf news = {0};
        pthread_mutex_lock(&lock);
        more = take_news(listener, &news);
        pthread_mutex_unlock(&lock);
        if (more && channel_send(connection, &news, NULL, 0) < 0) {
            shutdown(connection, SHUT_RDWR); /* It must not wait for what was lost. */
            return;
        }
    }
}

static int add_listener(struct listener *listener, int connection)
{
    if (listener->bell < 0) {
        listener->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (listener->bell < 0)
            return fail(errno, "the broker cannot take a listener: %m");
        pthread_mutex_lock(&lock);
        listener->next = TAKE(listeners, listener);
        pthread_mutex_unlock(&lock);
    }
    catch_up(listener, connection);
    return 0;
}

static void remove_listener(struct listener *listener)
{
    struct listener **link = &listeners;
    pthread_mutex_lock(&lock);
    while (*link && *link != listener)
        link = &(*link)->next;
    if (*link)
        *link = listener->next;
    pthread_mutex_unlock(&lock);
    close_at(&listener->bell);
}

static void answer_with(struct open_question *it, enum user_answer answer)
{
    if (answer == ANSWER_FOLDER && it->file)
        agree_to_folder(it);
    close_question(it, answer == ANSWER_FOLDER && !it->file ? ANSWER_ONCE : answer);
}

static void take_answer(int64_t number, const char *word)
{
    pthread_mutex_lock(&lock);
    for (struct open_question *it = open_questions; it < open_questions + MOST_OPEN; it++)
        for (size_t answer = 0; answer < COUNT(answer_names); answer++)
            if (is_open(it) && it->number == number && strcmp(word, answer_names[answer]) == 0)
                answer_with(it, (enum user_answer)answer);
    pthread_mutex_unlock(&lock);
}

bool questions_serve(int connection)
{
    CLEANUP(remove_listener) struct listener listener = {.bell = -1};
    AUTO_MESSAGE struct message message = {0};
    const struct record *record = &message.record;
    for (;;) {
        struct pollfd watch[] = {{connection, POLLIN, 0}, {listener.bell, POLLIN, 0}};
        if (TEMP_FAILURE_RETRY(poll(watch, COUNT(watch), -1)) < 0)
            return false;
        if (watch[1].revents)
            catch_up(&listener, connection);
        if (!watch[0].revents)
            continue;
        if (channel_receive(connection, &message) <= 0)
            return false;
        int64_t number;
        const char *word;
        if (record_is(record, "finish"))
            return true;
        if (record_is(record, "listen"))
            broker_reply(connection, add_listener(&listener, connection));
        else if (record_is(record, "answer") && record_get(record, 0, "ls", &number, &word) == 0)
            take_answer(number, word);
    }
}

void questions_cancel(const struct broker *broker)
{
    pthread_mutex_lock(&lock);
    for (struct open_question *it = open_questions; it < open_questions + MOST_OPEN; it++)
        if (is_open(it) && it->broker == broker)
            close_question(it, ANSWER_NO);
    pthread_mutex_unlock(&lock);
}
