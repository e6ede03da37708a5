/* What the user is asked. */
#pragma once

#include <stdbool.h>

struct question {
    /* file (a change in an ask zone), exec, path, host, credential, command, child or sign */
    const char *topic;
    const char *subject; /* what a lasting answer is remembered for */
    const char *act;     /* what is to be done with it, in a word or a few; may be NULL */
    const char *reason;  /* the agent's own words; may be NULL */
};
bool question_is_about(const struct question *question, const char *topic);
