/* More of the user's files for a live context.
 *
 *   path read|write PATH REASON    PATH is absolute, or starts with "~" for the user's home. */
#pragma once

#include "broker/broker.h"
#include "survey/trust.h"

int paths_serve(struct broker *broker, int connection, struct message *request);
/* Its plan as it is now, with grants and revocations. Fails with a message. */
int paths_load(const struct broker *broker, struct plan *ret);
/* Fills a zeroed trust with its plan, that of the user's own context, and the plans which that had
 * before each revoke. No child ever had more. Fails with a message. */
int paths_survey(const struct broker *broker, struct trust *ret);
enum { SURVEY_OWN, SURVEY_USERS };
