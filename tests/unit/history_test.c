#include "stage.h"

#include "history/accept.h"
#include "history/lendable.h"
#include "history/prune.h"
#include "store/lookup.h"

#define LISTS(text) assert_string_equal(changes(), text)
#define HOLDS(path, text) assert_string_equal(text_of(path), text)
#define GONE(path) assert_int_equal(node_of(path).mode, 0)

static void next_run(void)
{
    mark(MARK_END);
    mark(MARK_START);
}

static void keep(const char *name)
{
    AUTO_HISTORY struct history history = {0};
    AUTO_REVIEW struct review review = {0};
    AUTO_FREE char *path = path_join(stage.tree, name);
    OK(history_load(&stage.context, (struct scope){0}, &history));
    OK(review_make(&history, (struct review_options){0}, &review));
    choose_paths(&review, &(struct strings){&path, 1});
    OK(history_accept(&review));
}

TEST(a_file_saved_by_rename_is_modified_and_a_renamed_directory_is_one_change)
{
    put("file", "old");
    OK(mkdir("a", 0755));
    put("a/x", "x");
    agent_put("draft", "new");
    agent_move("draft", "file");
    agent_move("a", "b");
    LISTS("R a>b, M file");
    REVERT("", .path = "b");
    HOLDS("a/x", "x");
    LISTS("M file");
}

TEST(what_the_user_changed_since_is_left_unless_forced_and_a_redo_brings_it_back)
{
    put("file", "old");
    agent_put("file", "agent");
    put("file", "user");
    REVERT("file: changed");
    HOLDS("file", "user");
    REVERT("", .force = true);
    HOLDS("file", "old");
    LISTS("");
    REDO("");
    HOLDS("file", "user");
    LISTS("M file since");
}

TEST(an_edit_between_two_changes_is_where_a_revert_stops_unless_forced)
{
    put("file", "old");
    agent_put("file", "one");
    agent_put("new", "one");
    next_run();
    put("file", "user");
    put("new", "user");
    agent_put("file", "two");
    agent_remove("new");
    REVERT("");
    HOLDS("file", "user");
    HOLDS("new", "user");
    LISTS("");
    REVERT("", .force = true);
    HOLDS("file", "old");
    GONE("new");
    LISTS("");
}

TEST(a_directory_that_holds_a_file_of_the_users_stays_even_with_force)
{
    AGENT("d", mkdir("d", 0755));
    agent_put("d/agent", "a");
    put("d/user", "u");
    OK(setxattr("d/user", TAG_XATTR, stage.context.uuid, UUID_SIZE - 1, 0));
    REVERT("d: not empty", .force = true);
    GONE("d/agent");
    HOLDS("d/user", "u");
}

TEST(a_renamed_file_that_the_user_then_edited_is_not_taken_away)
{
    put("a", "old");
    agent_move("a", "b");
    put("b", "user");
    REVERT("a: unsaved, b: changed");
    REVERT("a: unsaved, b: tied", .force = true);
    HOLDS("b", "user");
}

TEST(a_symlink_in_place_of_a_directory_is_not_followed)
{
    OK(mkdir("d", 0755));
    put("d/old", "old");
    agent_remove("d/old");
    agent_put("d/new", "new");
    OK(rename("d", "outside"));
    OK(symlink("outside", "d"));
    REVERT("d/old: homeless", .force = true);
    HOLDS("outside/new", "new");
    GONE("outside/old");
}

TEST(closed_directories_and_files_are_no_obstacle_and_keep_their_modes)
{
    OK(mkdir("user", 0755));
    put("user/file", "old");
    agent_put("user/file", "new");
    AGENT("user/file", chmod("user/file", 0));
    agent_put("user/new", "new");
    OK(chmod("user", 0));
    AGENT("d", mkdir("d", 0755));
    AGENT("d/e", mkdir("d/e", 0755));
    agent_put("d/e/f", "f");
    AGENT("d/e", chmod("d/e", 0));
    AGENT("d", chmod("d", 0));
    REVERT("");
    REDO("");
    assert_int_equal(node_of("d").mode, S_IFDIR);
    REVERT("");
    GONE("d");
    assert_int_equal(node_of("user").mode, S_IFDIR);
    OK(chmod("user", 0700));
    HOLDS("user/file", "old");
    GONE("user/new");
}

