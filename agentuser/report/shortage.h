/* What a revert gives up for want of room, in words and in JSON. */
#pragma once

#include "history/room.h"

/* On stderr, beforehand. It says nothing if there is room. */
void shortage_say(const struct room *room);
/* Writes its fields into an open JSON object. */
void shortage_json(const struct review *review, const struct room *room);
