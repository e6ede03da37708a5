#include "scratch.h"

#include "base/error.h"
#include "base/file.h"
#include "format/journal.h"

static int round_trip(const struct entry *entry, struct buf *text, struct entry *ret)
{
    struct record record;
    journal_add(text, entry);
    assert_int_equal(record_parse(text->data, text->size - 1, true, &record), 0);
    return journal_parse(&record, ret);
}

TEST(an_entry_keeps_every_field)
{
    const struct node node = {.mode = S_IFREG | 0640,
                              .uid = 1,
                              .gid = 2,
                              .links = 3,
                              .device = 4,
                              .inode = -5,
                              .birth = 6,
                              .size = 7,
                              .mtime = -8,
                              .atime = 9,
                              .extra = "a\0b",
                              .extra_size = 3};
    const struct entry entry = {ENTRY_SAVED, 10, ENTRY_OPEN, "/a b\n\xff", node, 11};
    AUTO_BUF struct buf text = {0};
    struct entry got;
    assert_int_equal(round_trip(&entry, &text, &got), 0);
    assert_true(got.kind == ENTRY_SAVED && got.time == 10 && got.flags == ENTRY_OPEN);
    assert_int_equal(got.blob, 11);
    assert_string_equal(got.path, entry.path);
    assert_memory_equal(&got.node, &node, offsetof(struct node, extra));
    assert_int_equal(got.node.extra_size, 3);
    assert_memory_equal(got.node.extra, node.extra, 3);
}

TEST(only_a_mark_may_have_a_path_that_is_not_clean)
{
    for (int kind = 0; kind < ENTRY_KINDS; kind++) {
        AUTO_BUF struct buf text = {0};
        struct entry got;
        int result = round_trip(&(struct entry){.kind = kind, .path = "/a/../b"}, &text, &got);
        assert_int_equal(result, kind == ENTRY_MARK ? 0 : -EBADMSG);
    }
}

TEST(a_node_with_no_type_is_damage)
{
    char line[] = "saved 1 0 /file 0 0 0 1 1 10 5 3 6 6 % 1";
    struct record record;
    struct entry entry;
    assert_int_equal(record_parse(line, sizeof line - 1, false, &record), 0);
    assert_int_equal(journal_parse(&record, &entry), -EBADMSG);
}

TEST(a_line_torn_by_a_crash_spoils_no_later_entry)
{
    AUTO_SCRATCH struct scratch store = scratch_make();
    AUTO_BUF struct buf line = {0};
    journal_add(&line, &(struct entry){.kind = ENTRY_KEEP, .path = "/file"});
    AUTO_CLOSE int crashed = journal_open(store.fd);
    assert_int_equal(write_all(crashed, line.data, line.size / 2), 0);
    AUTO_CLOSE int next = journal_open(store.fd);
    assert_int_equal(write_all(next, line.data, line.size), 0);

    AUTO_BUF struct buf text = {0};
    assert_int_equal(read_file(store.fd, JOURNAL_NAME, 4096, &text), 0);
    struct record_reader reader = record_reader(&text, true);
    struct record record;
    struct entry entry;
    assert_int_equal(record_header(&reader, JOURNAL_FORMAT, JOURNAL_VERSION), JOURNAL_VERSION);
    assert_int_equal(record_next(&reader, &record), -EBADMSG);
    assert_int_equal(record_next(&reader, &record), 1);
    assert_int_equal(journal_parse(&record, &entry), 0);
    assert_string_equal(entry.path, "/file");
    assert_true(entry.time > 0);
}

TEST(a_journal_that_is_a_symlink_or_a_fifo_is_refused_at_once)
{
    AUTO_SCRATCH struct scratch store = scratch_make();
    assert_int_equal(symlinkat("target", store.fd, JOURNAL_NAME), 0);
    assert_int_equal(journal_open(store.fd), -ELOOP);
    assert_int_equal(unlinkat(store.fd, JOURNAL_NAME, 0), 0);
    assert_int_equal(mkfifoat(store.fd, JOURNAL_NAME, 0600), 0);
    assert_true(journal_open(store.fd) < 0);
    AUTO_CLOSE int reader = openat(store.fd, JOURNAL_NAME, O_RDONLY | O_NONBLOCK);
    assert_true(reader >= 0 && journal_open(store.fd) < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_keeps_every_field),
        cmocka_unit_test(only_a_mark_may_have_a_path_that_is_not_clean),
        cmocka_unit_test(a_node_with_no_type_is_damage),
        cmocka_unit_test(a_line_torn_by_a_crash_spoils_no_later_entry),
        cmocka_unit_test(a_journal_that_is_a_symlink_or_a_fifo_is_refused_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
