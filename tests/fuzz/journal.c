/* Any sequence of entries can be folded and reviewed, and nothing is due that a revert must leave.
 * Input lines have no seal. Those that are entries get one, and a path below this directory. */
#include "fuzz.h"
#include "history/choose.h"
#include "history/content.h"
#include "history/scan.h"

static void add_line(struct buf *journal, const char *here, const char *line)
{
    AUTO_FREE char *copy = xstrdup(line);
    struct record record;
    struct entry entry;
    if (record_parse(copy, strlen(copy), false, &record) < 0 ||
        journal_parse(&record, &entry) < 0) {
        buf_printf(journal, "%s !\n", line);
        return;
    }
    AUTO_FREE char *path = xprintf("%s/tree%s", here, strcmp(entry.path, "/") ? entry.path : "");
    entry.path = path;
    entry.time += !entry.time;
    const size_t start = journal->size;
    journal_add(journal, &entry);
    AUTO_BUF struct buf written = copy_of(journal->data + start, journal->size - start - 1);
    struct entry again;
    CHECK(record_parse(written.data, written.size, true, &record) == 0);
    CHECK(journal_parse(&record, &again) == 0 && again.kind == entry.kind);
    CHECK(again.blob == entry.blob && strcmp(again.path, path) == 0);
}

static void check_review(const struct context *context, struct scope scope, bool force)
{
    AUTO_HISTORY struct history history = {0};
    AUTO_REVIEW struct review review = {0};
    CHECK(history_load(context, scope, &history) == 0);
    CHECK(review_make(&history, (struct review_options){.force = force}, &review) == 0);
    choose_paths(&review, &(struct strings){0});
    choose_revertible(&review);
    for (size_t i = 0; i < review.count; i++) {
        const struct change *change = &review.changes[i];
        CHECK(path_is_clean(change->track->path));
        CHECK(i == 0 || path_compare(change[-1].track->path, change->track->path) < 0);
        CHECK(change->kind != CHANGE_RENAMED || change->from->to == change);
        if (change_is_due(change))
            CHECK(!change->unsaved && (force || !change->changed_since));
        AUTO_BUF struct buf content = {0};
        if (change_is_listed(change) && S_ISLNK(change->want->node.mode))
            CHECK(content_read(&review, change, change->want, &content) == 0);
    }
}

static void fuzz(struct buf *input)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_LINES struct strings lines = lines_of(input);
    AUTO_BUF struct buf journal = {0};
    const struct context context = {.uuid = "0123abcd-0000-4000-8000-000000000000", .store = here};
    struct marks marks;
    for (size_t i = 0; i < lines.count; i++)
        if (*lines.item[i])
            add_line(&journal, here, lines.item[i]);
    put_file(JOURNAL_NAME, &journal);
    put_file("tree/a", &(struct buf){0});
    put_file("tree/d/b", &(struct buf){0});
    CHECK(scan_marks(here, &marks) == 0);
    check_review(&context, (struct scope){0}, false);
    check_review(&context, (struct scope){.since = (int64_t)journal.size / 2}, true);
    if (marks.redo)
        check_review(&context, (struct scope){.since = marks.redo, .redo = true}, false);
}
