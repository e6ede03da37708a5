/* Searches a launch's zones for secrets, and hides them in its plan. All fail with a message. */
#pragma once

#include "store/known_secrets.h"
#include "survey/launch.h"
#include "survey/scan.h"

/* Zeroed, it is over. It must stay where it is. */
struct secret_search {
    struct launch *launch;
    struct scan scan;
    struct known_secrets known;
    struct known_secrets fresh; /* hidden for the first time: for known_secrets_add */
    struct plan added;          /* the zones that the search has added or changed */
};

int secrets_begin(struct secret_search *search, struct launch *launch);
/* Goes on for about that many names. Returns 1 once all is seen, else 0. It only reads the plan. */
int secrets_step(struct secret_search *search, size_t names);
/* Whether secrets_settle might take long, as it has an agent's journal to read. */
bool secrets_need_time(const struct secret_search *search);
/* Whether a guarded zone may hold one. The warden copies such a zone at the start, unless it knows
 * by then that something in it is hidden. */
bool secrets_are_guarded(struct launch *launch);
/* Once all is seen: adds the zones and the notices to the launch. */
int secrets_settle(struct secret_search *search);
void secret_search_free(struct secret_search *search);

/* All of that at once, for a launch that is not to be started. */
int secrets_hide(struct launch *launch);
