/* Answers that outlast the context, in the user's own profile. A child context has none: its
 * terms are an agent's words. */
#pragma once

#include "broker/ask/question.h"
#include "broker/broker.h"

/* Whether the profile's [always] has this very question. */
bool always_was_said(const struct broker *broker, const struct question *question);
/* The summary and the audit trail tell where it went, or why it could not be saved. */
void always_save(struct broker *broker, const struct question *question);
