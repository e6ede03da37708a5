/* Seeded random work on random trees. SEED picks the first seed. */
#include "stage.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static unsigned short generator[3];

static size_t pick(size_t count)
{
    return (size_t)nrand48(generator) % count;
}

static void act_on_new_name(const char *path, const char *other, const char *text)
{
    struct node source = node_of(other);
    bool into_itself = strncmp(path, other, strlen(other)) == 0;
    size_t choice = pick(9);
    if (choice < 2)
        agent_put(path, text);
    else if (choice < 4)
        AGENT(path, mkdir(path, 0755));
    else if (choice == 4)
        AGENT(path, pick(2) ? symlink(text, path) : mkfifo(path, 0640));
    else if (choice == 5 && source.mode && !S_ISDIR(source.mode))
        AGENT(other, (AGENT(path, link(other, path)), 0));
    else if (source.mode && !into_itself)
        agent_move(other, path);
}

static void act_on_old_name(const char *path, const char *other, const char *text)
{
    struct node node = node_of(path), source = node_of(other);
    bool is_file = S_ISREG(node.mode), is_directory = S_ISDIR(node.mode);
    const struct timespec time = {.tv_sec = 1000000 + ++stage.stamp};
    size_t choice = pick(7);
    if (choice < 2 && is_file)
        agent_put(path, text);
    else if (choice == 2 && (is_file || is_directory))
        AGENT(path, chmod(path, 0700 | (mode_t)pick(0100)));
    else if (choice == 3 && (is_file || is_directory))
        AGENT(path, setxattr(path, pick(2) ? "user.a" : "user.b", text, strlen(text), 0));
    else if (choice == 4 && is_file)
        AGENT(path, utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0));
    else if (choice == 5 && !is_directory && S_ISREG(source.mode) && !same_inode(&node, &source))
        agent_move(other, path);
    else if (!is_directory || dir_entry_count((struct dir_entry){AT_FDCWD, path}) == 0)
        agent_remove(path);
}

static void work(int steps)
{
    for (int step = 0; step < steps; step++) {
        CLEANUP(strings_free) struct strings names = all_names();
        const char *other = names.count ? names.item[pick(names.count)] : "none";
        const char *near = names.count ? names.item[pick(names.count)] : "none";
        bool inside = S_ISDIR(node_of(near).mode) && pick(4);
        AUTO_FREE char *path =
            pick(3) ? xprintf("%s%s%c", inside ? near : "", inside ? "/" : "", (int)('a' + pick(6)))
                    : xstrdup(near);
        AUTO_FREE char *text = xprintf("%zu", pick(2000));
        if (node_of(path).mode)
            act_on_old_name(path, other, text);
        else
            act_on_new_name(path, other, text);
        if (pick(25) == 0)
            mark(MARK_CHECKPOINT);
    }
}

/* So that no change reaches a name that the journal has never seen. */
static void visit_hard_links(void)
{
    CLEANUP(strings_free) struct strings names = all_names();
    for (size_t i = 0; i < names.count; i++)
        if (!S_ISDIR(node_of(names.item[i]).mode) && node_of(names.item[i]).links > 1)
            AGENT(names.item[i], 0);
}

static void close_some(void)
{
    CLEANUP(strings_free) struct strings names = all_names();
    for (size_t i = 0; i < names.count; i++) {
        unsigned mode = node_of(names.item[i]).mode;
        if ((S_ISDIR(mode) || S_ISREG(mode)) && pick(4) == 0)
            AGENT(names.item[i], chmod(names.item[i], mode & 0555));
    }
}

