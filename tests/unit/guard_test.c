/* Which paths are guarded, and which changes to a git config are harmless. */
#include "guard/config.h"
#include "guard/match.h"
#include "guard/veil.h"
#include "unit.h"

#include <string.h>
#include <sys/stat.h>

#define START "[core]\n\trepositoryformatversion = 0\n\thooksPath = h\n"
#define CONFIG "/nowhere/.git/modules/m/config"

static struct snapshot file_of(const char *text)
{
    return (struct snapshot){S_IFREG | 0644, 0, {(char *)text, strlen(text), 0}};
}

static void check_change(const char *old, const char *new, bool harmless)
{
    const struct snapshot before = file_of(old), after = file_of(new);
    assert_string_equal(config_change_is_harmless(CONFIG, &before, &after) == harmless ? "" : new,
                        "");
    assert_int_equal(config_change_is_harmless(CONFIG, &before, &after), harmless);
}

TEST(only_listed_keys_are_harmless)
{
    static const char *const harmless[] = {
        START "[remote \"a.b\"]\n\turl = git@host:a\n\tfetch = +refs/*:refs/*\n",
        START "# note\n\n[Branch \"x\"] ; note\nMERGE=refs/heads/x",
        START "\tworktree = ../../../m\n",
        "\xef\xbb\xbf[core]\r\n  repositoryFormatVersion = 0\r\n  HooksPath=h\r\n",
    };
    static const char *const held[] = {
        "",
        "[core]\n\thooksPath = h\n",
        "[core]\n\trepositoryformatversion = 0\n",
        START "\thooksPath = h2\n",
        START "\tfsmonitor\n",
        START "\tworktree = ../../../../out\n",
        START "\tworktree = ../../../.git/hooks\n",
        START "[remote \"a\"]\n\turl = ext::sh\n",
        START "[remote \"a\"]\n\turl = ext\":\":sh\n",
        START "[remote \"a\"]\n\tuploadpack = sh\n",
        START "[submodule \"a\"]\n\tupdate = !sh\n",
        START "[include]\n\tpath = x\n",
        START "[user] [core] pager = sh\n",
        START "[user]\r[core]\nname = x\n",
        START "[user]\n\tname = x # \\\n[core]\n\tpager = sh\n",
    };
    for (size_t i = 0; i < COUNT(harmless); i++)
        check_change(START, harmless[i], true);
    for (size_t i = 0; i < COUNT(held); i++)
        check_change(START, held[i], false);
    check_change("[a]\nb = 1\nb = 2\n", "[a]\nb = 2\nb = 1\n", false);
    check_change("[a]\nb = 1\\\n2\n", "[a]\nb = 1\\\n\n2\n", false);
}

TEST(a_merge_keeps_each_key_in_its_section)
{
    const struct snapshot old = file_of("[user]\nname = a\n[core]\nbare = false\n");
    const struct snapshot new = file_of("[user]\nname = b\n[core]\nbare = false\npager = p\n");
    const struct snapshot users = file_of("[user]\nname = a\n[core]\nbare = false\n[alias]\ns = x");
    for (int only_harmless = 0; only_harmless < 2; only_harmless++) {
        AUTO_SNAPSHOT struct snapshot merged = {0};
        snapshot_set(&merged, &users);
        assert_true(config_merge(CONFIG, &old, &new, only_harmless, &merged));
        AUTO_FREE char *expected =
            xprintf("[user]\n[core]\nbare = false\n[alias]\ns = x\n[user]\nname = b\n%s",
                    only_harmless ? "" : "[core]\npager = p\n");
        assert_string_equal(merged.bytes.data, expected);
    }
}

