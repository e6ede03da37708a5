#include "history/text_merge.h"

#include "history/lines.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>

#define BOM "\xef\xbb\xbf"

static bool begins(const struct buf *bytes, const char *start)
{
    return bytes->size >= strlen(start) && memcmp(bytes->data, start, strlen(start)) == 0;
}

static const char *encoding_name(enum encoding encoding)
{
    return encoding == ENCODING_UTF16_LE ? "UTF-16LE" : "UTF-16BE";
}

static bool convert(const char *to, const char *from, const struct buf *in, struct buf *out)
{
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return false;
    size_t left = in->size, room = 2 * in->size;
    char *source = in->data, *target = buf_reserve(out, room);
    const bool whole = iconv(converter, &source, &left, &target, &room) == 0;
    buf_cut(out, (size_t)(target - out->data));
    iconv_close(converter);
    return whole;
}

/* A PDF has offsets in it, and short compressed data may have no NUL. */
static bool is_text(const struct buf *text)
{
    size_t odd = 0;
    for (size_t i = 0; i < text->size; i++)
        odd += (unsigned char)text->data[i] < ' ' && !strchr("\t\n\v\f\r\b\033", text->data[i]);
    return !text_is_binary(text->data, text->size) && odd <= text->size / 32 &&
           !begins(text, "%PDF-");
}

bool text_decode(const struct buf *bytes, enum encoding *encoding, struct buf *out)
{
    const enum encoding found = begins(bytes, "\xff\xfe")   ? ENCODING_UTF16_LE
                                : begins(bytes, "\xfe\xff") ? ENCODING_UTF16_BE
                                                            : ENCODING_BYTES;
    if (!bytes->size)
        return true;
    if (*encoding && *encoding != found)
        return false;
    *encoding = found;
    if (found == ENCODING_BYTES)
        buf_add(out, bytes->data, bytes->size);
    else if (!convert("UTF-8", encoding_name(found), bytes, out))
        return false;
    return is_text(out);
}

bool text_encode(const struct buf *text, enum encoding encoding, struct buf *out)
{
    if (!text->size)
        return true;
    if (encoding <= ENCODING_BYTES) {
        buf_add(out, text->data, text->size);
        return true;
    }
    if (!begins(text, BOM))
        buf_text(out, encoding == ENCODING_UTF16_LE ? "\xff\xfe" : "\xfe\xff");
    return convert(encoding_name(encoding), "UTF-8", text, out);
}

void overlaps_free(struct overlaps *overlaps)
{
    for (size_t i = 0; i < overlaps->count; i++) {
        buf_free(&overlaps->item[i].base);
        buf_free(&overlaps->item[i].ours);
        buf_free(&overlaps->item[i].theirs);
    }
    free(overlaps->item);
    *overlaps = (struct overlaps){0};
}

/* A text in whole lines, and its edits of the base. */
struct merge_side {
    struct buf body;
    struct lines lines;
    struct hunks edits;
    bool has_bom;
    size_t unended; /* the size of the line end that its last line was given */
};

static void side_free(struct merge_side *side)
{
    buf_free(&side->body);
    lines_free(&side->lines);
    hunks_free(&side->edits);
}

static void side_make(const struct buf *text, struct merge_side *ret)
{
    ret->has_bom = begins(text, BOM);
    const size_t skip = ret->has_bom ? strlen(BOM) : 0;
    if (text->size == skip)
        return;
    buf_add(&ret->body, text->data + skip, text->size - skip);
    if (text->data[text->size - 1] != '\n') {
        const char *end = memmem(text->data, text->size, "\r\n", 2) ? "\r\n" : "\n";
        ret->unended = strlen(end);
        buf_text(&ret->body, end);
    }
    ret->lines = lines_split(ret->body.data, ret->body.size);
}

