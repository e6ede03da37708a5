#include "history/replay.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>

/* More edits in a row than this are played as one. */
enum { MOST_STEPS = 64 };

struct replayer {
    struct history *history;
    struct saved_versions versions;
    const char *path;
    struct lineage_state *states;
    size_t count;
    enum encoding encoding;
    struct version now;
    struct buf now_bytes;
    const struct version *oldest;
    struct buf earlier; /* that and what the scope found, which tell the order of deleted lines */
    struct buf text;    /* the result so far */
    struct overlaps overlaps;
    bool goes_around; /* overlaps, which stay as the others left them */
};

static void replayer_free(struct replayer *replayer)
{
    free(replayer->states);
    buf_free(&replayer->now_bytes);
    buf_free(&replayer->earlier);
    buf_free(&replayer->text);
}

const struct version *version_compose(struct history *history, const struct node *like,
                                      const struct buf *bytes)
{
    struct pool *pool = &history->index.pool;
    struct version *version = pool_take(pool, sizeof *version);
    *version = (struct version){*like, pool_take(pool, sizeof(struct inode)), .content = version};
    version->bytes = pool_copy(pool, bytes->size ? bytes->data : "", bytes->size);
    version->digest = digest_bytes(version->bytes, bytes->size);
    version->node.size = (int64_t)bytes->size;
    version->node.mtime = time_now();
    version->node.links = 1;
    return version;
}

static bool read_one(const struct replayer *replayer, const struct version *version,
                     struct buf *out)
{
    const struct saved_versions *versions = &replayer->versions;
    CLEANUP(cursor_free) struct cursor cursor = {0};
    struct dir_entry place;
    struct blob blob;
    AUTO_CLOSE int fd = saved_versions_open_kept(versions, version);
    if (fd < 0 && saved_versions_find(versions, version, &blob))
        fd = dir_entry_open(BLOB_ENTRY(versions, &blob), O_RDONLY);
    if (fd < 0 && cursor_seek(&cursor, replayer->path, &place) == 0)
        fd = dir_entry_peek(place, &version->node);
    buf_cut(out, 0);
    return fd >= 0 && read_all(fd, LARGEST_MERGED, out) == 0 &&
           (int64_t)out->size == version->node.size &&
           (!digest_is_known(version->content->digest) ||
            has_digest(version, digest_bytes(out->data, out->size)));
}

static enum verdict read_text(struct replayer *replayer, const struct version *version,
                              struct buf *out)
{
    AUTO_BUF struct buf bytes = {0};
    buf_free(out);
    if (!S_ISREG(version->node.mode))
        return version->node.mode ? VERDICT_NONE : VERDICT_CLEAN;
    if (version->node.size > LARGEST_MERGED)
        return VERDICT_LARGE;
    for (size_t i = replayer->count; i-- > 0;)
        if (same_content(replayer->states[i].version, version) &&
            read_one(replayer, replayer->states[i].version, &bytes))
            return text_decode(&bytes, &replayer->encoding, out) ? VERDICT_CLEAN : VERDICT_BINARY;
    return VERDICT_UNSAVED;
}

/* A state that someone has brought back, as with git stash pop or a redo, is that earlier state
 * again, with the same work in it. Gives the way to the last state with no such detour. */
static size_t find_way(const struct replayer *replayer, struct lineage_state *ret)
{
    const struct lineage_state *states = replayer->states;
    AUTO_FREE size_t *same = xcalloc(replayer->count, sizeof *same);
    for (size_t i = 1; i < replayer->count; i++) {
        size_t earlier = states[i].written ? 0 : i;
        while (earlier && !still_holds(states[i].version, states[earlier - 1].version))
            earlier--;
        same[i] = earlier ? same[earlier - 1] : i;
    }
    size_t length = 1;
    for (size_t i = same[replayer->count - 1]; i; i = same[i - 1])
        length++;
    ret[0] = states[0];
    for (size_t i = same[replayer->count - 1], at = length; i; i = same[i - 1])
        ret[--at] = states[i];
    return length;
}

/* Plays the edits that lead from `from` to `to`, one by one or as one. */
static enum verdict play(struct replayer *replayer, const struct lineage_state *from,
                         const struct lineage_state *to, bool one_by_one)
{
    AUTO_BUF struct buf base = {0}, theirs = {0}, text = {0};
    enum verdict verdict = read_text(replayer, from->version, &base);
    overlaps_free(&replayer->overlaps);
    if (verdict != VERDICT_CLEAN)
        return verdict;
    if (!to->version->node.mode) {
        buf_free(&replayer->text);
        return VERDICT_CLEAN;
    }
    if (!from->version->node.mode && replayer->text.size)
        return VERDICT_NONE;
    if (replayer->text.size)
        buf_add(&text, replayer->text.data, replayer->text.size);
    for (const struct lineage_state *it = one_by_one ? from + 1 : to; it <= to; it++) {
        AUTO_BUF struct buf merged = {0};
        verdict = read_text(replayer, it->version, &theirs);
        if (verdict != VERDICT_CLEAN)
            continue;
        if (!text_merge(&base, &text, &theirs, &replayer->earlier, &merged, &replayer->overlaps) &&
            !replayer->goes_around)
            return VERDICT_OVERLAP;
        merged = TAKE(text, merged);
        theirs = TAKE(base, theirs);
    }
    if (verdict == VERDICT_CLEAN)
        text = TAKE(replayer->text, text);
    return verdict;
}

