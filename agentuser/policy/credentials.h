/* The lines of [credentials]. They say where a key is, and never hold one. Pure.
 *
 *   allow|ask = VARIABLE url=https://HOST[:PORT][/PREFIX] base=VARIABLE [header=NAME]
 *               [from=env:NAME|file:PATH|command:PROGRAM ARG...] [ca=FILE] [optional]
 *   allow|ask = VARIABLE url=... [base=VARIABLE] preset [alias=VARIABLE] [login=FILE:TEXT]
 *   deny = VARIABLE */
#pragma once

#include "policy/terms.h"

enum { MOST_CREDENTIALS = 32 };
enum key_source { KEY_FROM_ENV, KEY_FROM_FILE, KEY_FROM_COMMAND };

struct credential {
    enum ruling ruling;
    char *variable, *rule; /* `rule` is where the line is from; a denial has only these */
    char *base;            /* NULL only in a preset whose key cannot be served */
    char *host;            /* in lower case; an IPv6 address has no brackets */
    unsigned port;
    char *site;   /* https://HOST[:PORT] */
    char *prefix; /* "", or a path with no slash at its end */
    char *header; /* or NULL: wherever the placeholder came */
    enum key_source source;
    struct strings from; /* a variable, a path, or a command's words */
    char *ca;            /* or NULL: the system's */
    bool optional, preset;
    char *alias, *login; /* of a preset, or NULL: see presets.h */
};

struct credentials {
    struct credential *item;
    size_t count;
};

/* Fills a zeroed credential. Fails with a message, which repeats no word that could be a key. */
int credential_parse(enum ruling ruling, const char *line, struct credential *ret);
void credential_free(struct credential *credential);
#define AUTO_CREDENTIAL CLEANUP(credential_free)
/* For the table of a profile's keys. */
int credential_check(const char *line);
int credential_check_denial(const char *line);

/* Every line, in order. Fails with a message. */
int credentials_read_all(const struct terms *terms, struct credentials *ret);
/* Those in force: the last line for each variable, unless it denies. Fails with a message. */
int credentials_read(const struct terms *terms, struct credentials *ret);
void credentials_free(struct credentials *list);
#define AUTO_CREDENTIALS CLEANUP(credentials_free)

/* Whether a path, with or without a query, is at or below `prefix` however a server decodes it. */
bool url_path_is_below(const char *prefix, const char *target);
