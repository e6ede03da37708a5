/* Which paths git would have ignored before a context began: see "What is folded" in
 * docs/review.md. Git is not run. In doubt, a path is not ignored. */
#pragma once

#include "report/baseline.h"

struct ignored {
    struct baseline baseline;
    bool (*may_read)(const char *path); /* if given, the only rule files of a project that count */
    struct map by_path;
    struct ignored_place *places, *last;
};

struct ignored ignored_start(struct review *review, bool (*may_read)(const char *path));
/* The length of the outermost ignored path at or above a clean one, or 0 if it is not ignored.
 * `existed` is whether it was there before, and so may have been tracked. */
size_t ignored_top(struct ignored *ignored, const char *path, bool is_directory, bool existed);
void ignored_free(struct ignored *ignored);
