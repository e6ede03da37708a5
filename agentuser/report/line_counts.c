#include "report/line_counts.h"

#include "base/text.h"
#include "history/content.h"
#include "history/lines.h"

#include <time.h>

/* On the processor, so that a busy machine counts as much as an idle one. */
static int64_t time_of_thread(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * NANOSECONDS + now.tv_nsec;
}

static int64_t size_of(const struct version *version)
{
    return S_ISREG(version->node.mode) ? version->node.size : 0;
}

static bool read_text(struct review *review, const struct change *change,
                      const struct version *version, struct buf *out)
{
    return !size_of(version) || content_read(review, change, version, out) == 0;
}

static struct line_count compare(const struct buf *old, const struct buf *new)
{
    if (text_is_binary(old->data, old->size) || text_is_binary(new->data, new->size))
        return (struct line_count){.is_binary = true};
    AUTO_LINES struct lines before = lines_split(old->data, old->size);
    AUTO_LINES struct lines after = lines_split(new->data, new->size);
    AUTO_HUNKS struct hunks hunks = lines_compare(&before, &after);
    struct line_count count = {0};
    for (size_t i = 0; i < hunks.count; i++) {
        count.added += hunks.item[i].new_count;
        count.removed += hunks.item[i].old_count;
    }
    return count;
}

struct line_count line_count_of(struct review *review, const struct change *change,
                                struct count_budget *budget)
{
    const struct change *source = change->kind == CHANGE_RENAMED ? change->from : change;
    const int64_t old_size = size_of(source->want), new_size = size_of(change->left);
    struct line_count count = {.is_partial = true};
    if ((!old_size && !new_size) ||
        (old_size == new_size && same_content(source->want, change->left)))
        return (struct line_count){0};
    if (!budget->files || budget->time <= 0 || old_size > budget->largest ||
        new_size > budget->largest || old_size + new_size > budget->bytes)
        return count;
    AUTO_BUF struct buf old = {0};
    AUTO_BUF struct buf new = {0};
    const int64_t began = time_of_thread();
    buf_text(&old, "");
    buf_text(&new, "");
    if (read_text(review, source, source->want, &old) &&
        read_text(review, change, change->left, &new))
        count = compare(&old, &new);
    budget->files--;
    budget->bytes -= old_size + new_size;
    budget->time -= time_of_thread() - began;
    return count;
}

void line_count_add(struct line_count *sum, struct line_count more)
{
    sum->added += more.added;
    sum->removed += more.removed;
    sum->is_binary |= more.is_binary;
    sum->is_partial |= more.is_partial;
}

char *line_count_text(struct line_count count, const char *before, const char *after)
{
    AUTO_BUF struct buf text = {0};
    if (count.added)
        buf_printf(&text, "+%zu", count.added);
    if (count.removed)
        buf_printf(&text, "%s-%zu", text.size ? " " : "", count.removed);
    if (text.size ? count.is_partial : count.is_binary && !count.is_partial)
        buf_text(&text, text.size ? " or more" : "binary");
    return text.size ? xprintf("%s%s%s", before, text.data, after) : xstrdup("");
}
