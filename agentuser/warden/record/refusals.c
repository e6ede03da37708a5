#include "warden/record/refusals.h"

#include "base/file.h"
#include "base/map.h"
#include "base/record.h"
#include "base/text.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

/* A flood in one zone leaves room for the others. */
enum { MOST_IN_A_ZONE = 1000, MOST_BYTES = 2 << 20 };

/* What programs try on the side, and do without. */
static const char *const noise[] = {
    "*/__pycache__", "*/__pycache__/*",   "*.pyc",         "*/.cache/*", "*/.*_cache",
    "*/.*_cache/*",  "*/.git/index.lock", "*/.*.sw[a-px]", "*/4913", /* vim's test of a directory */
};

static struct map noted = {.value_size = sizeof(bool)};      /* whether it stands, by path */
static struct map counts = {.value_size = sizeof(unsigned)}; /* by zone */
static size_t written;

static void append(const struct warden *warden, const struct buf *record)
{
    AUTO_BUF struct buf text = {0};
    if (!written)
        record_add(&text, REFUSALS_FORMAT, "i", REFUSALS_VERSION);
    buf_add(&text, record->data, record->size);
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
    AUTO_CLOSE int fd = openat(warden->store, REFUSALS_NAME, flags | (written ? 0 : O_TRUNC), 0600);
    if (fd >= 0 && write_all(fd, text.data, text.size) == 0)
        written += text.size;
}

static bool is_noise(const char *path)
{
    for (size_t i = 0; i < COUNT(noise); i++)
        if (fnmatch(noise[i], path, 0) == 0)
            return true;
    return false;
}

void refusals_add(const struct warden *warden, enum refusal_kind kind, const char *act,
                  const char *path, const char *cause)
{
    const struct open_zone *zone = zones_at(&warden->zones, path);
    unsigned *count = map_put(&counts, hash_text(zone ? zone->path : ""));
    const bool *stands = map_get(&noted, hash_text(path));
    if (*count > MOST_IN_A_ZONE || (stands && *stands) || strlen(path) >= PATH_MAX ||
        is_noise(path))
        return;
    AUTO_BUF struct buf record = {0};
    if (++*count > MOST_IN_A_ZONE || written > MOST_BYTES) {
        *count = MOST_IN_A_ZONE + 1;
        record_add(&record, "more", "");
    } else {
        *(bool *)map_put(&noted, hash_text(path)) = true;
        record_add(&record, "refused", "lisss", time_now(), kind, act, path, cause);
    }
    append(warden, &record);
}

void refusals_withdraw(const struct warden *warden, const char *path)
{
    bool *stands = map_get(&noted, hash_text(path));
    if (!stands || !TAKE(*stands, false))
        return;
    AUTO_BUF struct buf record = {0};
    record_add(&record, "passed", "s", path);
    append(warden, &record);
}
