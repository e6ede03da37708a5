#include "history/ancestry.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/walk.h"
#include "history/prints.h"

#include <fcntl.h>
#include <string.h>

/* Bounds on the search for earlier names: see docs/blame.md. */
enum {
    MOST_NAMES = 64,
    FEW_EDITS = 2000,
    MOST_LOOKS = 4000,
    MOST_READS = 200,
    MOST_WALKED = 10000
};

void steps_free(struct steps *steps)
{
    free(steps->item);
    *steps = (struct steps){0};
}

/* Resolves as much of a path as exists. */
static char *resolve(const char *typed, bool follow)
{
    AUTO_FREE char *parts = xstrdup(typed);
    char *path = *typed == '/' ? xstrdup("/") : realpath(".", NULL), *rest = NULL;
    for (const char *part = strtok_r(parts, "/", &rest); path && part;) {
        AUTO_FREE char *old = path;
        path = strcmp(part, "..") == 0  ? path_parent(old)
               : strcmp(part, ".") == 0 ? xstrdup(old)
                                        : path_join(old, part);
        part = strtok_r(NULL, "/", &rest);
        char *real = part || follow ? realpath(path, NULL) : NULL;
        if (real) {
            free(path);
            path = real;
        }
    }
    return path;
}

int present_read(const char *typed, bool follow, struct present *ret)
{
    struct node node;
    *ret = (struct present){.path = *typed ? resolve(typed, follow) : NULL};
    if (!ret->path)
        return fail(ENOENT, "cannot find \"%s\" (give the path in full)", typed);
    const int result = node_stat(AT_FDCWD, ret->path, &node);
    if (result < 0 && result != -ENOTDIR)
        return fail(result, "cannot look at %s: %m", typed);
    ret->state = file_state_of(result < 0 ? &(struct node){0} : &node);
    if (ret->state.type == S_IFREG && node.size <= LARGEST_PRINTED &&
        read_file(AT_FDCWD, ret->path, LARGEST_PRINTED, &ret->bytes) == 0) {
        ret->state.digest = digest_bytes(ret->bytes.data, ret->bytes.size);
        print_of_text(ret->bytes.data, ret->bytes.size, &ret->print);
    }
    return 0;
}

void present_free(struct present *present)
{
    free_at(&present->path);
    buf_free(&present->bytes);
    buf_free(&present->print);
}

/* How far back a file has been followed. */
struct trail {
    const char *name;
    int64_t until;                  /* only earlier edits are left */
    const struct file_state *state; /* the earliest that is known */
    const struct edits *edits;      /* which tell of that; NULL for the present */
};

static const char *path_of(struct step step)
{
    return edits_name(step.edits, step.edit->path);
}

static int newest_first(const void *a, const void *b)
{
    const struct edit *x = ((const struct step *)a)->edit, *y = ((const struct step *)b)->edit;
    return x->time != y->time ? (x->time < y->time) - (x->time > y->time) : (x < y) - (x > y);
}

/* The edits at the trail's name, and those that left one of its inodes elsewhere. */
static void gather(const struct past *past, const struct trail *trail, struct steps *ret)
{
    CLEANUP(map_clear) struct map ids = MAP_OF(bool);
    map_put(&ids, trail->state->id);
    for (int by_id = 0; by_id <= 1; by_id++)
        for (const struct edits *edits = past->edits; edits < past->edits + past->count; edits++)
            for (size_t i = 0; i < edits->count; i++) {
                const struct step step = {edits, &edits->item[i]};
                const uint64_t id = step.edit->after.id;
                if (step.edit->time >= trail->until || (by_id && !(id && map_get(&ids, id))) ||
                    (strcmp(path_of(step), trail->name) != 0) != by_id)
                    continue;
                *PUSH(ret->item, ret->count) = step;
                if (!by_id)
                    map_put(&ids, step.edit->before.id);
            }
    if (ret->count > 1)
        qsort(ret->item, ret->count, sizeof *ret->item, newest_first);
}

