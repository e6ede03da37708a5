/* The ways in which git and gh are typed, brought into the form that patterns have. The agent does
 * this with its own rights, and the broker judges the result. */
#pragma once

#include "base/mem.h"

struct form {
    struct strings words;
    char *directory;   /* where it would work; NULL if there is no such place */
    bool has_settings; /* `words` lacks options of git's that change what it does */
};
void form_read(char *const *argv, struct form *ret);
/* Turns gh's --body-file into --body, so that no file is opened as the user. Unless `for_real`,
 * nothing is read and the body is empty. Fails with a message. */
int form_inline_body(struct form *form, bool for_real);
/* Makes it what the broker would get to judge: of `git pull` its fetch, and gh with an empty body.
 */
void form_foresee(struct form *form);
void form_free(struct form *form);
