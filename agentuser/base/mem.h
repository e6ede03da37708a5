/* Allocation, growable arrays and scope-bound clean-up. Running out of memory ends the process:
 * every program here is safe to kill at any point, so that is the one failure path to trust. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Our own failure, as opposed to the command's. */
#define EXIT_OWN_FAILURE 125

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *old, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xconcat(const char *first, const char *second);
/* A copy of `size` bytes, followed by a NUL. */
NEVER_NULL char *xmemdup(const void *bytes, size_t size);
NEVER_NULL PRINTF(1, 2) char *xprintf(const char *format, ...);

/* Makes room for item number `count` in an array that only ever grew through this function. */
NEVER_NULL void *array_grow(void *array, size_t count, size_t size);
/* Adds a zeroed item to `array`, counts it, and gives its address. */
#define PUSH(array, count)                                                                         \
    ((array) = array_grow((array), (count), sizeof *(array)), &(array)[(count)++])

/* A list of strings that it owns. Zeroed, it is empty; otherwise `item` ends with NULL. */
struct strings {
    char **item;
    size_t count;
};
void strings_add(struct strings *list, const char *text);
bool strings_has(const struct strings *list, const char *text);
void strings_free(struct strings *list);

/* These keep errno, and leave the variable empty. */
void free_at(void *address_of_pointer);
void close_at(int *fd);
void fclose_at(FILE **file);
#define AUTO_FREE CLEANUP(free_at)
#define AUTO_CLOSE CLEANUP(close_at)
#define AUTO_FCLOSE CLEANUP(fclose_at)

/* Moves a value out of a scope-bound variable. */
#define TAKE(variable, empty)                                                                      \
    __extension__({                                                                                \
        __typeof__(variable) taken_ = (variable);                                                  \
        (variable) = (empty);                                                                      \
        taken_;                                                                                    \
    })
#define TAKE_FD(fd) TAKE(fd, -1)
#define TAKE_PTR(pointer) TAKE(pointer, NULL)
