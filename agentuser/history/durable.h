/* Waits for the disk where a power cut could otherwise cost the last copy of something. Never once
 * for each file: see "Power cuts" in docs/store.md. */
#pragma once

#include "history/review.h"

/* Syncs the file systems that hold the selected changes, and then the store's. Fails with a
 * message. */
int durable_review(struct review *review);
