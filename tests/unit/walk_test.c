#include "scratch.h"

#include "base/error.h"
#include "base/path.h"

#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/resource.h>

struct tally {
    atomic_size_t names, longest;
};

static int count(const struct walk_entry *entry, void *data)
{
    struct tally *tally = data;
    if (strcmp(entry->name, "stop") == 0)
        return fail(ECANCELED, "told to stop");
    tally->names++;
    if (strlen(entry->path) > tally->longest)
        tally->longest = strlen(entry->path);
    return entry->type == DT_DIR && strcmp(entry->name, "skip") != 0 ? WALK_ENTER : 0;
}

static int walk(int fd, bool parallel, struct tally *tally)
{
    const struct walk how = {.visit = count, .data = tally, .parallel = parallel};
    return walk_tree(fd, "/top", &how);
}

TEST(each_name_is_visited_once_and_no_symlink_is_followed)
{
    AUTO_SCRATCH struct scratch scratch = scratch_make();
    for (int i = 0; i < 100; i++) {
        AUTO_FREE char *name = xprintf("%d", i);
        AUTO_CLOSE int bottom = make_chain(scratch.fd, name, 3);
        make_file(bottom, "file");
        assert_int_equal(symlinkat(scratch.path, bottom, "loop"), 0);
    }
    close(make_chain(scratch.fd, "skip", 5));
    for (int parallel = 0; parallel < 2; parallel++) {
        struct tally tally = {0};
        assert_int_equal(walk(scratch.fd, parallel, &tally), 0);
        assert_int_equal(tally.names, 501);
    }
}

TEST(a_visitors_failure_stops_the_walk_and_keeps_its_message)
{
    AUTO_SCRATCH struct scratch scratch = scratch_make();
    AUTO_CLOSE int bottom = make_chain(scratch.fd, "d", 20);
    make_file(bottom, "stop");
    for (int parallel = 0; parallel < 2; parallel++) {
        struct tally tally = {0};
        fail_with(EIO, "stale");
        assert_int_equal(walk(scratch.fd, parallel, &tally), -ECANCELED);
        assert_string_equal(failure(), "told to stop");
    }
}

TEST(a_deep_tree_is_walked_and_removed_without_a_descriptor_per_level)
{
    enum { DEPTH = 1000 };
    AUTO_SCRATCH struct scratch scratch = scratch_make();
    close(make_chain(scratch.fd, "deeper", DEPTH));
    struct rlimit old;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &old), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DEPTH / 3, old.rlim_max}), 0);
    struct tally tally = {0};
    int walked = walk(scratch.fd, false, &tally);
    int removed = remove_tree(scratch.fd, "deeper");
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &old), 0);
    assert_int_equal(walked, 0);
    assert_int_equal(tally.longest, strlen("/top") + DEPTH * strlen("/deeper"));
    assert_int_equal(removed, 0);
    assert_int_equal(faccessat(scratch.fd, "deeper", F_OK, 0), -1);
}

TEST(removal_goes_through_no_symlink_and_into_no_mount)
{
    AUTO_SCRATCH struct scratch outside = scratch_make();
    AUTO_SCRATCH struct scratch scratch = scratch_make();
    make_file(outside.fd, "file");
    AUTO_CLOSE int bottom = make_chain(scratch.fd, "d", 2);
    assert_int_equal(symlinkat(outside.path, scratch.fd, "link"), 0);
    assert_int_equal(symlinkat(outside.path, scratch.fd, "d/link"), 0);
    AUTO_FREE char *point = path_join(scratch.path, "d/d");
    assert_int_equal(mount(outside.path, point, NULL, MS_BIND, NULL), 0);
    int blocked = remove_tree(scratch.fd, "d");
    assert_int_equal(umount(point), 0);
    assert_true(bottom >= 0 && blocked < 0);
    assert_int_equal(remove_tree(scratch.fd, "d"), 0);
    assert_int_equal(remove_tree(scratch.fd, "link"), 0);
    assert_int_equal(remove_tree(scratch.fd, "missing"), 0);
    assert_int_equal(faccessat(outside.fd, "file", F_OK, 0), 0);
}

struct mover {
    int tree, outside, events, result;
};

static void *move_at_first_removal(void *data)
{
    struct mover *mover = data;
    char event[sizeof(struct inotify_event) + NAME_MAX + 1];
    if (read(mover->events, event, sizeof event) > 0)
        mover->result = renameat(mover->tree, "d/d/d", mover->outside, "moved");
    return NULL;
}

TEST(removal_does_not_follow_a_moved_directory_out_of_the_tree)
{
    AUTO_SCRATCH struct scratch scratch = scratch_make();
    AUTO_CLOSE int outside = make_chain(scratch.fd, "outside", 4);
    AUTO_FREE char *watched = path_join(scratch.path, "d/d/d");
    make_file(outside, "kept");
    /* Until the move comes while the removal is inside. */
    for (int round = 0, result = 0; result == 0; round++) {
        assert_true(round < 200);
        AUTO_CLOSE int bottom = make_chain(scratch.fd, "d", 3);
        for (int i = 0; i < 2000; i++) {
            AUTO_FREE char *name = xprintf("%d", i);
            make_file(bottom, name);
        }
        AUTO_CLOSE int events = inotify_init1(IN_CLOEXEC);
        struct mover mover = {scratch.fd, outside, events, -1};
        assert_true(inotify_add_watch(events, watched, IN_DELETE | IN_ONESHOT) >= 0);
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, move_at_first_removal, &mover), 0);
        result = remove_tree(scratch.fd, "d");
        assert_int_equal(pthread_join(thread, NULL), 0);
        assert_int_equal(faccessat(outside, "kept", F_OK, 0), 0);
        assert_true(result == 0 || (result == -ESTALE && mover.result == 0));
        assert_int_equal(remove_tree(outside, "moved"), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_name_is_visited_once_and_no_symlink_is_followed),
        cmocka_unit_test(a_visitors_failure_stops_the_walk_and_keeps_its_message),
        cmocka_unit_test(a_deep_tree_is_walked_and_removed_without_a_descriptor_per_level),
        cmocka_unit_test(removal_goes_through_no_symlink_and_into_no_mount),
        cmocka_unit_test(removal_does_not_follow_a_moved_directory_out_of_the_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