/* Where as many lines come as go, each takes the place of one. */
static void find_edits(const struct merge_side *base, struct merge_side *side)
{
    AUTO_HUNKS struct hunks hunks = lines_compare(&base->lines, &side->lines);
    for (size_t i = 0; i < hunks.count; i++) {
        const struct hunk hunk = hunks.item[i];
        if (hunk.old_count != hunk.new_count || hunks.coarse)
            *PUSH(side->edits.item, side->edits.count) = hunk;
        else
            for (size_t n = 0; n < hunk.old_count; n++)
                *PUSH(side->edits.item, side->edits.count) =
                    (struct hunk){hunk.old_start + n, 1, hunk.new_start + n, 1};
    }
}

static size_t end_of(const struct hunk *edit)
{
    return edit->old_start + edit->old_count;
}

static struct text_line span(const struct merge_side *side, size_t start, size_t count)
{
    if (!count)
        return (struct text_line){"", 0};
    const struct text_line first = side->lines.item[start],
                           last = side->lines.item[start + count - 1];
    return (struct text_line){first.bytes, (size_t)(last.bytes - first.bytes) + last.size};
}

static struct text_line added_by(const struct merge_side *side, const struct hunk *edit)
{
    return span(side, edit->new_start, edit->new_count);
}

static void add_span(struct buf *out, struct text_line text)
{
    buf_add(out, text.bytes, text.size);
}

static bool has_word(struct text_line line)
{
    for (size_t i = 0; i < line.size; i++)
        if (isalnum((unsigned char)line.bytes[i]) || line.bytes[i] & 0x80)
            return true;
    return false;
}

struct merger {
    struct merge_side base, ours, theirs;
    const struct buf *earlier;
};

static void merger_free(struct merger *merger)
{
    side_free(&merger->base);
    side_free(&merger->ours);
    side_free(&merger->theirs);
}

/* Then the two are versions of the same lines, and cannot both stand. */
static bool share_a_line(const struct merger *merger, const struct hunk *our,
                         const struct hunk *their)
{
    const struct lines one = {merger->ours.lines.item + our->new_start, our->new_count};
    const struct lines other = {merger->theirs.lines.item + their->new_start, their->new_count};
    AUTO_HUNKS struct hunks hunks = lines_compare(&one, &other);
    for (size_t line = 0, next = 0; line < one.count; line++) {
        while (next < hunks.count && end_of(&hunks.item[next]) <= line)
            next++;
        if ((next == hunks.count || line < hunks.item[next].old_start) && has_word(one.item[line]))
            return true;
    }
    return false;
}

/* Lines that were added beside ours seem to be inside them if they end as ours begin, as two
 * functions do. Moves them out, if that says the same. */
static bool slide_before(const struct merger *merger, const struct hunk *our, struct hunk *their)
{
    const size_t distance = their->old_start - our->old_start;
    if (their->old_count ||
        (their > merger->theirs.edits.item && end_of(their - 1) > our->old_start))
        return false;
    for (size_t n = 1; n <= distance; n++)
        if (!lines_equal(merger->base.lines.item[their->old_start - n],
                         merger->theirs.lines.item[their->new_start + their->new_count - n]))
            return false;
    their->old_start -= distance;
    their->new_start -= distance;
    return true;
}

/* Of an edit that both have made, ours is emptied. */
static bool clash(const struct merger *merger, struct hunk *our, struct hunk *their)
{
    const bool same_place = our->old_start == their->old_start && end_of(our) == end_of(their);
    if (same_place && lines_equal(added_by(&merger->ours, our), added_by(&merger->theirs, their))) {
        our->new_count = 0;
        return false;
    }
    if (same_place && !our->old_count)
        return share_a_line(merger, our, their);
    /* They took the two lines beside the place. With more, the place itself is gone. */
    if (!our->old_count && their->old_count == 2 && !their->new_count)
        return false;
    return our->old_start < end_of(their) && their->old_start < end_of(our) &&
           (our->new_count || their->new_count) && !slide_before(merger, our, their);
}

static void add_overlap(const struct merger *merger, const struct hunk *our,
                        const struct hunk *their, bool goes_on, struct overlaps *overlaps)
{
    struct overlap *overlap =
        goes_on ? &overlaps->item[overlaps->count - 1] : PUSH(overlaps->item, overlaps->count);
    if (our) {
        add_span(&overlap->base, span(&merger->base, our->old_start, our->old_count));
        add_span(&overlap->ours, added_by(&merger->ours, our));
    }
    if (their)
        add_span(&overlap->theirs, added_by(&merger->theirs, their));
    if (their && !goes_on)
        overlap->line = their->new_start + 1;
}

