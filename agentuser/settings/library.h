/* Libraries that are loaded at their first use, so that other runs do not wait for them. */
#pragma once

#include <stddef.h>

struct library_function {
    const char *name;
    void *pointer; /* where its address goes */
};

/* Fills in all the pointers, or fails with a message. */
int library_load(const char *file, const struct library_function *functions, size_t count);