TEST(a_path_past_path_max_is_reverted_and_redone)
{
    enum { DEPTH = 150 };
    const char *name = "a long\nname with \033[1m and \xff in it";
    AUTO_CLOSE int deep = make_chain(open(".", O_PATH), name, DEPTH);
    AUTO_BUF struct buf path = {0};
    for (int i = 0; i < DEPTH; i++)
        buf_printf(&path, "%s/", name);
    buf_text(&path, "f");
    make_file(deep, "f");
    note(ENTRY_FOUND, 0, path.data, 0);
    REVERT("");
    assert_int_equal(faccessat(deep, "f", F_OK, 0), -1);
    REDO("");
    OK(faccessat(deep, "f", F_OK, 0));
}

TEST(a_change_with_its_time_set_back_shows_and_an_idle_open_does_not)
{
    put("idle", "same");
    put("sly", "aaaa");
    struct node old = node_of("sly");
    AGENT("idle", (save("idle", false), 0));
    agent_put("sly", "bbbb");
    AGENT("sly", dir_entry_set_times((struct dir_entry){AT_FDCWD, "sly"}, &old));
    LISTS("M sly");
    REVERT("");
    HOLDS("sly", "aaaa");
    REDO("");
    HOLDS("sly", "bbbb");
}

TEST(a_name_shares_its_inode_again_with_one_that_the_journal_never_saw)
{
    put("a", "old");
    put("c", "old");
    OK(link("a", "unseen-a"));
    OK(link("c", "unseen-c"));
    AUTO_FREE char *original = snapshot();
    agent_remove("a");
    agent_put("c", "changed");
    agent_move("c", "d");
    REVERT("");
    assert_tree_is(original);
    assert_int_equal(node_of("a").links, 2);
}

TEST(a_file_that_was_written_through_a_new_link_goes_back_to_before_that)
{
    put("file", "old");
    AGENT("link", link("file", "link"));
    agent_put("link", "new");
    agent_remove("file");
    REVERT("");
    HOLDS("file", "old");
    GONE("link");
}

TEST(a_change_with_no_saved_version_is_listed_and_never_deleted)
{
    put("swept", "agent");
    note(ENTRY_FOUND, ENTRY_EXISTED, "swept", 0);
    put("cache", "old");
    AGENT("cache", (note(ENTRY_SAVED, 0, "cache", 0), put("cache", "new"), 0));
    LISTS("M cache unsaved, M swept unsaved");
    REVERT("cache: unsaved, swept: unsaved", .force = true);
    HOLDS("swept", "agent");
}

TEST(a_file_that_is_found_after_a_killed_rename_keeps_what_the_journal_knew)
{
    put("name", "users");
    agent_put("new", "agent");
    agent_move("name", "aside");
    note(ENTRY_BEFORE, ENTRY_AGAIN, "new", 0);
    note(ENTRY_BEFORE, ENTRY_AGAIN, "name", 0);
    OK(rename("new", "name"));
    note(ENTRY_FOUND, ENTRY_EXISTED, "name", 0);
    mark(MARK_END);
    REVERT("", .force = false);
    HOLDS("name", "users");
    GONE("aside");
}

TEST(after_a_killed_keeper_only_a_prompt_change_counts_as_the_agents)
{
    stage.clock_offset = -60 * NANOSECONDS;
    before("late");
    stage.clock_offset = 0;
    put("late", "whose?");
    next_run();
    before("prompt");
    put("prompt", "agent");
    mark(MARK_END);
    REVERT("late: changed");
    GONE("prompt");
}

TEST(a_damaged_line_is_named_and_the_rest_is_used)
{
    OK(write_all(stage.journal, "before 12 torn\n", 15));
    stage.clock_offset = -NANOSECONDS; /* a file's time of birth is coarser than the journal's */
    agent_put("new", "x");
    OK(write_all(stage.journal, "after 1", 7));
    AUTO_HISTORY struct history history = {0};
    OK(history_load(&stage.context, (struct scope){0}, &history));
    assert_int_equal(history.damaged_count, 2);
    assert_int_equal(history.damaged_lines[0], 3);
    REVERT("");
    GONE("new");
}

