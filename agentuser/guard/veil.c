#include "guard/veil.h"

#include "guard/config_lines.h"
#include "settings/scrub.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

/* The list is fixed, so that `keep` veils a file exactly as the run did. */
#define SECRET_KEYS "*.@(extraheader|*token|*password|smtppass)"
#define PLAIN_KEYS "@(alias|pretty|color|pager).*"

static bool key_is(const struct config_line *line, const char *keys)
{
    return line->key && fnmatch(keys, line->key, FNM_EXTMATCH) == 0;
}

static void add_veiled(const struct config_line *line, struct buf *out)
{
    const bool has_value = line->key && strchr(line->text, '=') && !strchr("#;", *line->value);
    const int start = has_value ? (int)(line->value - line->text) : 0;
    /* A proxy needs no scheme, so its login is in no URL. */
    const char *login_end = has_value && !strstr(line->value, "://")
                                ? memrchr(line->value, '@', strcspn(line->value, " \t"))
                                : NULL;
    if (has_value && key_is(line, SECRET_KEYS) && !key_is(line, PLAIN_KEYS))
        buf_printf(out, "%.*s# agentuser hides this value", start, line->text);
    else if (login_end && key_is(line, "*.proxy"))
        buf_printf(out, "%.*s%s%s", start, line->text, *line->value == '"' ? "\"" : "",
                   login_end + 1);
    else
        scrub_logins(line->text, out);
}

static bool has_text(const struct config_lines *lines, const char *text)
{
    for (size_t i = 0; i < lines->count; i++)
        if (strcmp(lines->item[i].text, text) == 0)
            return true;
    return false;
}

/* Line for line. Returns whether any differs. */
static bool write_veiled(const struct config_lines *real, const struct snapshot *known,
                         struct buf *out)
{
    AUTO_CONFIG_LINES struct config_lines open = {0};
    config_lines_split(&known->bytes, &open);
    bool differs = false;
    for (const struct config_line *it = real->item; it < real->item + real->count; it++) {
        AUTO_BUF struct buf line = {0};
        add_veiled(it, &line);
        const bool hides = strcmp(line.data, it->text) != 0 && !has_text(&open, it->text);
        buf_printf(out, "%s\n", hides ? line.data : it->text);
        differs |= hides;
    }
    return differs;
}

bool veil(struct snapshot *config, const struct snapshot *known)
{
    AUTO_CONFIG_LINES struct config_lines real = {0};
    AUTO_BUF struct buf text = {0};
    if (!S_ISREG(config->mode) || !config_lines_split(&config->bytes, &real) ||
        !write_veiled(&real, known, &text))
        return false;
    snapshot_set(config, &(struct snapshot){config->mode, config->mtime, text});
    return true;
}

bool veil_is_needed(const struct buf *text)
{
    AUTO_CONFIG_LINES struct config_lines real = {0};
    AUTO_BUF struct buf unused = {0};
    return config_lines_split(text, &real) && write_veiled(&real, &no_snapshot, &unused);
}

/* A head or a comment is the same wherever it stands. */
static bool is_same(const struct config_line *a, const struct config_line *b)
{
    return a->kind == b->kind &&
           (a->kind == LINE_IDLE ? strcmp(a->text, b->text) == 0 : a->identity == b->identity);
}

/* As `git remote rename` leaves it. Such a URL leads where it did. */
static bool is_renamed(const struct config_line *old, const struct config_line *new)
{
    const char *urls = "@(remote.*.?(push)url|branch.*.?(push)remote)";
    return key_is(old, urls) && key_is(new, urls) && strcmp(old->value, new->value) == 0;
}

/* Where the line at `place` of the veiled form is in a later version, or its count. Equal lines
 * keep their order. */
static size_t find(const struct config_lines *veiled, size_t place,
                   const struct config_lines *later, const char *const *taken)
{
    const struct config_line *line = &veiled->item[place];
    size_t rank = 0;
    for (size_t i = 0; i < place; i++)
        rank += is_same(line, &veiled->item[i]);
    for (size_t i = 0; i < later->count; i++)
        if (is_same(line, &later->item[i]) && rank-- == 0)
            return i;
    for (size_t i = 0; i < later->count; i++)
        if (!taken[i] && is_renamed(line, &later->item[i]) &&
            !config_lines_have(veiled, &later->item[i]))
            return i;
    return later->count;
}

bool unveil(struct snapshot *config, const struct snapshot *real, const struct snapshot *known)
{
    AUTO_CONFIG_LINES struct config_lines whole = {0}, veiled = {0}, later = {0};
    AUTO_BUF struct buf text = {0};
    if (!S_ISREG(real->mode) || !config_lines_split(&real->bytes, &whole) ||
        !write_veiled(&whole, known, &text))
        return true;
    if (!S_ISREG(config->mode) || !config_lines_split(&config->bytes, &later) ||
        !config_lines_split(&text, &veiled) || veiled.count != whole.count)
        return false;
    AUTO_FREE const char **restored = xcalloc(later.count + 1, sizeof *restored);
    for (size_t i = 0; i < whole.count; i++) {
        const char *secret = whole.item[i].text;
        if (strcmp(secret, veiled.item[i].text) == 0)
            continue;
        const size_t place = find(&veiled, i, &later, restored);
        if (place < later.count)
            restored[place] = secret;
        else if (!has_text(&later, secret))
            return false;
    }
    buf_cut(&text, 0);
    for (size_t i = 0; i < later.count; i++)
        buf_printf(&text, "%s\n", restored[i] ? restored[i] : later.item[i].text);
    snapshot_set(config, &(struct snapshot){config->mode, config->mtime, text});
    return true;
}
