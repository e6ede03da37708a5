#include "report/patch.h"

#include "base/error.h"
#include "report/patch_binary.h"
#include "report/tool.h"

#include <string.h>
#include <sys/stat.h>

static bool is_plain(char byte)
{
    return byte > ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

void patch_quote(struct buf *out, const char *prefix, const char *name)
{
    const char *quote = "";
    for (const char *at = name; *at; at++)
        quote = is_plain(*at) ? quote : "\"";
    buf_printf(out, "%s%s", quote, prefix);
    for (const char *at = name; *at; at++) {
        if (is_plain(*at) || *at == ' ')
            buf_add(out, at, 1);
        else
            buf_printf(out, "\\%03o", (unsigned char)*at);
    }
    buf_text(out, quote);
}

static unsigned git_mode(const struct side *side)
{
    return S_ISLNK(side->mode) ? S_IFLNK : S_IFREG | (side->mode & S_IXUSR ? 0755 : 0644);
}

static void add_name(struct buf *out, const char *before, const char *prefix,
                     const struct side *side)
{
    buf_text(out, before);
    if (side->mode)
        patch_quote(out, prefix, side->name);
    else
        buf_text(out, "/dev/null");
}

static void add_header(struct buf *out, const struct side *old, const struct side *new)
{
    add_name(out, "diff --git ", "a/", old->mode ? old : new);
    add_name(out, " ", "b/", new->mode ? new : old);
    if (!old->mode)
        buf_printf(out, "\nnew file mode %o", git_mode(new));
    else if (!new->mode)
        buf_printf(out, "\ndeleted file mode %o", git_mode(old));
    else if (git_mode(old) != git_mode(new))
        buf_printf(out, "\nold mode %o\nnew mode %o", git_mode(old), git_mode(new));
    if (old->mode && new->mode && strcmp(old->name, new->name) != 0) {
        add_name(out, "\nrename from ", "", old);
        add_name(out, "\nrename to ", "", new);
    }
    buf_text(out, "\n");
}

/* A hunk that adds or removes a whole file, which is worth no process. */
static void add_whole(struct buf *out, const struct buf *bytes, char sign)
{
    AUTO_BUF struct buf lines = {0};
    size_t count = 0;
    for (const char *at = bytes->data; *at; count++) {
        const char *end = strchrnul(at, '\n');
        buf_add(&lines, &sign, 1);
        buf_add(&lines, at, (size_t)(end - at));
        buf_text(&lines, *end ? "\n" : "\n\\ No newline at end of file\n");
        at = end + (*end != '\0');
    }
    if (sign == '+')
        buf_printf(out, "@@ -0,0 +1,%zu @@\n", count);
    else
        buf_printf(out, "@@ -1,%zu +0,0 @@\n", count);
    buf_add(out, lines.data, lines.size);
}

static int add_hunks(struct buf *out, const struct buf *old, const struct buf *new)
{
    if (!old->size || !new->size) {
        add_whole(out, old->size ? old : new, old->size ? '-' : '+');
        return 0;
    }
    AUTO_BUF struct buf text = {0};
    TRY(tool_run((char *[]){"diff", "-a", "-U3", TOOL_FIRST, TOOL_SECOND, NULL}, old, new, 1,
                 &text));
    const char *first = text.size ? strstr(text.data, "\n@@ ") : NULL;
    if (!first)
        return fail(EBADMSG, "diff's output is not a unified diff");
    buf_text(out, first + 1);
    return 0;
}

static void count_lines(struct patch *patch)
{
    for (const char *at = patch->hunks.data; at && (at = strchr(at, '\n')); at++) {
        patch->added += at[1] == '+';
        patch->removed += at[1] == '-';
    }
}

static bool is_binary(const struct buf *bytes)
{
    return bytes->size && memchr(bytes->data, '\0', bytes->size);
}

int patch_make(const struct side *old, const struct side *new, enum binary_form form,
               struct patch *ret)
{
    const size_t size = old->bytes.size;
    const bool same =
        size == new->bytes.size && (!size || memcmp(old->bytes.data, new->bytes.data, size) == 0);
    if (same && !old->mode == !new->mode && git_mode(old) == git_mode(new) &&
        strcmp(old->name, new->name) == 0)
        return 0;
    add_header(&ret->head, old, new);
    if (same)
        return 0;
    ret->binary = is_binary(&old->bytes) || is_binary(&new->bytes);
    if (ret->binary && form != BINARY_LEFT_OUT)
        return patch_add_binary(old, new, form, ret);
    add_name(&ret->head, ret->binary ? "Binary files " : "--- ", "a/", old);
    add_name(&ret->head, ret->binary ? " and " : "\n+++ ", "b/", new);
    buf_text(&ret->head, ret->binary ? " differ\n" : "\n");
    if (!ret->binary)
        TRY(add_hunks(&ret->hunks, &old->bytes, &new->bytes));
    count_lines(ret);
    return 0;
}

void patch_free(struct patch *patch)
{
    buf_free(&patch->head);
    buf_free(&patch->hunks);
}
