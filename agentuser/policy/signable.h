/* What may be signed for an agent: a git commit or tag, and nothing else. Pure. */
#pragma once

#include "base/buf.h"

struct signable {
    bool is_tag;
    char *object;       /* a commit's tree, or what a tag is for */
    char *name, *email; /* of the committer or tagger */
    char *title;        /* a tag's name, and the first line of the message */
};

/* Fills a zeroed one from an object's text, as git gives it to be signed. Fails with a message. */
int signable_read(const struct buf *text, struct signable *ret);
/* Whether git writes the setting `configured`, which may be NULL, as this name or address. */
bool signable_says(const char *written, const char *configured);
void signable_free(struct signable *signable);
