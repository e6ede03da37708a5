/* Lines: a pattern, then a command's words. No wildcard lets an option or a control character
 * through, and git is given no option that runs a program. */
#include "policy/commands.h"
#include "fuzz.h"
#include "policy/gitcall.h"

static void fuzz(struct buf *input)
{
    AUTO_LINES struct strings lines = lines_of(input);
    const char *pattern = lines.item[0];
    char *const *argv = lines.item + 1;
    if (lines.count < 2)
        return;
    if (commands_match(pattern, argv) && commands_check_pattern(pattern) == 0) {
        for (size_t i = 1; argv[i]; i++) {
            CHECK(*argv[i] != '-' || strchr(pattern, '-'));
            CHECK(is_printable(argv[i]) || commands_spells(pattern, argv, i) ||
                  strstr(pattern, "=..."));
        }
    }
    AUTO_FREE char *quoted = commands_quote(argv);
    CHECK(commands_check_pattern(quoted) < 0 || commands_match(quoted, argv));
    size_t remote;
    if (gitcall_check(argv, &remote) < 0)
        return;
    CHECK(remote < lines.count - 1 && (!remote || *argv[remote] != '-'));
    for (size_t i = 2; argv[i]; i++)
        CHECK(strncmp(argv[i], "--upload", 8) != 0 && strncmp(argv[i], "--receive", 9) != 0 &&
              strncmp(argv[i], "--exec", 6) != 0);
}
