/* The differences that are there on purpose. */
#pragma once

#include "listing.h"

struct difference {
    const char *words; /* with which its line in docs/differences.md begins */
    bool only_acl;
    /* A call with all these facts may fail inside with one of these errors. With no error, such a
     * call is not made. */
    unsigned facts;
    int errors[2];
    unsigned fields; /* a bit for each that is not compared after the run */
};
extern const struct difference differences[];
extern const size_t difference_count;

/* The one that allows that error, or with 0 forbids the call; NULL if there is none. */
const struct difference *difference_for(bool acl, unsigned facts, int error);
unsigned differing_fields(bool acl);
