/* What stands in for a hidden file. */
#pragma once

#include "format/open_zones.h"

/* Opens the file for that zone in a directory of the caller's alone, making it if need be. Nobody
 * can read it, unless the zone is ZONE_BLANK. A descriptor or -errno. */
int mask_open(const char *directory, const struct open_zone *zone);

/* The mask of a forwarded socket is a symlink into this directory, which is the context's own. The
 * broker listens where it leads. */
#define RELAY_DIR "/dev/shm"
NEVER_NULL char *mask_relay_path(const char *socket);
