/* The end of format/broker.h that belongs to the command which starts a context. All fail with a
 * message. */
#pragma once

#include "survey/launch.h"

struct broker_link {
    int control;     /* to the broker, once it runs */
    int listener;    /* the account's broker socket, until then */
    int channels[2]; /* the broker's ends of the warden's and the gate's, until then */
};
#define BROKER_LINK_EMPTY ((struct broker_link){-1, -1, {-1, -1}})

/* Whether the context needs its broker from the start. */
bool broker_is_needed(const struct launch *launch);
/* Makes the two channels, and gives the keeper's ends. */
int broker_link_channels(struct broker_link *link, int ret_keepers[2]);
/* Lets the broker load while the keeper works. Unused, it just exits. */
int broker_link_spawn(struct broker_link *link);
/* Starts the broker, and adds its variables to the launch's environment. */
int broker_link_start(struct broker_link *link, struct launch *launch);
/* After the context's end: shows what the broker has to say, unless quiet, and waits for it. */
void broker_link_finish(struct broker_link *link, bool quiet);
void broker_link_close(struct broker_link *link);
