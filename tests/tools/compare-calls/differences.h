/* The differences that are there on purpose. */
#pragma once

#include "facts.h"
#include "listing.h"

struct difference {
    const char *words; /* with which its line in docs/differences.md begins */
    enum { VIEW = 1, ACL = 2, BOTH = VIEW | ACL } methods;
    unsigned facts;
    int errors[2];   /* with which a call that has all those facts may fail inside */
    bool left_out;   /* such a call is not made, since all that follows would differ */
    unsigned fields; /* a bit for each that may differ in a file that has them all */
};
extern const struct difference differences[];
extern const size_t difference_count;

/* The one that allows that error, or with 0 that leaves the call out; or NULL. */
const struct difference *difference_for(bool acl, unsigned facts, int error);
unsigned differing_fields(bool acl, unsigned facts);
