/* Runs the program that the user's git signs with, as git would: gpg, gpgsm or ssh-keygen. The
 * program and the key are those of broker/run/git_start.h, and no agent can write either. */
#pragma once

#include "broker/broker.h"

/* Appends the signature of `text`, or fails with a message. `person`, which may be NULL, chooses
 * a GPG key if no setting does. It gives up when the agent at `connection` does. */
int signer_sign(struct broker *broker, int connection, const char *person, const struct buf *text,
                struct buf *out);
