/* The changes that were refused in a context's latest run that had any. The warden writes them to
 * STORE/refusals, each path once, and the summary reads them. The audit trail is the authority.
 *
 *     agentuser-refusals 1
 *     refused TIME KIND ACT PATH CAUSE     ACT is a verb; CAUSE is empty but for REFUSED_UNSAFE
 *     passed PATH                          a later try there was not refused
 *     more                                 others were left out */
#pragma once

#define REFUSALS_FORMAT "agentuser-refusals"
#define REFUSALS_NAME "refusals"
enum { REFUSALS_VERSION = 1 };

enum refusal_kind {
    REFUSED_BY_ZONE, /* or by the lack of one */
    REFUSED_HELD,    /* it is a zone, or holds a narrower one, and so cannot lose its name */
    REFUSED_UNSAFE,  /* it is allowed, but could not be journaled, saved or granted */
};