static void play_attributes(const struct node *from, const struct node *to, struct node *result)
{
    struct node with_old_mode = *to;
    with_old_mode.mode = from->mode;
    if (!to->mode)
        return;
    if (!from->mode || !result->mode)
        *result = *to;
    if (from->mode != to->mode)
        result->mode = to->mode;
    if (from->gid != to->gid)
        result->gid = to->gid;
    if (!same_attributes(from, &with_old_mode)) {
        result->extra = to->extra;
        result->extra_size = to->extra_size;
    }
}

static enum verdict play_all(struct replayer *replayer, const struct version **ret)
{
    AUTO_FREE struct lineage_state *way = xcalloc(replayer->count, sizeof *way);
    AUTO_BUF struct buf bytes = {0};
    const size_t length = find_way(replayer, way);
    struct node node = way->version->node;
    bool is_there = node.mode, any = false;
    *ret = way->version;
    for (size_t i = 1; i < length; i++)
        any |= !way[i].ours;
    if (!any)
        return VERDICT_CLEAN;
    if (!way[length - 1].ours && !way[length - 1].version->node.mode)
        return VERDICT_NONE;
    enum verdict verdict = read_text(replayer, way->version, &replayer->text);
    if (S_ISREG(replayer->oldest->node.mode) && read_one(replayer, replayer->oldest, &bytes))
        (void)text_decode(&bytes, &(enum encoding){ENCODING_ANY}, &replayer->earlier);
    buf_cut(&bytes, 0);
    if (replayer->text.size)
        buf_add(&replayer->earlier, replayer->text.data, replayer->text.size);
    for (size_t i = 1, from = 0; i < length && verdict == VERDICT_CLEAN; i++) {
        if (way[i].ours) {
            from = i;
            continue;
        }
        play_attributes(&way[i - 1].version->node, &way[i].version->node, &node);
        if (!way[i].version->node.mode || !way[i - 1].version->node.mode)
            is_there = way[i].version->node.mode;
        if (i + 1 < length && !way[i + 1].ours)
            continue;
        /* Each edit alone is placed best; but a later one may have taken back what overlaps. */
        verdict = play(replayer, &way[from], &way[i], i - from <= MOST_STEPS);
        if (verdict == VERDICT_OVERLAP && i - from > 1)
            verdict = play(replayer, &way[from], &way[i], false);
    }
    if (verdict != VERDICT_CLEAN)
        return verdict;
    if (!text_encode(&replayer->text, replayer->encoding, &bytes))
        return VERDICT_BINARY;
    const bool only_mark = !is_there && replayer->text.size == 3 &&
                           memcmp(replayer->text.data, "\xef\xbb\xbf", 3) == 0;
    *ret = is_there || (bytes.size && !only_mark)
               ? version_compose(replayer->history, &node, &bytes)
               : &no_file;
    return VERDICT_CLEAN;
}

/* With its digest, by which it is known as an earlier state. */
static const struct version *read_now(struct replayer *replayer, const struct version *now)
{
    struct buf *bytes = &replayer->now_bytes;
    if (!S_ISREG(now->node.mode) || now->node.size > LARGEST_MERGED ||
        !read_one(replayer, now, bytes))
        return now;
    replayer->now = (struct version){now->node, .content = &replayer->now, .bytes = bytes->data,
                                     .digest = digest_bytes(bytes->data, bytes->size)};
    return &replayer->now;
}

static void play_around(struct replayer *replayer, const struct version *now, struct replay *replay)
{
    const struct version *result;
    replayer->goes_around = true;
    buf_free(&replayer->earlier);
    if (play_all(replayer, &result) == VERDICT_CLEAN && result->bytes && now->bytes) {
        replay->around = result;
        replay->has_rest = !has_digest(now, result->digest);
    }
    overlaps_free(&replayer->overlaps);
}

struct replay replay_make(struct history *history, const struct saved_versions *versions,
                          const struct lineage *lineage, struct lineage_state now)
{
    CLEANUP(replayer_free)
    struct replayer replayer = {history, *versions, lineage->at->path,
                                xcalloc(lineage->count + 1, sizeof now), .count = lineage->count};
    struct replay replay = {0};
    const struct version *last = lineage->states[lineage->count - 1].version, *seen = now.version;
    replayer.versions.verify = true;
    replayer.oldest = lineage->origin->trail->version;
    memcpy(replayer.states, lineage->states, lineage->count * sizeof now);
    now.version = read_now(&replayer, seen);
    if (versions_are_alike(seen, last))
        replayer.states[replayer.count - 1].version = now.version->bytes ? now.version : last;
    else
        replayer.states[replayer.count++] = now;
    replay.result = &no_file;
    replay.verdict =
        lineage->removed && !seen->node.mode ? VERDICT_CLEAN : play_all(&replayer, &replay.result);
    replay.is_spent = replay.verdict == VERDICT_CLEAN &&
                      (still_holds(now.version, replay.result) || still_holds(seen, replay.result));
    replay.overlaps = TAKE(replayer.overlaps, (struct overlaps){0});
    if (replay.verdict == VERDICT_OVERLAP)
        play_around(&replayer, now.version, &replay);
    return replay;
}
