/* Myers' search from both ends, over the lines that both texts have. */
#include "history/lines.h"

#include "base/map.h"

#include <string.h>

struct side {
    const struct text_line *line;
    size_t count;
    bool *changed;  /* for each line, and false for one more */
    size_t *shared; /* the numbers of the lines that are searched */
    uint64_t *key;  /* and their hashes */
    ptrdiff_t shared_count;
};

/* The searched lines from `x` of the old text, and from `y` of the new. */
struct box {
    ptrdiff_t x, y, width, height;
};

struct point {
    ptrdiff_t x, y;
};

struct search {
    struct side old, new;
    int64_t steps;
    bool coarse;
    /* From the start and from the end: how far in x each diagonal x - y is reached, or -1. */
    ptrdiff_t reach[2][2 * LINES_DEPTH + 3];
};

bool text_is_binary(const char *bytes, size_t size)
{
    return size && memchr(bytes, 0, size);
}

struct lines lines_split(const char *bytes, size_t size)
{
    struct lines lines = {0};
    for (size_t at = 0; at < size;) {
        const char *end = memchr(bytes + at, '\n', size - at);
        const size_t length = end ? (size_t)(end - bytes) + 1 - at : size - at;
        *PUSH(lines.item, lines.count) = (struct text_line){bytes + at, length};
        at += length;
    }
    return lines;
}

void lines_free(struct lines *lines)
{
    free(lines->item);
    *lines = (struct lines){0};
}

