#include "history/graveyard.h"

#include "history/prints.h"

#include <string.h>

/* Letters and digits in a run of lines that is taken to be no coincidence. */
enum { TELLING_WEIGHT = FULL_WEIGHT };

/* Each run of lost lines lies between its two neighbours, which have the number 0. */
struct grave {
    uint64_t print;
    uint32_t line;
};

enum key { WITH_PREVIOUS, WITH_NEXT, ALONE, KEYS };

/* 0 past either end. */
static uint64_t print_at(const struct traced *text, size_t at)
{
    uint64_t print = 0;
    if (at < text->count)
        memcpy(&print, text->print.data + at * PRINT_SIZE, PRINT_SIZE);
    return print;
}

static uint64_t key_of(const struct traced *text, size_t at, enum key key)
{
    const uint64_t parts[] = {key, print_at(text, at),
                              key == ALONE ? 0
                                           : print_at(text, key == WITH_NEXT ? at + 1 : at - 1)};
    return hash_bytes(0, parts, sizeof parts);
}

void graveyard_free(struct graveyard *yard)
{
    free_at(&yard->graves);
    map_clear(&yard->latest);
}

void graveyard_bury(struct graveyard *yard, const struct traced *text, size_t start, size_t count)
{
    if (!count)
        return;
    *PUSH(yard->graves, yard->count) = (struct grave){print_at(text, start - 1), 0};
    for (size_t at = start; at < start + count; at++) {
        for (enum key key = 0; key < KEYS; key++)
            *(size_t *)map_put(&yard->latest, key_of(text, at, key)) = yard->count;
        *PUSH(yard->graves, yard->count) = (struct grave){print_at(text, at), text->line[at]};
    }
    *PUSH(yard->graves, yard->count) = (struct grave){print_at(text, start + count), 0};
}

struct run {
    size_t at, count;
    const struct grave *first;
};

/* All the lines without a number around `at` that equal those around a grave. */
static struct run widen(const struct traced *text, size_t at, const struct grave *grave,
                        size_t start, size_t end)
{
    struct run run = {at, 0, grave};
    while (run.at > start && !text->line[run.at - 1] && run.first[-1].line &&
           run.first[-1].print == print_at(text, run.at - 1))
        run = (struct run){run.at - 1, 0, run.first - 1};
    while (run.at + run.count < end && run.first[run.count].line &&
           run.first[run.count].print == print_at(text, run.at + run.count))
        run.count++;
    return run;
}

/* It is back between both its neighbours, or whole beside one; or it is too long for chance. */
static bool is_telling(const struct traced *text, struct run run)
{
    const struct grave *above = run.first - 1, *below = run.first + run.count;
    const int neighbours = (above->print == print_at(text, run.at - 1)) +
                           (below->print == print_at(text, run.at + run.count));
    size_t weight = 0;
    for (size_t at = run.at; at < run.at + run.count && weight < TELLING_WEIGHT; at++)
        weight += print_weight(text->print.data + at * PRINT_SIZE);
    if (neighbours == 2 || (neighbours && weight && !above->line && !below->line))
        return true;
    return weight >= TELLING_WEIGHT && (neighbours || run.count > 1);
}

void graveyard_raise(const struct graveyard *yard, struct traced *text, size_t start, size_t count,
                     bool known_old)
{
    for (size_t at = start; at < start + count; at++)
        for (enum key key = 0; key < KEYS && !text->line[at]; key++) {
            const size_t *grave = map_get(&yard->latest, key_of(text, at, key));
            if (!grave)
                continue;
            const struct run run = widen(text, at, &yard->graves[*grave], start, start + count);
            if (!known_old && !is_telling(text, run))
                continue;
            for (size_t i = 0; i < run.count; i++)
                text->line[run.at + i] = run.first[i].line;
        }
}
