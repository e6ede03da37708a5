/* What stands in for a hidden file. */
#pragma once

#include "format/open_zones.h"

/* Opens the file for that zone in a directory of the caller's alone, making it if need be. Nobody
 * can read it, unless the zone is ZONE_BLANK. A descriptor or -errno. */
int mask_open(const char *directory, const struct open_zone *zone);