static void turn_to(struct trail *trail, struct step step)
{
    trail->name = path_of(step);
    trail->until = step.edit->time + 1;
}

/* Adds the edits under one name. Returns whether they lead to another. */
static bool follow_name(const struct past *past, struct trail *trail, struct steps *out)
{
    AUTO_STEPS struct steps found = {0};
    gather(past, trail, &found);
    for (size_t i = 0; i < found.count; i++) {
        const struct step step = found.item[i];
        if (strcmp(path_of(step), trail->name) != 0) {
            if (step.edit->after.id != trail->state->id || step.edit->time >= trail->until)
                continue;
            turn_to(trail, step);
            return true;
        }
        *PUSH(out->item, out->count) = step;
        *trail = (struct trail){trail->name, step.edit->since, &step.edit->before, step.edits};
        if (step.edit->from) {
            trail->name = edits_name(step.edits, step.edit->from);
            return true;
        }
    }
    return false;
}

/* The percentage of the larger text that the other has too, by the weight of their lines. */
static size_t likeness(const struct buf *a, const struct buf *b)
{
    CLEANUP(map_clear) struct map spare = MAP_OF(size_t);
    size_t first = 0, second = 0, common = 0;
    for (size_t at = 0; at < a->size; at += PRINT_SIZE) {
        ++*(size_t *)map_put(&spare, hash_bytes(0, a->data + at, PRINT_SIZE));
        first += print_weight(a->data + at);
    }
    for (size_t at = 0; at < b->size; at += PRINT_SIZE) {
        size_t *count = map_get(&spare, hash_bytes(0, b->data + at, PRINT_SIZE));
        second += print_weight(b->data + at);
        if (count && *count) {
            --*count;
            common += print_weight(b->data + at);
        }
    }
    return common ? 100 * common / (first > second ? first : second) : 0;
}

static bool share_name_or_directory(const char *a, const char *b)
{
    const size_t length = (size_t)(path_name(a) - a);
    const char *name = path_name(b);
    return strcmp(a + length, name) == 0 || (name == b + length && memcmp(a, b, length) == 0);
}

/* The edits in the same project that left a file of about that size, newest first. */
static void gather_alike(const struct past *past, const struct trail *trail, struct steps *ret)
{
    const int64_t size = trail->state->size;
    for (const struct edits *edits = past->edits; edits < past->edits + past->count; edits++) {
        const char *project = edits->context->directory;
        if (!path_is_clean(project) || !path_below(project, trail->name))
            continue;
        for (size_t i = 0; i < edits->count; i++) {
            const struct step step = {edits, &edits->item[i]};
            const struct file_state *after = &step.edit->after;
            if (step.edit->time < trail->until && after->type == S_IFREG &&
                after->size >= size / 2 && after->size <= 2 * size &&
                (edits->count <= FEW_EDITS || share_name_or_directory(trail->name, path_of(step))))
                *PUSH(ret->item, ret->count) = step;
        }
    }
    if (ret->count > 1)
        qsort(ret->item, ret->count, sizeof *ret->item, newest_first);
}

/* Returns whether the file seems to have come from a name that holds nothing now. */
static bool follow_likeness(const struct past *past, const struct present *file,
                            struct trail *trail)
{
    AUTO_STEPS struct steps found = {0};
    AUTO_BUF struct buf earliest = {0};
    CLEANUP(map_clear) struct map seen = MAP_OF(bool);
    if (trail->state->type != S_IFREG || trail->state->size > LARGEST_PRINTED)
        return false;
    gather_alike(past, trail, &found);
    const bool has_earliest =
        found.count && trail->edits && print_of_state(trail->edits, trail->state, &earliest);
    const struct step *best = NULL;
    size_t highest = 50, reads = 0;
    for (size_t i = 0; i < found.count && seen.count < MOST_LOOKS && reads < MOST_READS; i++) {
        const struct step *step = &found.item[i];
        bool *is_seen = map_put(&seen, hash_text(path_of(*step)));
        AUTO_BUF struct buf print = {0};
        struct stat status;
        if (TAKE(*is_seen, true) || step->edit->flags & EDIT_REVERTED ||
            lstat(path_of(*step), &status) == 0)
            continue;
        reads++;
        const size_t score = print_of_state(step->edits, &step->edit->after, &print)
                                 ? likeness(&print, has_earliest ? &earliest : &file->print)
                                 : 0;
        if (score > highest) {
            highest = score;
            best = step;
        }
    }
    if (best)
        turn_to(trail, *best);
    return best != NULL;
}

