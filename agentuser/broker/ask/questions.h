/* Questions to the user, from all threads and contexts of this broker. Whoever listens may answer:
 * the terminal of the run, `agentuser approve`, or the profile's own program. */
#pragma once

#include "broker/ask/question.h"
#include "broker/broker.h"

enum user_answer { ANSWER_NO, ANSWER_ONCE, ANSWER_CONTEXT, ANSWER_FOLDER, ANSWER_ALWAYS };

/* Waits for the answer, and logs it. An answer for the context is not asked for again; the same
 * question is asked once for all who wait; a no holds for a few seconds. No answer in the time of
 * `ask-timeout`, and a question beyond 16 open ones, is a no. */
enum user_answer question_put(struct broker *broker, const struct question *question);
/* Goes by a ruling: asks only for RULING_ASK, and logs the others. `rule` says where it is from. */
bool question_settle(struct broker *broker, enum ruling ruling, const char *rule,
                     const struct question *question);

/* Serves the owner's `listen` and `answer`, until `finish` (true) or the connection's end. */
bool questions_serve(int connection);
/* Answers no to all of that context's. */
void questions_cancel(const struct broker *broker);
