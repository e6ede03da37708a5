/* The differences that are there on purpose. */
#pragma once

#include "facts.h"
#include "listing.h"

struct difference {
    const char *words; /* with which its line in docs/differences.md begins */
    bool only_acl;
    unsigned facts;
    int errors[2];   /* with which a call that has all those facts may fail inside */
    unsigned fields; /* a bit for each that may differ in a file that has them all */
};
extern const struct difference differences[];
extern const size_t difference_count;

/* The one that allows that error, or NULL. */
const struct difference *difference_for(bool acl, unsigned facts, int error);
unsigned differing_fields(bool acl, unsigned facts);