bool lines_equal(struct text_line a, struct text_line b)
{
    return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

static struct side side_make(const struct lines *lines, size_t head, size_t tail)
{
    struct side side = {.line = lines->item,
                        .count = lines->count,
                        .changed = xcalloc(lines->count + 1, sizeof(bool)),
                        .shared = xcalloc(lines->count - head - tail + 1, sizeof(size_t)),
                        .key = xcalloc(lines->count - head - tail + 1, sizeof(uint64_t))};
    for (size_t i = head; i < lines->count - tail; i++) {
        side.changed[i] = true;
        side.shared[side.shared_count] = i;
        side.key[side.shared_count++] = hash_bytes(0, lines->item[i].bytes, lines->item[i].size);
    }
    return side;
}

static void side_free(struct side *side)
{
    free(side->changed);
    free(side->shared);
    free(side->key);
}

static void keep_shared(struct side *side, const struct side *other)
{
    struct map known = MAP_OF(bool);
    for (ptrdiff_t i = 0; i < other->shared_count; i++)
        *(bool *)map_put(&known, other->key[i]) = true;
    ptrdiff_t kept = 0;
    for (ptrdiff_t i = 0; i < side->shared_count; i++)
        if (map_get(&known, side->key[i])) {
            side->shared[kept] = side->shared[i];
            side->key[kept++] = side->key[i];
        }
    side->shared_count = kept;
    map_clear(&known);
}

/* Pairs two searched lines if they are equal. Hashes steer the search, but only bytes pair. */
static bool pair(struct search *search, ptrdiff_t x, ptrdiff_t y)
{
    if (search->old.key[x] != search->new.key[y])
        return false;
    const size_t old = search->old.shared[x], new = search->new.shared[y];
    if (lines_equal(search->old.line[old], search->new.line[new]))
        search->old.changed[old] = search->new.changed[new] = false;
    return true;
}

/* How far one more edit, and the common lines after it, lead on a diagonal; or -1. */
static ptrdiff_t advance(struct search *search, struct box box, bool back, ptrdiff_t edits,
                         ptrdiff_t diagonal)
{
    const ptrdiff_t *reach = search->reach[back] + LINES_DEPTH + 1 + diagonal;
    ptrdiff_t x = edits ? -1 : 0;
    if (diagonal > -edits && reach[-1] >= 0 && reach[-1] < box.width)
        x = reach[-1] + 1;
    if (diagonal < edits && reach[1] > x && reach[1] - diagonal <= box.height)
        x = reach[1];
    const ptrdiff_t step = back ? -1 : 1;
    const uint64_t *old = search->old.key + box.x + (back ? box.width - 1 : 0);
    const uint64_t *new = search->new.key + box.y + (back ? box.height - 1 : 0);
    for (search->steps++; x >= 0 && x < box.width && x - diagonal < box.height; x++) {
        if (old[step * x] != new[step * (x - diagonal)])
            break;
        search->steps++;
    }
    return x;
}

/* A point inside the box on a shortest path through it; else the furthest that was reached. */
static struct point find_middle(struct search *search, struct box box)
{
    struct point furthest = {0, 0};
    for (ptrdiff_t round = 0; round <= 2 * LINES_DEPTH + 1; round++) {
        const bool back = round % 2;
        const ptrdiff_t edits = round / 2, others = back ? edits : edits - 1;
        for (ptrdiff_t diagonal = edits; diagonal >= -edits; diagonal -= 2) {
            const ptrdiff_t x = advance(search, box, back, edits, diagonal), y = x - diagonal;
            const ptrdiff_t facing = box.width - box.height - diagonal;
            search->reach[back][LINES_DEPTH + 1 + diagonal] = x;
            if (x < 0)
                continue;
            if (labs(facing) <= others && (facing + others) % 2 == 0 &&
                x + search->reach[!back][LINES_DEPTH + 1 + facing] >= box.width)
                return back ? (struct point){box.width - x, box.height - y} : (struct point){x, y};
            if (!back && x + y > furthest.x + furthest.y)
                furthest = (struct point){x, y};
        }
        if (search->steps > LINES_STEPS)
            break;
    }
    search->coarse = true;
    return furthest;
}

static void pair_all(struct search *search)
{
    AUTO_FREE struct box *boxes = NULL;
    size_t count = 0;
    *PUSH(boxes, count) = (struct box){0, 0, search->old.shared_count, search->new.shared_count};
    for (size_t next = 0; next < count; next++) {
        struct box box = boxes[next];
        while (box.width && box.height && pair(search, box.x, box.y))
            box = (struct box){box.x + 1, box.y + 1, box.width - 1, box.height - 1};
        while (box.width && box.height &&
               pair(search, box.x + box.width - 1, box.y + box.height - 1))
            box = (struct box){box.x, box.y, box.width - 1, box.height - 1};
        if (!box.width || !box.height)
            continue;
        if (search->steps > LINES_STEPS) {
            search->coarse = true;
            continue;
        }
        const struct point at = find_middle(search, box);
        *PUSH(boxes, count) = (struct box){box.x, box.y, at.x, at.y};
        *PUSH(boxes, count) =
            (struct box){box.x + at.x, box.y + at.y, box.width - at.x, box.height - at.y};
    }
}

/* Moves each run of changed lines down while that means the same, unless it faces changed lines of
 * the other text: the two are then one replacement. */
static void slide_down(struct side *side, const struct side *other)
{
    for (size_t start = 0, facing = 0; start < side->count; start++, facing++) {
        for (size_t end = start;; start++, facing++) {
            while (side->changed[end])
                end++;
            if (end == start || end == side->count || other->changed[facing] ||
                !lines_equal(side->line[start], side->line[end])) {
                start = end;
                break;
            }
            side->changed[start] = false;
            side->changed[end] = true;
        }
        while (other->changed[facing])
            facing++;
    }
}

struct hunks lines_compare(const struct lines *old, const struct lines *new)
{
    const size_t least = old->count < new->count ? old->count : new->count;
    size_t head = 0, tail = 0;
    while (head < least && lines_equal(old->item[head], new->item[head]))
        head++;
    while (head + tail < least &&
           lines_equal(old->item[old->count - 1 - tail], new->item[new->count - 1 - tail]))
        tail++;
    AUTO_FREE struct search *search = xcalloc(1, sizeof *search);
    search->old = side_make(old, head, tail);
    search->new = side_make(new, head, tail);
    keep_shared(&search->old, &search->new);
    keep_shared(&search->new, &search->old);
    pair_all(search);
    slide_down(&search->old, &search->new);
    slide_down(&search->new, &search->old);

    struct hunks hunks = {.coarse = search->coarse};
    for (size_t x = 0, y = 0; x < old->count || y < new->count; x++, y++) {
        struct hunk hunk = {.old_start = x, .new_start = y};
        for (; search->old.changed[x]; x++)
            hunk.old_count++;
        for (; search->new.changed[y]; y++)
            hunk.new_count++;
        if (hunk.old_count || hunk.new_count)
            *PUSH(hunks.item, hunks.count) = hunk;
    }
    side_free(&search->old);
    side_free(&search->new);
    return hunks;
}

void hunks_free(struct hunks *hunks)
{
    free(hunks->item);
    *hunks = (struct hunks){0};
}