/* The user's tree is made the same way, under a journal that is then emptied. */
static char *set_up(unsigned seed)
{
    generator[0] = generator[1] = generator[2] = (unsigned short)seed;
    stage_open(seed % 2);
    work(50);
    OK(ftruncate(stage.journal, 0));
    for (; stage.blob > 0; stage.blob--) {
        AUTO_FREE char *name = xprintf("%" PRId64, stage.blob);
        AUTO_FREE char *link_name = xprintf("%s" LINK_SUFFIX, name);
        unlinkat(stage.saved, name, 0);
        unlinkat(stage.saved, link_name, 0);
    }
    mark(MARK_START);
    char *original = snapshot();
    visit_hard_links();
    return original;
}

static char *play(unsigned seed)
{
    char *original = set_up(seed);
    work(40);
    close_some();
    mark(MARK_END);
    return original;
}

static unsigned first_seed(void)
{
    const char *seed = getenv("SEED");
    return seed ? (unsigned)strtoul(seed, NULL, 10) : 1;
}

static unsigned current_seed;

static int name_seed(__attribute__((unused)) void **state)
{
    print_message("the last seed was %u\n", current_seed);
    return 0;
}

TEST(revert_and_redo_alternate_between_the_same_two_trees)
{
    for (current_seed = first_seed(); current_seed < first_seed() + 60; current_seed++) {
        AUTO_FREE char *original = play(current_seed);
        AUTO_FREE char *changed = snapshot();
        AUTO_FREE char *listed = xstrdup(changes());
        assert_string_not_equal(original, changed);
        for (int round = 0; round < 3; round++) {
            REVERT("");
            assert_tree_is(original);
            assert_string_equal(changes(), "");
            REDO("");
            assert_tree_is(changed);
            assert_string_equal(changes(), listed);
        }
        stage_close();
    }
}

TEST(a_revert_to_a_checkpoint_gives_its_tree_and_the_next_gives_the_first)
{
    for (current_seed = first_seed(); current_seed < first_seed() + 100; current_seed++) {
        AUTO_FREE char *original = set_up(current_seed);
        work(30);
        AUTO_FREE char *marked = snapshot();
        const int64_t since = lseek(stage.journal, 0, SEEK_END);
        mark(MARK_CHECKPOINT);
        work(30);
        mark(MARK_END);
        REVERT("", .since = since);
        assert_tree_is(marked);
        REVERT("");
        assert_tree_is(original);
        stage_close();
    }
}

/* Kills it as it enters or leaves a system call. False if it finished first. */
static bool killed_at(size_t stop, bool redo)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0 || raise(SIGSTOP) != 0)
            _exit(1);
        revert_as((struct how){.redo = redo});
        _exit(0);
    }
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status) && stop-- > 0)
        OK(ptrace(PTRACE_SYSCALL, child, NULL, NULL));
    if (!WIFSTOPPED(status)) {
        assert_int_equal(status, 0);
        return false;
    }
    OK(kill(child, SIGKILL));
    OK(waitpid(child, NULL, 0));
    return true;
}

static bool can_redo(void)
{
    struct marks marks;
    OK(scan_marks(stage.context.store, &marks));
    return marks.redo;
}

TEST(a_killed_revert_or_redo_is_completed_by_the_next)
{
    int kills = 0;
    for (current_seed = first_seed(); current_seed < first_seed() + 60; current_seed++) {
        AUTO_FREE char *original = play(current_seed);
        AUTO_FREE char *changed = snapshot();
        for (int round = 0; round < 2; round++) {
            kills += killed_at(pick(1500), false);
            REVERT("");
            assert_tree_is(original);
            kills += killed_at(pick(1500), true);
            while (can_redo())
                REDO("");
            assert_tree_is(changed);
        }
        stage_close();
    }
    assert_true(kills > 60);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(revert_and_redo_alternate_between_the_same_two_trees, name_seed),
        cmocka_unit_test_teardown(
            a_revert_to_a_checkpoint_gives_its_tree_and_the_next_gives_the_first, name_seed),
        cmocka_unit_test_teardown(a_killed_revert_or_redo_is_completed_by_the_next, name_seed),
    };
    return cmocka_run_group_tests(tests, leave_root, NULL);
}