TEST(names_are_guarded_at_any_depth)
{
    static const char *const rules[] = {"!vendor", "!*.sample", ".git/hooks",  ".git/config",
                                        ".a/b",    "c-*.yml",   "/nowhere/d/e"};
    static const struct {
        const char *path;
        unsigned mode;
        enum guard guard;
    } examples[] = {
        {"x/y/.a/b", S_IFREG, GUARD_FILE},
        {".a/b/below", S_IFREG, GUARD_FILE},
        {".a/bb", S_IFREG, GUARD_NONE},
        {"x/.a", S_IFREG, GUARD_NONE},
        {"x/.a", S_IFLNK, GUARD_FILE},
        {"x/c-1.yml", S_IFREG, GUARD_FILE},
        {"c-1.yml.old", S_IFREG, GUARD_NONE},
        {"d/e/f", S_IFREG, GUARD_FILE},
        {"d", S_IFLNK, GUARD_FILE},
        {"x/d/e", S_IFREG, GUARD_NONE},
        {"vendor/.a/b", S_IFREG, GUARD_NONE},
        {"vendor/x/.git/config", S_IFREG, GUARD_CONFIG},
        {"x/.git", S_IFREG, GUARD_POINTER},
        {".git/hooks/update", S_IFREG, GUARD_FILE},
        {".git/hooks/update.sample", S_IFREG, GUARD_NONE},
        {".git/refs/heads/config", S_IFREG, GUARD_NONE},
        {"src/hooks/x", S_IFREG, GUARD_NONE},
    };
    AUTO_GUARDS struct guards guards = {0};
    for (size_t i = 0; i < COUNT(rules); i++)
        guards_add(&guards, rules[i]);
    for (size_t i = 0; i < COUNT(examples); i++) {
        AUTO_FREE char *path = xprintf("/nowhere/%s", examples[i].path);
        const enum guard guard = guards_match(&guards, path, strlen("/nowhere"), examples[i].mode);
        assert_string_equal(guard == examples[i].guard ? "" : path, "");
    }
    assert_int_equal(guards_match(&guards, "/p/.a/b/c", strlen("/p/.a/b"), S_IFREG), GUARD_NONE);
}

TEST(a_veil_takes_only_credentials_and_each_comes_back_to_its_line)
{
    static const char *const examples[][2] = {
        {"[remote \"a\"]\n\nurl = https://h/r\nurl = https://u:p@h/r ; c\nurl = https://u:q@h/r ; "
         "c\n",
         "[remote \"a\"]\n\nurl = https://h/r\nurl = https://h/r ; c\nurl = https://h/r ; c\n"},
        {"[url \"https://h/\"]\na = 1\n[url \"https://u:p@h/\"]\nb = https://me@h git@h:r\n",
         "[url \"https://h/\"]\na = 1\n[url \"https://h/\"]\nb = https://me@h git@h:r\n"},
        {"[http]\nproxy = \"u:p@q@h:1\"\nproxy = h:1 # ask a@b\nextraHeader\nextraHeader =\n",
         "[http]\nproxy = \"h:1\"\nproxy = h:1 # ask a@b\nextraHeader\nextraHeader =\n"},
        {"[alias]\ntoken = log\n[a] b = https://u:p@h \\\n  c\n",
         "[alias]\ntoken = log\n[a] b = https://h \\\n  c\n"},
    };
    for (size_t i = 0; i < COUNT(examples); i++) {
        const struct snapshot real = file_of(examples[i][0]);
        AUTO_SNAPSHOT struct snapshot copy = {0};
        snapshot_set(&copy, &real);
        assert_false(veil(&copy, &real));
        assert_true(veil(&copy, &no_snapshot));
        assert_string_equal(copy.bytes.data, examples[i][1]);
        assert_true(unveil(&copy, &real, &no_snapshot));
        assert_string_equal(copy.bytes.data, examples[i][0]);
        buf_cut(&copy.bytes, 0);
        assert_false(unveil(&copy, &real, &no_snapshot));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_listed_keys_are_harmless),
        cmocka_unit_test(a_merge_keeps_each_key_in_its_section),
        cmocka_unit_test(a_veil_takes_only_credentials_and_each_comes_back_to_its_line),
        cmocka_unit_test(names_are_guarded_at_any_depth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
