/* A system call as data, so that two processes can make it, each in its own tree. */
#pragma once

#include "base/buf.h"

#include <linux/openat2.h>

enum type {
    NONE,
    /* Numbers. */
    DIRECTORY, /* the descriptor at which the next path starts */
    DESCRIPTOR,
    SPARE, /* a low descriptor, which only makes gaps in the table */
    SOCKET,
    OPEN_FLAGS,
    AT_FLAGS,
    LINK_FLAGS,
    UNLINK_FLAGS,
    RENAME_FLAGS,
    ACCESS_FLAGS,
    XATTR_FLAGS,
    SPACE_FLAGS,
    RIGHTS,
    MODE,
    NODE_MODE,
    MASK,
    LENGTH,
    USER, /* -1, or 0 for the caller's own */
    GROUP,
    SIZE, /* of the argument before */
    ZERO,
    /* Pointers to text. */
    OLD_PATH,
    NEW_PATH,
    ANY_PATH,
    TARGET,
    XATTR_NAME,
    /* Pointers to bytes. */
    ADDRESS,
    BYTES,
    ROOM, /* for the kernel to fill */
    HOW,
    XATTR_ARGUMENTS,
    TIMESPECS,
    TIMEVALS,
    UTIMBUF,
    PAUSE,
};

enum { ARGUMENTS = 6, FIRST_SPARE = 3, SPARES = 4, FIRST_SLOT = 10, SLOTS = 8 };

enum trait {
    FOLLOWS = 1,      /* a final symlink, unless the flags say otherwise */
    OPENS = 2,        /* the result is a descriptor */
    SETS_MODE = 4,    /* of a file that exists */
    SIZE_VARIES = 8,  /* the result counts our tag */
    ONLY_READS = 16,  /* it changes nothing on the disk */
    CHANGES_NAME = 32 /* and not the file */
};

struct form {
    const char *name;
    int number;
    unsigned weight, traits;
    enum type types[ARGUMENTS];
};
extern const struct form forms[];
extern const size_t form_count;

/* Sound data ends just before a page that cannot be read. If it is cut, its last byte lies there.
 */
enum pointer { POINTER_SOUND, POINTER_NULL, POINTER_WILD, POINTER_CUT };

struct argument {
    int64_t number;
    enum pointer pointer;
    size_t size; /* past the union, the bytes are zero */
    union {
        char text[112]; /* see call_expand */
        int64_t words[4];
        struct open_how how;
    };
};

struct call {
    size_t form;
    struct argument arguments[ARGUMENTS];
    int slot;        /* where a new descriptor is kept */
    bool table_full; /* no descriptor is free */
};

bool type_is_path(enum type type);
bool type_is_text(enum type type);
bool type_is_pointer(enum type type);
/* The first of that type, or NULL. */
const struct argument *call_argument(const struct call *call, enum type type);
/* 0 if it has none. */
int64_t call_number(const struct call *call, enum type type);
int64_t call_open_flags(const struct call *call);
int64_t call_mode(const struct call *call);

/* In a text, @ stands for the tree's path, # for a name of 255 bytes, and $ for 2,000 times "./".
 */
NEVER_NULL char *call_expand(const char *text, const char *tree);
NEVER_NULL char *call_describe(const struct call *call);