void ancestry_of_file(const struct past *past, const struct present *file, struct steps *ret)
{
    struct trail trail = {file->path, INT64_MAX, &file->state, NULL};
    *ret = (struct steps){0};
    for (int names = 0; names < MOST_NAMES; names++)
        if (!follow_name(past, &trail, ret) && !follow_likeness(past, file, &trail))
            break;
    for (size_t i = 0; i < ret->count / 2; i++)
        ret->item[i] = TAKE(ret->item[ret->count - 1 - i], ret->item[i]);
}

struct sweep {
    const char *top;
    struct map ids;   /* of what is below it now */
    struct map names; /* earlier ones, with the time until which each counts */
    bool grew;
};

static int note_inode(const struct walk_entry *entry, void *data)
{
    struct map *ids = data;
    struct node node;
    if (ids->count >= MOST_WALKED)
        return fail(E2BIG, "that is enough");
    if (strcmp(entry->name, ".git") == 0 || strcmp(entry->name, "node_modules") == 0 ||
        node_stat(entry->dirfd, entry->name, &node) < 0)
        return 0;
    map_put(ids, file_state_of(&node).id);
    return S_ISDIR(node.mode) ? WALK_ENTER : 0;
}

static void note_name(struct sweep *sweep, const char *name, int64_t until)
{
    if (path_below(sweep->top, name))
        return;
    int64_t *known = map_put(&sweep->names, hash_text(name));
    sweep->grew |= until > *known;
    *known = until > *known ? until : *known;
}

static bool belongs(struct sweep *sweep, struct step step)
{
    const struct edit *edit = step.edit;
    if (path_below(sweep->top, path_of(step)))
        return true;
    if (edit->after.id && map_get(&sweep->ids, edit->after.id)) {
        note_name(sweep, path_of(step), edit->time + 1);
        return true;
    }
    const int64_t *until =
        sweep->names.count ? map_get(&sweep->names, hash_text(path_of(step))) : NULL;
    return until && edit->time < *until;
}

void ancestry_of_path(const struct past *past, const struct present *top, struct steps *out)
{
    struct sweep sweep = {top->path, MAP_OF(bool), MAP_OF(int64_t), true};
    const bool is_file = top->state.type == S_IFREG;
    if (is_file) {
        AUTO_STEPS struct steps line = {0};
        ancestry_of_file(past, top, &line);
        for (size_t i = 0; i < line.count; i++)
            *PUSH(out->item, out->count) = line.item[i];
    }
    AUTO_CLOSE int fd = open(top->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    const struct walk walk = {note_inode, .unreadable = walk_pass_over, .data = &sweep.ids};
    if (fd >= 0) {
        map_put(&sweep.ids, top->state.id);
        (void)walk_tree(fd, top->path, &walk);
    }
    const size_t known = out->count;
    for (int round = 0; round < MOST_NAMES && TAKE(sweep.grew, false); round++) {
        out->count = known;
        for (const struct edits *edits = past->edits; edits < past->edits + past->count; edits++)
            for (size_t i = 0; i < edits->count; i++) {
                const struct step step = {edits, &edits->item[i]};
                if (!belongs(&sweep, step))
                    continue;
                *PUSH(out->item, out->count) = step;
                if (step.edit->from && !is_file)
                    note_name(&sweep, edits_name(edits, step.edit->from), step.edit->since);
            }
    }
    map_clear(&sweep.ids);
    map_clear(&sweep.names);
}
