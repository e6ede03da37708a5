/* A settings file as a tree, whatever its format. */
#pragma once

#include "base/buf.h"

/* No reader makes a deeper tree, so all that walks one may recurse. */
enum { VALUE_DEPTH = 64 };

enum value_kind {
    VALUE_TABLE,
    VALUE_LIST,
    VALUE_STRING,
    VALUE_BARE, /* written without quotes: a number, a truth value, a date, a word of YAML or INI */
};

/* Zeroed, it is an empty table. */
struct value {
    enum value_kind kind;
    char *key;  /* in a table */
    char *text; /* of a string or a bare value, with VALUE_NUL for a NUL */
    char glue;  /* in an INI file, what stands between the key and the text */
    struct value *item;
    size_t count;
};
#define VALUE_NUL "\xc0\x80"

/* Adds an empty table; `key` is NULL in a list. The result holds until the parent changes. */
NEVER_NULL struct value *value_add(struct value *parent, const char *key);
void value_set(struct value *value, enum value_kind kind, const char *text, size_t size);
/* NULL if there is none, or `table` is NULL or no table. */
struct value *value_find(const struct value *table, const char *key);
/* Frees the items for which `goes` is true. */
void value_sift(struct value *parent, bool (*goes)(struct value *item, void *data), void *data);

enum merging {
    MERGE_REPLACE, /* a list or a single value takes the other's place */
    MERGE_APPEND,  /* the same, but a list gains the items that it lacks */
    MERGE_FILL,    /* only what is missing is added */
};
/* Tables are always merged key by key. */
void value_merge(struct value *table, const struct value *more, enum merging how);
/* Takes out of a table what `old` put there, but for the keys that `now` has. That may be NULL. */
void value_subtract(struct value *table, const struct value *old, const struct value *now);

/* Replaces a piece of text wherever a value has it. */
void value_replace(struct value *value, const char *piece, const char *with);

/* Appends a string in double quotes, as JSON, TOML and YAML all read it. */
void value_quote(struct buf *out, const char *text);
void value_free(struct value *value);
#define AUTO_VALUE CLEANUP(value_free)
