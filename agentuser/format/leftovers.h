/* STORE/leftovers: what a context's last run left in its own home that the user may miss. The
 * warden writes it at the end, and only if there is any. Records, after a header:
 *
 *     file PATH                 from the top of that home; the first LEFTOVERS_NAMED of them
 *     total COUNT LOST PLACE    PLACE is the directory that has them now: a copy in the store, or
 *                               the lasting home. LOST of them could not be copied. */
#pragma once

#define LEFTOVERS_FORMAT "agentuser-leftovers"
#define LEFTOVERS_NAME "leftovers"
enum { LEFTOVERS_NAMED = 100, LEFTOVERS_FILES = 10000, LEFTOVERS_BYTES = 256 << 20 };
