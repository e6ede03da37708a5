/* One call of the module by PAM: whom it concerns, for which service, and how to tell them. */
#pragma once

#include "format/account.h"

#include <security/pam_modules.h>

struct call {
    pam_handle_t *pam;
    int flags;
    const char *service;
    const char *services; /* the option: those that let the owner in without a password */
    struct account account;
};

/* PAM_SUCCESS for an agent's account; PAM_USER_UNKNOWN for one that has ended; PAM_IGNORE for
 * everybody else, whatever is damaged. */
int call_begin(struct call *call, pam_handle_t *pam, int flags, int argc, const char **argv);
/* Whether the service is in a list that commas part. */
bool call_is_for(const struct call *call, const char *services);
/* One line for syslog and, through the host's conversation, for the caller. Returns `status`. */
PRINTF(3, 4) int call_tell(const struct call *call, int status, const char *format, ...);
