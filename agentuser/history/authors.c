#include "history/authors.h"

#include "history/graveyard.h"
#include "history/lines.h"
#include "history/prints.h"

#include <string.h>

/* Who had a hand in the file since the last version that is known. */
struct hands {
    struct credit author;
    bool undo; /* a revert or redo did, which writes no line of its own */
};

/* One state of the file, and how it came about. */
struct stage {
    struct file_state state;
    const struct edits *edits; /* NULL for the present */
    struct hands hands;
    struct stage *same; /* the next that has the same bytes */
    bool lacking;       /* no store has them */
    /* From the last stage with these bytes: the version then known, and the hands since. */
    bool recalls;
    struct traced earlier;
    struct hands earlier_hands;
};

struct line_record {
    struct credit author;
    bool reverted; /* so it is a new line unless a redo brings it back */
};

struct replay {
    const struct present *file;
    struct traced text;
    struct hands hands;
    struct graveyard yard;
    struct line_record *lines;
    size_t line_count;
};

static void traced_free(struct traced *text)
{
    buf_free(&text->print);
    free_at(&text->line);
    text->count = 0;
}

static struct traced traced_copy(const struct traced *text)
{
    struct traced copy = {.line = xcalloc(text->count + 1, sizeof *copy.line),
                          .count = text->count};
    if (text->count) {
        memcpy(copy.line, text->line, text->count * sizeof *copy.line);
        buf_add(&copy.print, text->print.data, text->print.size);
    }
    return copy;
}

static struct hands join(struct hands a, struct hands b)
{
    struct hands both = {b.author.kind ? b.author : a.author, a.undo || b.undo};
    if (!a.author.kind || !b.author.kind)
        return both;
    if (a.author.kind != b.author.kind || a.author.context != b.author.context)
        both.author = (struct credit){BY_UNKNOWN, .context = b.author.context ? b.author.context
                                                                              : a.author.context};
    else if (a.author.turn != b.author.turn)
        both.author.turn = 0;
    return both;
}

/* A stage that holds what the last one did only adds to what is known of that. */
static void add_stage(struct stage *stages, size_t *count, struct stage stage)
{
    struct stage *last = *count ? &stages[*count - 1] : NULL;
    if (last && !last->state.type && !stage.state.type)
        return;
    if (last && file_states_match(&last->state, &stage.state)) {
        stage.hands = (struct hands){0};
        if (!digest_is_known(stage.state.digest))
            stage.state.digest = last->state.digest;
        for (size_t i = *count; i-- > 0 && !digest_is_known(stages[i].state.digest) &&
                                file_states_match(&stages[i].state, &stage.state);)
            stages[i].state.digest = stage.state.digest;
        /* Without a digest nothing else shows that it is no change. */
        if (!digest_is_known(stage.state.digest))
            return;
    }
    stages[(*count)++] = stage;
}

static struct stage *make_stages(const struct present *file, const struct steps *ancestry,
                                 size_t *ret_count)
{
    const struct hands user = {.author.kind = BY_USER};
    struct stage *stages = xcalloc(2 * ancestry->count + 1, sizeof *stages);
    size_t count = 0;
    for (size_t i = 0; i < ancestry->count; i++) {
        const struct edit *edit = ancestry->item[i].edit;
        const struct edits *edits = ancestry->item[i].edits;
        struct hands hands = {.undo = edit->flags & EDIT_UNDO};
        if (!hands.undo)
            hands.author = (struct credit){edit->flags & EDIT_BY_GIT ? BY_GIT : BY_AGENT,
                                           edits->context, edit->turn, edit->time};
        add_stage(stages, &count, (struct stage){edit->before, edits, .hands = user});
        add_stage(stages, &count, (struct stage){edit->after, edits, .hands = hands});
    }
    add_stage(stages, &count, (struct stage){file->state, NULL, .hands = user});
    CLEANUP(map_clear) struct map next = MAP_OF(struct stage *);
    for (size_t i = count; i-- > 0;) {
        const struct digest *digest = &stages[i].state.digest;
        if (!digest_is_known(*digest))
            continue;
        struct stage **slot = map_put(&next, hash_bytes(0, digest, sizeof *digest));
        stages[i].same = TAKE(*slot, &stages[i]);
    }
    *ret_count = count;
    return stages;
}

/* Any stage with the same bytes will do. */
static bool find_print(const struct replay *replay, struct stage *stage, struct buf *out)
{
    const struct buf *known = NULL;
    if (stage->state.type != S_IFREG)
        return true;
    if (stage->recalls && !stage->lacking)
        known = &stage->earlier.print;
    else if (digest_equals(stage->state.digest, replay->file->state.digest))
        known = &replay->file->print;
    if (known && known->size)
        buf_add(out, known->data, known->size);
    for (const struct stage *it = stage; !known && it && !stage->lacking; it = it->same)
        if (it->edits && print_of_state(it->edits, &it->state, out))
            return true;
    stage->lacking = !known;
    return known != NULL;
}

