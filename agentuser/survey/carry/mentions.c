#include "survey/carry/mentions.h"

#include "base/path.h"
#include "survey/carry/admit.h"

#include <string.h>

#define BLANKS " \t\r\n"

static bool has_ending(const char *name, const char *endings)
{
    const char *dot = strrchr(path_name(name), '.');
    AUTO_FREE char *wanted = xprintf("%s ", dot ? dot : "/");
    return strcasestr(endings, wanted) != NULL;
}

static bool has_secret_name(const struct job *job, const char *path)
{
    const char *name = path_name(path);
    name += *name == '.';
    return scrub_is_secret_name(&job->carrier->secrecy, name, strcspn(name, "."));
}

/* Resolves "." and ".." in a path as text. To be freed. */
static char *tidy(const char *directory, const char *name)
{
    char *path = xstrdup(*name == '/' ? "/" : directory);
    while (*(name += strspn(name, "/"))) {
        AUTO_FREE char *part = xmemdup(name, strcspn(name, "/"));
        name += strlen(part);
        if (strcmp(part, ".") == 0)
            continue;
        AUTO_FREE char *before = path;
        path = strcmp(part, "..") == 0 ? path_parent(before) : path_join(before, part);
    }
    return path;
}

static const char *after_home(const char *word)
{
    static const char *const homes[] = {"~/", "$HOME/", "${HOME}/", "$HOME\"/", "${HOME}\"/"};
    for (size_t i = 0; i < COUNT(homes); i++)
        if (strncmp(word, homes[i], strlen(homes[i])) == 0)
            return word + strlen(homes[i]);
    return NULL;
}

static void mention(struct job *job, const struct pending *file, const char *real, const char *word,
                    bool scripts)
{
    const char *home = job->carrier->survey->user->home, *rest = after_home(word);
    const bool relative = !rest && *word != '/';
    AUTO_FREE char *copy = path_join(home, file->target);
    AUTO_FREE char *beside_copy = path_parent(copy), *beside_original = path_parent(file->source);
    AUTO_FREE char *wanted = tidy(rest ? home : beside_copy, rest ? rest : word);
    AUTO_FREE char *source = relative ? tidy(beside_original, word) : xstrdup(wanted);
    if (relative && !disk_has("/", source)) {
        AUTO_FREE char *beside_real = path_parent(real);
        free(source);
        source = tidy(beside_real, word);
    } else if (!relative && job->moved && path_below(job->usual, wanted)) {
        free(source);
        source = path_join(job->moved, path_below(job->usual, wanted));
    }
    AUTO_FOUND struct found found = disk_find("/", source);
    const char *target = path_below(home, wanted);
    if (!S_ISREG(found.mode) || !target || !*target || admit_is_zoned(job, target))
        return;
    AUTO_FREE char *shown = job_shown(job, source);
    const bool script =
        found.mode & S_IXUSR || has_ending(source, ".sh .bash .zsh .py .js .mjs .cjs .ts .rb .pl ");
    if (!has_ending(found.path, ".md .markdown .mdc .txt ") && !(scripts && script))
        job_leave_out(job, "%s (neither instructions nor a script)", shown);
    else if (has_secret_name(job, source))
        job_leave_out(job, "%s (named like a secret)", shown);
    else if (!admit_reference(job, real, found.path))
        job_leave_out(job, "%s (outside the project of the file that names it)", shown);
    else
        job_push(job, source, target, PENDING_MENTIONED, file->depth + 1);
}

void mentions_in_instructions(struct job *job, const struct pending *file, const char *real,
                              const char *text)
{
    /* Agents import nothing from between backticks. */
    bool code = false;
    for (const char *at = text; *(at += strcspn(at, "@`")); at++) {
        code ^= *at == '`';
        if (code || *at != '@' || (at > text && !strchr(BLANKS, at[-1])))
            continue;
        AUTO_FREE char *word = xmemdup(at + 1, strcspn(at, BLANKS) - 1);
        for (size_t end = strlen(word); end && strchr(".,;:)", word[end - 1]); end--)
            word[end - 1] = '\0';
        mention(job, file, real, word, false);
    }
}

void mentions_in_setting(struct job *job, const struct pending *file, const char *real,
                         const char *text)
{
    static const char ends[] = BLANKS "\"';|&()<>=:}";
    for (const char *at = text; *(at += strspn(at, ends));) {
        const char *rest = after_home(at);
        const size_t length = rest ? (size_t)(rest - at) + strcspn(rest, ends) : strcspn(at, ends);
        AUTO_FREE char *word = xmemdup(at, length);
        /* A command's relative paths start at the project, but {file:./NAME} beside its file. */
        if (rest || *at == '/' || (at - text >= 6 && strncmp(at - 6, "{file:", 6) == 0))
            mention(job, file, real, word, true);
        at += length;
    }
}
