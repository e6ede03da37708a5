#include "broker/questions.h"

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"
#include "broker/always.h"

#include <poll.h>
#include <string.h>

enum { MOST_OPEN = 16, MOST_LISTENERS = 32, DEFAULT_TIMEOUT = 120, LONGEST_REASON = 500 };
/* One save of a file is several calls, and a program that is refused tends to try again. */
#define ECHO_TIME (2 * NANOSECONDS)

static const char *const answer_names[] = {"no", "once", "context", "always"};

struct open_question {
    unsigned waiters; /* 0 if the slot is free */
    int64_t number;
    uint64_t key;
    const struct broker *broker;
    struct buf message;
    bool answered;
    enum answer answer;
};

struct memory {
    enum answer answer;
    int64_t until;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct open_question open_questions[MOST_OPEN];
static struct map memories = {.value_size = sizeof(struct memory)};
static int listeners[MOST_LISTENERS];
static size_t listener_count;

/* One that does not read must not hold up the others. */
static void send_to(int listener, const struct buf *message)
{
    struct pollfd ready = {listener, POLLOUT, 0};
    if (poll(&ready, 1, 0) == 1)
        channel_send(listener, message, NULL, 0);
}

static void close_question(struct open_question *it, enum answer answer)
{
    AUTO_BUF struct buf message = {0};
    it->answered = true;
    it->answer = answer;
    record_add(&message, "withdrawn", "l", it->number);
    for (size_t i = 0; i < listener_count; i++)
        send_to(listeners[i], &message);
    pthread_cond_broadcast(&changed);
}

static bool is_open(const struct open_question *it)
{
    return it->waiters && !it->answered;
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
    *vacant =
        (struct open_question){.waiters = 1, .number = ++last_number, .key = key, .broker = broker};
    record_add(&vacant->message, "question", "lssssb", vacant->number, broker->account.context,
               question->topic, question->subject, question->act, reason,
               strnlen(reason, LONGEST_REASON));
    /* What cannot be shown whole cannot be agreed to. */
    if (vacant->message.size > MESSAGE_LIMIT) {
        vacant->waiters = 0;
        return NULL;
    }
    for (size_t i = 0; i < listener_count; i++)
        send_to(listeners[i], &vacant->message);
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

bool question_is_about(const struct question *question, const char *topic)
{
    return strcmp(question->topic, topic) == 0;
}

/* Holds the lock. Gives a word for the log, unless another thread logs this answer. Returns -1 if
 * the question could not be put. */
static int await_answer(const struct broker *broker, const struct question *question, uint64_t key,
                        const char **ret_outcome)
{
    const struct timespec deadline = deadline_of(broker);
    /* One `once` starts one process: the copies that waited with it ask again. */
    const bool single =
        question_is_about(question, "command") || question_is_about(question, "child");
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

enum answer question_put(struct broker *broker, const struct question *question)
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
    enum answer answer = known ? known->answer : ANSWER_NO;
    if (!known || known->until < time_steady()) {
        const int given = await_answer(broker, question, key, &outcome);
        answer = given < 0 ? ANSWER_NO : (enum answer)given;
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

static void add_listener(int connection)
{
    for (const struct open_question *it = open_questions; it < open_questions + MOST_OPEN; it++)
        if (is_open(it))
            send_to(connection, &it->message);
    if (listener_count < MOST_LISTENERS)
        listeners[listener_count++] = connection;
    broker_reply(connection, 0);
}

static void take_answer(int64_t number, const char *word)
{
    for (struct open_question *it = open_questions; it < open_questions + MOST_OPEN; it++)
        for (size_t answer = 0; answer < COUNT(answer_names); answer++)
            if (is_open(it) && it->number == number && strcmp(word, answer_names[answer]) == 0)
                close_question(it, (enum answer)answer);
}

void questions_hear(int connection, const struct record *message)
{
    int64_t number;
    const char *word;
    pthread_mutex_lock(&lock);
    if (record_is(message, "listen"))
        add_listener(connection);
    else if (record_is(message, "answer") && record_get(message, 0, "ls", &number, &word) == 0)
        take_answer(number, word);
    pthread_mutex_unlock(&lock);
}

void questions_forget(int connection)
{
    pthread_mutex_lock(&lock);
    for (size_t i = listener_count; i-- > 0;)
        if (listeners[i] == connection)
            listeners[i] = listeners[--listener_count];
    pthread_mutex_unlock(&lock);
}

void questions_cancel(const struct broker *broker)
{
    pthread_mutex_lock(&lock);
    for (struct open_question *it = open_questions; it < open_questions + MOST_OPEN; it++)
        if (is_open(it) && it->broker == broker)
            close_question(it, ANSWER_NO);
    pthread_mutex_unlock(&lock);
}