/* Spoils each line of the journal that holds `word`, from the byte at `start` on. */
static void spoil(const char *word, size_t start)
{
    AUTO_FREE char *path = path_join(stage.context.store, JOURNAL_NAME);
    AUTO_CLOSE int fd = open(path, O_WRONLY);
    const char *text = text_of(path), *at = strstr(text + start, word);
    assert_non_null(at);
    for (; at; at = strstr(at + 1, word))
        OK(pwrite(fd, "#", 1, at - text));
}

TEST(a_file_of_the_users_stays_if_damage_hides_the_name_that_it_had)
{
    put("mine", "the user's");
    agent_move("mine", "moved");
    spoil("/mine ", 0);
    REVERT("moved: damaged");
    HOLDS("moved", "the user's");
}

TEST(a_file_stays_if_damage_hides_the_users_edit_between_two_changes)
{
    agent_put("file", "the agent's");
    put("file", "the user's");
    const size_t start = (size_t)lseek(stage.journal, 0, SEEK_END);
    agent_put("file", "the user's, and more");
    spoil("before ", start);
    REVERT("file: damaged");
    HOLDS("file", "the user's, and more");
    REVERT("", .force = true);
    GONE("file");
    REDO("");
    HOLDS("file", "the user's, and more");
}

TEST(a_kept_file_stays_if_damage_hides_that_it_was_kept)
{
    agent_put("kept", "x");
    agent_put("other", "x");
    keep("kept");
    spoil("keep ", 0);
    REVERT("kept: damaged");
    GONE("other");
}

TEST(a_revert_to_a_mark_keeps_what_came_before_it)
{
    put("file", "old");
    agent_put("file", "good");
    int64_t offset = lseek(stage.journal, 0, SEEK_END);
    mark(MARK_CHECKPOINT);
    agent_remove("file");
    REVERT("", .since = offset);
    HOLDS("file", "good");
    REVERT("");
    HOLDS("file", "old");
}

TEST(a_redo_leaves_what_a_later_run_did)
{
    agent_put("file", "first");
    REVERT("");
    next_run();
    agent_put("file", "second");
    agent_put("other", "second");
    REDO("file: changed");
    HOLDS("file", "second");
    HOLDS("other", "second");
}

TEST(keep_drops_tags_and_only_the_saved_versions_that_nothing_needs)
{
    put("a", "old");
    put("b", "old");
    agent_put("a", "new");
    agent_put("b", "new");
    AGENT("d", mkdir("d", 0755));
    agent_put("d/c", "new");
    AGENT("d/c", chmod("d/c", 0444));
    OK(getxattr("d/c", TAG_XATTR, NULL, 0));
    keep("a");
    keep("d/c");
    LISTS("M b");
    assert_int_equal(getxattr("d/c", TAG_XATTR, NULL, 0), -1);
    assert_int_equal(node_of("d/c").mode, S_IFREG | 0444);
    assert_int_equal(dir_entry_count((struct dir_entry){stage.saved, "."}), 1);
    next_run();
    agent_put("a", "newer");
    REVERT("");
    HOLDS("a", "new");
    HOLDS("b", "old");
}

TEST(only_what_is_wholly_the_contexts_own_is_lent)
{
    put("user", "u");
    put("moved", "u");
    AGENT("link", link("user", "link"));
    agent_move("moved", "renamed");
    AGENT("own", mkdir("own", 0755));
    AGENT("shared", mkdir("shared", 0755));
    agent_put("own/f", "a");
    agent_put("shared/f", "a");
    agent_put("edited", "a");
    agent_put("kept", "a");
    put("shared/user", "u");
    put("edited", "user"); /* Within one tick of the clock, only its size tells. */
    keep("kept");
    CLEANUP(strings_free) struct strings lent = {0};
    AUTO_BUF struct buf names = {0};
    OK(history_lendable(&stage.context, &lent));
    for (size_t i = 0; i < lent.count; i++)
        buf_printf(&names, "%s ", path_below(stage.tree, lent.item[i]));
    assert_string_equal(names.data, "own own/f shared/f ");
}

static void take_why(__attribute__((unused)) const struct context *context, const char *why,
                     void *data)
{
    buf_text(data, why);
}

static const char *prune(bool dry_run)
{
    buf_cut(&stage.text, 0);
    OK(history_prune(dry_run, PRUNE_AGE, take_why, &stage.text));
    return stage.text.data;
}