static struct lines lines_of(const struct traced *text)
{
    struct lines lines = {xcalloc(text->count + 1, sizeof *lines.item), text->count};
    for (size_t i = 0; i < text->count; i++)
        lines.item[i] = (struct text_line){text->print.data + i * PRINT_SIZE, PRINT_SIZE};
    return lines;
}

/* Numbers the lines of `new` that the last version has, or an earlier one had. */
static void carry_over(struct replay *replay, struct traced *new)
{
    const struct traced *old = &replay->text;
    AUTO_LINES struct lines old_lines = lines_of(old), new_lines = lines_of(new);
    AUTO_HUNKS struct hunks hunks = lines_compare(&old_lines, &new_lines);
    size_t from = 0, to = 0;
    for (size_t i = 0; i <= hunks.count; i++) {
        const struct hunk hunk =
            i < hunks.count ? hunks.item[i] : (struct hunk){old->count, 0, new->count, 0};
        while (from < hunk.old_start)
            new->line[to++] = old->line[from++];
        graveyard_bury(&replay->yard, old, from, hunk.old_count);
        from += hunk.old_count;
        to += hunk.new_count;
    }
    for (size_t i = 0; i < hunks.count; i++)
        graveyard_raise(&replay->yard, new, hunks.item[i].new_start, hunks.item[i].new_count,
                        !replay->hands.author.kind);
}

static void take_version(struct replay *replay, const struct stage *stage, struct traced *new)
{
    const struct hands hands = replay->hands;
    carry_over(replay, new);
    for (size_t i = 0; hands.undo && i < replay->text.count; i++) {
        struct line_record *record = &replay->lines[replay->text.line[i]];
        record->reverted = record->author.kind != BY_USER;
    }
    /* A version that comes back whole has its authors again, where nobody wrote it anew. */
    const bool is_back = stage->recalls && stage->earlier.count == new->count;
    for (size_t i = 0; i < new->count; i++) {
        uint32_t *line = &new->line[i];
        if (is_back && (hands.undo || !replay->lines[stage->earlier.line[i]].reverted))
            *line = stage->earlier.line[i];
        if (*line && (hands.undo || !replay->lines[*line].reverted)) {
            replay->lines[*line].reverted = false;
            continue;
        }
        *line = (uint32_t)replay->line_count;
        PUSH(replay->lines, replay->line_count)->author =
            hands.author.kind ? hands.author : (struct credit){.kind = BY_UNKNOWN};
    }
    traced_free(&replay->text);
    replay->text = TAKE(*new, (struct traced){0});
    replay->hands = (struct hands){0};
}

static void take_stage(struct replay *replay, struct stage *stage)
{
    CLEANUP(traced_free) struct traced new = {0};
    replay->hands = join(replay->hands, stage->hands);
    if (!stage->state.type && !replay->hands.undo) {
        /* What is written in place of a removed file is compared with that. */
        replay->hands = (struct hands){0};
    } else if (find_print(replay, stage, &new.print)) {
        new.count = new.print.size / PRINT_SIZE;
        new.line = xcalloc(new.count + 1, sizeof *new.line);
        take_version(replay, stage, &new);
    } else if (stage->recalls) {
        /* Nothing is known of these bytes, but all that came since they were last seen is gone. */
        new = traced_copy(&stage->earlier);
        take_version(replay, stage, &new);
        replay->hands = stage->earlier_hands;
    }
}

struct credit *authors_of(const struct present *file, const struct steps *ancestry)
{
    size_t count;
    AUTO_FREE struct stage *stages = make_stages(file, ancestry, &count);
    struct replay replay = {
        .file = file, .text = traced_copy(&(struct traced){0}), .yard = GRAVEYARD_INIT};
    PUSH(replay.lines, replay.line_count)->author.kind = BY_UNKNOWN; /* no line has number 0 */
    for (size_t i = 0; i < count; i++) {
        struct stage *stage = &stages[i];
        if (i == 0 || stages[i - 1].same != stage)
            take_stage(&replay, stage);
        traced_free(&stage->earlier);
        if (!stage->same)
            continue;
        stage->same->lacking = stage->lacking;
        stage->same->recalls = stage->same != stage + 1;
        if (stage->same->recalls) {
            stage->same->earlier = traced_copy(&replay.text);
            stage->same->earlier_hands = replay.hands;
        }
    }
    struct credit *authors = xcalloc(replay.text.count + 1, sizeof *authors);
    for (size_t i = 0; i < replay.text.count; i++)
        authors[i] = replay.lines[replay.text.line[i]].author;
    traced_free(&replay.text);
    graveyard_free(&replay.yard);
    free(replay.lines);
    return authors;
}
