/* A broker's open questions, as one of its listeners knows them. All fail with a message. */
#pragma once

#include "format/account.h"

struct asked {
    int64_t number;
    char *context, *topic, *subject, *act, *reason;
};

struct inbox {
    int broker;         /* not its own */
    struct asked *item; /* oldest first */
    size_t count;
};

/* The owner's connection to a live account's broker. */
int inbox_connect(const struct account *account);
/* Starts to listen, and returns with the questions that are open now. */
int inbox_listen(struct inbox *inbox, int broker);
/* Waits for one message, which may move the items: 0 for `done`, else 1. */
int inbox_receive(struct inbox *inbox);
const struct asked *inbox_find(const struct inbox *inbox, int64_t number);
/* `word` is no, once, context, folder or always. Returns once that question is closed. */
int inbox_answer(struct inbox *inbox, int64_t number, const char *word);
void inbox_free(struct inbox *inbox);
#define AUTO_INBOX CLEANUP(inbox_free)

/* What follows "asks to", up to the subject: "delete your file". To be freed. */
NEVER_NULL char *asked_wish(const struct asked *asked);
/* The answer that a word or its first letter stands for, in any case, or NULL. Yes is once. */
const char *answer_word(const char *typed);