TEST(pruning_spares_what_is_starting_or_can_be_reverted_or_redone_until_it_is_old)
{
    assert_string_equal(prune(false), "");
    stage.context.directory = xstrdup(stage.tree);
    stage.context.started = time_now();
    OK(context_save(&stage.context, &(struct plan){0}));
    mark(MARK_END);
    assert_string_equal(prune(true), "empty");
    agent_put("file", "x");
    assert_string_equal(prune(false), "");
    REVERT("");
    assert_string_equal(prune(false), "");
    OK(futimens(stage.journal, (struct timespec[]){{.tv_sec = 1}, {.tv_sec = 1}}));
    assert_string_equal(prune(false), "old");
    GONE(stage.context.store);
}

TEST(a_context_is_found_by_name_account_prefix_or_directory_and_names_are_unique)
{
    char account[ACCOUNT_NAME_SIZE];
    account_name(stage.context.uuid, account);
    stage.context.name = xstrdup("work");
    stage.context.directory = xstrdup(stage.tree);
    OK(context_save(&stage.context, &(struct plan){0}));
    OK(mkdir("below", 0755));
    OK(chdir("below"));
    const char *words[] = {"work", account, account + strlen(ACCOUNT_PREFIX), stage.context.uuid,
                           NULL};
    for (size_t i = 0; i < COUNT(words); i++) {
        AUTO_CONTEXT struct context found = {0};
        OK(context_find(words[i], &found));
        assert_string_equal(found.uuid, stage.context.uuid);
    }
    AUTO_CONTEXT struct context other = {.name = xstrdup("work")};
    OK(context_create(&other));
    assert_int_equal(context_save(&other, &(struct plan){0}), -EEXIST);
    memcpy(other.name, "cafe", sizeof "cafe");
    assert_int_equal(context_save(&other, &(struct plan){0}), -EINVAL);
    AUTO_CLOSE int lock = context_lock(&other);
    OK(lock);
    assert_int_equal(context_lock(&other), -EWOULDBLOCK);
}

static int set_up(__attribute__((unused)) void **state)
{
    stage_open(false);
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    stage_close();
    return 0;
}

#define STAGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_file_saved_by_rename_is_modified_and_a_renamed_directory_is_one_change),
        STAGED(what_the_user_changed_since_is_left_unless_forced_and_a_redo_brings_it_back),
        STAGED(an_edit_between_two_changes_is_where_a_revert_stops_unless_forced),
        STAGED(a_directory_that_holds_a_file_of_the_users_stays_even_with_force),
        STAGED(a_renamed_file_that_the_user_then_edited_is_not_taken_away),
        STAGED(a_symlink_in_place_of_a_directory_is_not_followed),
        STAGED(closed_directories_and_files_are_no_obstacle_and_keep_their_modes),
        STAGED(a_path_past_path_max_is_reverted_and_redone),
        STAGED(a_change_with_its_time_set_back_shows_and_an_idle_open_does_not),
        STAGED(a_name_shares_its_inode_again_with_one_that_the_journal_never_saw),
        STAGED(a_file_that_was_written_through_a_new_link_goes_back_to_before_that),
        STAGED(a_change_with_no_saved_version_is_listed_and_never_deleted),
        STAGED(a_file_that_is_found_after_a_killed_rename_keeps_what_the_journal_knew),
        STAGED(after_a_killed_keeper_only_a_prompt_change_counts_as_the_agents),
        STAGED(a_damaged_line_is_named_and_the_rest_is_used),
        STAGED(a_file_of_the_users_stays_if_damage_hides_the_name_that_it_had),
        STAGED(a_file_stays_if_damage_hides_the_users_edit_between_two_changes),
        STAGED(a_kept_file_stays_if_damage_hides_that_it_was_kept),
        STAGED(a_revert_to_a_mark_keeps_what_came_before_it),
        STAGED(a_redo_leaves_what_a_later_run_did),
        STAGED(keep_drops_tags_and_only_the_saved_versions_that_nothing_needs),
        STAGED(only_what_is_wholly_the_contexts_own_is_lent),
        STAGED(pruning_spares_what_is_starting_or_can_be_reverted_or_redone_until_it_is_old),
        STAGED(a_context_is_found_by_name_account_prefix_or_directory_and_names_are_unique),
    };
    return cmocka_run_group_tests(tests, leave_root, NULL);
}