/* Those of our edits that overlap are dropped. */
static bool find_overlaps(const struct merger *merger, struct overlaps *overlaps)
{
    const struct hunks *ours = &merger->ours.edits, *theirs = &merger->theirs.edits;
    const struct hunk *last_our = NULL, *last_their = NULL;
    for (size_t i = 0, from = 0, last_end = 0; i < ours->count; i++) {
        struct hunk *our = &ours->item[i];
        while (from < theirs->count && end_of(&theirs->item[from]) < our->old_start)
            from++;
        for (size_t n = from; n < theirs->count && theirs->item[n].old_start <= end_of(our); n++) {
            struct hunk *their = &theirs->item[n];
            if (!clash(merger, our, their))
                continue;
            const bool goes_on =
                last_our && (our == last_our || their == last_their || our->old_start == last_end);
            add_overlap(merger, our == last_our ? NULL : our, their == last_their ? NULL : their,
                        goes_on, overlaps);
            last_our = our;
            last_their = their;
        }
        if (last_our && our == last_our) {
            last_end = end_of(our);
            our->old_count = our->new_count = 0;
        }
    }
    return last_our != NULL;
}

static bool is_ours_next(const struct merger *merger, const struct hunk *our,
                         const struct hunk *their)
{
    if (our->old_start != their->old_start)
        return our->old_start < their->old_start;
    if (our->old_count || their->old_count || !our->new_count || !merger->earlier->size)
        return !our->old_count;
    AUTO_BUF struct buf seam = {0};
    add_span(&seam, span(&merger->theirs, their->new_start + their->new_count - 1, 1));
    add_span(&seam, span(&merger->ours, our->new_start, 1));
    /* Without its end, which the last line of a file may lack. */
    seam.size -= 1 + (seam.data[seam.size - 2] == '\r');
    return !memmem(merger->earlier->data, merger->earlier->size, seam.data, seam.size);
}

static void add_merged(const struct merger *merger, struct buf *out)
{
    const struct hunks *ours = &merger->ours.edits, *theirs = &merger->theirs.edits;
    size_t line = 0;
    for (size_t i = 0, n = 0; i < ours->count || n < theirs->count;) {
        const bool is_ours =
            n == theirs->count ||
            (i < ours->count && is_ours_next(merger, &ours->item[i], &theirs->item[n]));
        const struct hunk *edit = is_ours ? &ours->item[i++] : &theirs->item[n++];
        if (edit->old_start > line)
            add_span(out, span(&merger->base, line, edit->old_start - line));
        add_span(out, added_by(is_ours ? &merger->ours : &merger->theirs, edit));
        line = end_of(edit) > line ? end_of(edit) : line;
    }
    add_span(out, span(&merger->base, line, merger->base.lines.count - line));
}

bool text_merge(const struct buf *base, const struct buf *ours, const struct buf *theirs,
                const struct buf *earlier, struct buf *out, struct overlaps *overlaps)
{
    CLEANUP(merger_free) struct merger it = {.earlier = earlier};
    AUTO_BUF struct buf body = {0};
    side_make(base, &it.base);
    side_make(ours, &it.ours);
    side_make(theirs, &it.theirs);
    find_edits(&it.base, &it.ours);
    find_edits(&it.base, &it.theirs);
    const bool is_clean = !find_overlaps(&it, overlaps);
    add_merged(&it, &body);
    const size_t unended =
        it.theirs.unended == it.base.unended ? it.ours.unended : it.theirs.unended;
    if (unended && body.size)
        body.size -= unended > 1 && body.size > 1 && body.data[body.size - 2] == '\r' ? 2 : 1;
    if (it.theirs.has_bom == it.base.has_bom ? it.ours.has_bom : it.theirs.has_bom)
        buf_text(out, BOM);
    buf_add(out, body.data, body.size);
    return is_clean;
}
