#include "warden/access/notes.h"

#include "base/error.h"
#include "base/map.h"
#include "base/record.h"
#include "warden/access/monitor.h"

enum { MANY_BYTES = 1 << 20 };

static struct map known = {.value_size = sizeof(uint8_t)}; /* a bit for each kind, by path */
static struct buf queued;

void notes_recall(enum note note, const char *path)
{
    *(uint8_t *)map_put(&known, hash_text(path)) |= 1U << note;
}

bool notes_have(enum note note, const char *path)
{
    const uint8_t *bits = map_get(&known, hash_text(path));
    return bits && *bits & 1U << note;
}

void notes_add(enum note note, const char *path)
{
    static const char *const keys[] = {"name", "own", "lent"};
    if (note != NOTE_LENT && notes_have(note, path))
        return;
    if (note != NOTE_LENT)
        notes_recall(note, path);
    const size_t before = queued.size;
    record_add(&queued, keys[note], "s", path);
    if (queued.size / MANY_BYTES > before / MANY_BYTES)
        (void)notes_flush(); /* The next flush tells of a failure. */
}

int notes_flush(void)
{
    if (queued.size)
        TRY(ASK("note", .list = &queued));
    buf_free(&queued);
    return 0;
}
