/* Finds the databases that a history has files of, and all their files. It changes nothing. */
#pragma once

#include "history/formats.h"
#include "history/review.h"

struct member {
    const char *path;
    struct change *change; /* NULL if the review has none */
    struct node node;      /* as it is on the disk, without xattrs */
    bool scratch;
};

struct database {
    const struct format *format;
    const char *stem;
    const char *head; /* the path of its main file, or of its marker */
    struct member *members, *end;
    size_t count;
    uint64_t stamp; /* differs once a file that holds data has changed */
    /* For history/whole.h. */
    bool selected, left;
};

struct databases {
    struct database *item, *end;
    size_t count;
};

/* Their paths are in the version index's pool. */
void databases_find(struct review *review, struct databases *ret);
/* Lists its members anew, from the review and from the disk. */
void database_list(struct review *review, struct database *database);
void databases_free(struct databases *databases);
#define AUTO_DATABASES CLEANUP(databases_free)
