/* Checks a plan's zones and opens them with the user's rights. */
#pragma once

#include "root/live.h"

/* Also hides what is always hidden. Both fail with a message. */
int places_open(struct live *live, const struct plan *plan);
/* Hides what lies beside the way to a zone behind a directory that is closed to other users. */
int places_hide_closed(struct live *live);
/* Adds a place that holds `fd`, in order. One that was at that path is forgotten. */
NEVER_NULL struct place *place_add(struct live *live, enum zone_kind kind, const char *path,
                                   int fd);
void places_close(struct live *live);

/* The place that rules `path`, or NULL. */
struct place *place_at(const struct live *live, const char *path);
/* The one that rules the directory that holds `path`. */
struct place *place_around(const struct live *live, const char *path);
/* Whether it shows the user's files to the agent, unlike a hidden or a scratch one. */
bool place_is_shown(const struct place *place);
/* Whether a place other than a write zone lies strictly below `path`. */
bool holds_narrower_place(const struct live *live, const char *path);
/* Whether a shown place lies strictly below `path`. */
bool leads_to_place(const struct live *live, const char *path);
