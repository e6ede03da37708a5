/* Narrows a family's network before one of its contexts reads a sensitive or marked file, and has
 * all that the family writes from then on marked. */
#pragma once

#include "broker/broker.h"

int provenance_start(struct broker *broker, struct strings *variables);
void provenance_stop(struct broker *broker);
/* Whether any member of the family has read such a file. */
bool provenance_has_narrowed(void);
