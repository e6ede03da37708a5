#include "survey/command_form.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/commands.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool is(const char *word, const char *text)
{
    return word && strcmp(word, text) == 0;
}

static void move_to(struct form *form, const char *directory)
{
    AUTO_FREE char *from = TAKE_PTR(form->directory);
    AUTO_FREE char *path = *directory == '/' ? xstrdup(directory)
                           : from            ? path_join(from, directory)
                                             : NULL;
    form->directory = path ? realpath(path, NULL) : NULL;
}

/* Returns where git's subcommand is. */
static char *const *read_git_options(char *const *word, struct form *form)
{
    for (; *word; word++) {
        if (is(*word, "-C") && word[1]) {
            move_to(form, *++word);
        } else if (is(*word, "-c") && word[1]) {
            form->has_settings = true;
            word++;
        } else if (!is(*word, "--no-pager") && !is(*word, "-P") &&
                   !is(*word, "--no-optional-locks")) {
            break;
        }
    }
    return word;
}

/* Parts -qu into -q and -u. None of these letters takes a value. */
static void add_apart(const char *word, struct strings *out)
{
    if (*word != '-' || !word[1] || word[1 + strspn(word + 1, "dfnpqtuv")]) {
        strings_add(out, word);
        return;
    }
    while (*++word)
        strings_add(out, (char[]){'-', *word, '\0'});
}

void form_read(char *const *argv, struct form *ret)
{
    ret->directory = getcwd(NULL, 0);
    strings_add(&ret->words, argv[0]);
    const bool is_git = is(argv[0], "git");
    char *const *word = is_git ? read_git_options(argv + 1, ret) : argv + 1;
    const bool connects = is_git && (is(*word, "fetch") || is(*word, "push"));
    for (; *word; word++) {
        if (!connects)
            strings_add(&ret->words, *word);
        else if (!is(*word, "--update-head-ok")) /* from git pull; ours moves no branch anyway */
            add_apart(*word, &ret->words);
    }
}

static int add_body(const char *name, struct strings *words)
{
    AUTO_BUF struct buf text = {0};
    const int result = is(name, "-") ? read_all(STDIN_FILENO, COMMAND_BYTES, &text)
                                     : read_file(AT_FDCWD, name, COMMAND_BYTES, &text);
    if (result < 0)
        return fail(result, "cannot read up to %d bytes from %s: %m", COMMAND_BYTES, name);
    strings_add(words, "--body");
    strings_add(words, text.data ? text.data : "");
    return 0;
}

int form_inline_body(struct form *form, bool for_real)
{
    static const char joined[] = "--body-file=";
    CLEANUP(strings_free) struct strings words = {0};
    if (!is(form->words.item[0], "gh") || !is(form->words.item[1], "pr"))
        return 0;
    for (char **word = form->words.item; *word; word++) {
        const char *name = strncmp(*word, joined, strlen(joined)) == 0 ? *word + strlen(joined)
                           : (is(*word, "--body-file") || is(*word, "-F")) && word[1] ? *++word
                                                                                      : NULL;
        if (name)
            TRY(add_body(for_real ? name : "/dev/null", &words));
        else
            strings_add(&words, *word);
    }
    strings_free(&form->words);
    form->words = TAKE(words, (struct strings){0});
    return 0;
}

void form_foresee(struct form *form)
{
    (void)form_inline_body(form, false);
    if (!is(form->words.item[0], "git") || !is(form->words.item[1], "pull"))
        return;
    CLEANUP(strings_free) struct strings typed = TAKE(form->words, (struct strings){0});
    for (size_t i = 0; i < typed.count; i++)
        if (*typed.item[i] != '-')
            strings_add(&form->words, i == 1 ? "fetch" : typed.item[i]);
    form->has_settings = false; /* They stay with the agent's part. */
}

void form_free(struct form *form)
{
    strings_free(&form->words);
    free_at(&form->directory);
}
