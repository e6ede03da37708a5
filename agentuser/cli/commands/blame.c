/* agentuser blame: the context and turn that wrote each line of a file. */
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "history/authors.h"
#include "history/lines.h"
#include "history/prints.h"
#include "report/changers.h"
#include "report/changes.h"
#include "terminal/output.h"

#include <string.h>
#include <unistd.h>

static const char *const kinds[] = {
    [BY_USER] = "user", [BY_AGENT] = "agent", [BY_GIT] = "git", [BY_UNKNOWN] = "unknown"};

static int read_text(const char *typed, struct present *file)
{
    TRY(present_read(typed, true, file));
    if (!file->state.type)
        return fail(ENOENT, "there is no file %s (for who removed it: agentuser list -- PATH)",
                    typed);
    const char *why = file->state.type != S_IFREG                          ? "is not a regular file"
                      : file->state.size > LARGEST_PRINTED                 ? "has over 16 MiB"
                      : text_is_binary(file->bytes.data, file->bytes.size) ? "is binary"
                                                                           : NULL;
    if (why)
        return fail(EINVAL, "%s %s (for who changed it: agentuser list -- PATH)", typed, why);
    if (!digest_is_known(file->state.digest))
        return fail(access(file->path, R_OK) < 0 ? errno : EIO, "cannot read %s: %m", typed);
    return 0;
}

/* Without its end, to be freed. */
static char *line_text(struct text_line line)
{
    if (line.bytes[line.size - 1] == '\n')
        line.size -= line.size > 1 && line.bytes[line.size - 2] == '\r' ? 2 : 1;
    return xmemdup(line.bytes, line.size);
}

static void json_count(const char *key, int64_t number)
{
    if (number)
        json_number(key, number);
    else
        json_text(key, NULL);
}

static void print_json(const char *path, const struct lines *lines, const struct credit *authors)
{
    json_open(NULL, '{');
    json_text("path", path);
    json_open("lines", '[');
    for (size_t i = 0; i < lines->count; i++) {
        const struct credit author = authors[i].kind == BY_AGENT ? authors[i] : (struct credit){0};
        AUTO_FREE char *text = line_text(lines->item[i]);
        json_open(NULL, '{');
        json_number("line", (int64_t)i + 1);
        json_text("author", kinds[authors[i].kind]);
        json_text("context", author.context ? author.context->uuid : NULL);
        json_text("name", author.context ? author.context->name : NULL);
        json_count("turn", author.turn);
        json_count("time", author.time / NANOSECONDS);
        json_text("text", text);
        json_close('}');
    }
    json_close(']');
    json_close('}');
}

static char *label_of(const struct credit *author)
{
    if (author->kind != BY_AGENT)
        return author->kind == BY_USER ? xstrdup("-") : xprintf("(%s)", kinds[author->kind]);
    AUTO_FREE char *label = context_label(author->context);
    AUTO_FREE char *shown = text_escape(label);
    return author->turn ? xprintf("%s turn %u", shown, author->turn) : xprintf("%s turn ?", shown);
}

/* As it is in an editor, but for the characters that a terminal would obey. */
static void print_source(struct text_line line)
{
    AUTO_FREE char *text = line_text(line);
    for (char *part = text; *part;) {
        const size_t length = strcspn(part, "\t\\");
        const char plain = TAKE(part[length], '\0');
        AUTO_FREE char *shown = text_escape(part);
        fputs(shown, stdout);
        if (plain)
            putchar(plain);
        part += length + (plain != 0);
    }
    putchar('\n');
}

static void print_table(const struct lines *lines, const struct credit *authors)
{
    struct strings labels = {0};
    const int digits = snprintf(NULL, 0, "%zu", lines->count);
    int width = 0;
    for (size_t i = 0; i < lines->count; i++) {
        AUTO_FREE char *label = label_of(&authors[i]);
        width = (int)strlen(label) > width ? (int)strlen(label) : width;
        strings_add(&labels, label);
    }
    for (size_t i = 0; i < lines->count; i++) {
        printf("%-*s  %*zu  ", width, labels.item[i], digits, i + 1);
        print_source(lines->item[i]);
    }
    strings_free(&labels);
}

static void say_doubt(const struct credit *authors, size_t count, enum credit_kind kind,
                      const char *why)
{
    const struct context *context = NULL;
    size_t found = 0;
    bool several = false;
    for (size_t i = 0; i < count; i++) {
        if (authors[i].kind != kind)
            continue;
        found++;
        several |= context && authors[i].context && authors[i].context != context;
        context = context ? context : authors[i].context;
    }
    AUTO_FREE char *label = context ? context_label(context) : xstrdup("a context");
    if (found)
        say("cannot tell who wrote %zu line%s: %s %s%s", found, plural(found), why, label,
            several ? " and others" : "");
}

int command_blame(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    if (!flags_parse(argv, TAKES_FILE, &flags))
        return EXIT_USAGE;
    if (!flags.file) {
        say("blame needs a file (try agentuser blame --help)");
        return EXIT_USAGE;
    }
    AUTO_PRESENT struct present file = {0};
    AUTO_PAST struct past past = {0};
    AUTO_STEPS struct steps ancestry = {0};
    if (read_text(flags.file, &file) < 0 || past_load(&past) < 0)
        return report_failure();
    ancestry_of_file(&past, &file, &ancestry);
    AUTO_FREE struct credit *authors = authors_of(&file, &ancestry);
    AUTO_LINES struct lines lines = lines_split(file.bytes.data, file.bytes.size);
    if (flags.json)
        print_json(file.path, &lines, authors);
    else
        print_table(&lines, authors);
    fflush(stdout);
    say_doubt(authors, lines.count, BY_GIT, "they came by a git command of");
    say_doubt(authors, lines.count, BY_UNKNOWN, "a version is lacking in the history of");
    return say_gaps(&past, file.path) ? EXIT_FAILURE : EXIT_SUCCESS;
}
