#include "cli/pick_hunks.h"

#include "cli/edit_hunk.h"
#include "report/merging.h"
#include "terminal/output.h"

#include <regex.h>
#include <string.h>
#include <unistd.h>

enum { CONTEXT_LINES = 3 };

static const char *const key_help[] = {
    "y - revert this hunk",
    "n - leave this hunk",
    "q - quit; leave this hunk and all that remain",
    "a - revert this hunk and all later ones in the file",
    "d - leave this hunk and all later ones in the file",
    "j - decide later, see the next undecided hunk",
    "J - decide later, see the next hunk",
    "k - decide later, see the previous undecided hunk",
    "K - decide later, see the previous hunk",
    "g - go to a hunk by its number",
    "/ - search for a hunk that matches a regular expression",
    "s - split this into smaller parts",
    "e - edit this hunk",
};

static bool read_answer(const char *question, struct buf *ret)
{
    AUTO_FREE char *line = NULL;
    printf("%s? ", question);
    fflush(stdout);
    const bool got = getline(&line, &(size_t){0}, stdin) >= 0;
    if (!got || !isatty(STDIN_FILENO))
        putchar('\n');
    buf_cut(ret, 0);
    buf_add(ret, got ? line : "", got ? strcspn(line, "\r\n") : 0);
    return got;
}

char pick_ask(struct picker *picker, const char *question, const char *keys, struct buf *rest)
{
    AUTO_BUF struct buf prompt = {0}, answer = {0};
    buf_printf(&prompt, "%s [", question);
    for (const char *key = keys; *key; key++)
        buf_printf(&prompt, "%c,", *key);
    buf_text(&prompt, "?]");
    picker->has_asked = true;
    while (!picker->has_quit && read_answer(prompt.data, &answer)) {
        const char *typed = answer.data + strspn(answer.data, " \t");
        const char key = (char)(*typed && strchr("YNQAD", *typed) ? *typed + 'a' - 'A' : *typed);
        if (key && strchr(keys, key)) {
            if (rest)
                buf_text(rest, typed + 1);
            picker->has_quit = key == 'q';
            return key;
        }
        for (size_t i = 0; key && i < COUNT(key_help); i++)
            if (strchr(keys, *key_help[i]))
                puts(key_help[i]);
    }
    picker->has_quit = true;
    return 'q';
}

/* Hunks that are shown as one. */
struct group {
    size_t first, last;
    char answer; /* 'y', 'n', 'e' or 0 */
    struct buf edited;
};

struct picking {
    struct picker *picker;
    struct lines old, now;
    struct hunks hunks;
    struct group *groups;
    size_t count;
};

static void picking_free(struct picking *picking)
{
    lines_free(&picking->old);
    lines_free(&picking->now);
    hunks_free(&picking->hunks);
    for (size_t i = 0; i < picking->count; i++)
        buf_free(&picking->groups[i].edited);
    free(picking->groups);
}

static size_t new_end(const struct hunk *hunk)
{
    return hunk->new_start + hunk->new_count;
}

/* With no mark, as they are. */
static void add_lines(struct buf *out, const char *mark, const struct lines *lines, size_t start,
                      size_t end)
{
    for (size_t i = start; i < end; i++) {
        const struct text_line line = lines->item[i];
        buf_text(out, mark);
        buf_add(out, line.bytes, line.size);
        if (*mark && line.bytes[line.size - 1] != '\n')
            buf_text(out, "\n\\ No newline at end of file\n");
    }
}

static size_t at_most(size_t count, size_t limit)
{
    return count < limit ? count : limit;
}

static void describe(const struct picking *picking, const struct group *group,
                     struct shown_hunk *ret)
{
    const struct hunk *all = picking->hunks.item, *first = &all[group->first],
                      *last = &all[group->last];
    const size_t start = first->new_start, end = new_end(last);
    const size_t lead = at_most(start - (group->first ? new_end(first - 1) : 0), CONTEXT_LINES);
    const size_t next =
        group->last + 1 < picking->hunks.count ? last[1].new_start : picking->now.count;
    const size_t trail = at_most(next - end, CONTEXT_LINES);
    const size_t old_count = last->old_start + last->old_count - first->old_start + lead + trail;
    const size_t new_count = end - start + lead + trail;
    buf_printf(&ret->patch, "@@ -%zu,%zu +%zu,%zu @@\n", first->old_start - lead + !!old_count,
               old_count, start - lead + !!new_count, new_count);
    size_t line = start - lead;
    for (const struct hunk *it = first; it <= last; line = new_end(it++)) {
        add_lines(&ret->patch, " ", &picking->now, line, it->new_start);
        add_lines(&ret->patch, "-", &picking->old, it->old_start, it->old_start + it->old_count);
        add_lines(&ret->patch, "+", &picking->now, it->new_start, new_end(it));
    }
    add_lines(&ret->patch, " ", &picking->now, end, end + trail);
    add_lines(&ret->lead, "", &picking->now, start - lead, start);
    add_lines(&ret->now, "", &picking->now, start - lead, end + trail);
    add_lines(&ret->trail, "", &picking->now, end, end + trail);
}

static void print_patch(const struct buf *patch)
{
    const char *plain = getenv("NO_COLOR"), *term = getenv("TERM");
    const bool colours =
        isatty(STDOUT_FILENO) && !(plain && *plain) && term && strcmp(term, "dumb") != 0;
    AUTO_LINES struct lines lines = lines_split(patch->data, patch->size);
    for (size_t i = 0; i < lines.count; i++) {
        const char mark = *lines.item[i].bytes;
        const char *colour = mark == '-' ? "\033[31m" : mark == '+' ? "\033[32m" : "";
        print_marked(stdout, colours ? colour : "", lines.item[i].bytes, lines.item[i].size);
        fputs(colours && *colour ? "\033[m" : "", stdout);
    }
}

/* The nearest undecided group in that direction, or `count`. */
static size_t find_undecided(const struct picking *picking, size_t at, bool forward)
{
    while ((forward ? ++at : --at) < picking->count)
        if (!picking->groups[at].answer)
            return at;
    return picking->count;
}

static void split(struct picking *picking, size_t at)
{
    const struct group whole = picking->groups[at];
    const size_t more = whole.last - whole.first, after = picking->count - at - 1;
    buf_free(&picking->groups[at].edited);
    memmove(&picking->groups[at + 1 + more], &picking->groups[at + 1], after * sizeof whole);
    for (size_t i = 0; i <= more; i++)
        picking->groups[at + i] = (struct group){.first = whole.first + i, .last = whole.first + i};
    picking->count += more;
    printf("Split into %zu hunks.\n", more + 1);
}

static size_t go_to(const struct picking *picking, size_t at, struct buf *typed)
{
    for (size_t i = 0; !typed->size && i < picking->count; i++) {
        const struct group *group = &picking->groups[i];
        const struct hunk *hunk = &picking->hunks.item[group->first];
        const struct text_line line = hunk->new_count ? picking->now.item[hunk->new_start]
                                                      : picking->old.item[hunk->old_start];
        AUTO_FREE char *mark = xprintf("%c%2zu: line %zu  %c",
                                       !group->answer         ? ' '
                                       : group->answer == 'n' ? '-'
                                                              : '+',
                                       i + 1, hunk->new_start + 1, hunk->new_count ? '+' : '-');
        print_marked(stdout, mark, line.bytes, line.size);
    }
    if (!typed->size && !read_answer("Go to which hunk", typed))
        return at;
    const size_t number = strtoul(typed->data, NULL, 10);
    if (number && number <= picking->count)
        return number - 1;
    printf("There are hunks 1 to %zu.\n", picking->count);
    return at;
}

static size_t search(const struct picking *picking, size_t at, struct buf *typed)
{
    regex_t pattern;
    if (!typed->size && !read_answer("Search for which regular expression", typed))
        return at;
    if (regcomp(&pattern, typed->data, REG_EXTENDED | REG_NOSUB | REG_NEWLINE) != 0) {
        puts("That is no regular expression.");
        return at;
    }
    bool found = false;
    for (size_t step = 0; step < picking->count && !found; step++) {
        AUTO_SHOWN_HUNK struct shown_hunk shown = {0};
        at = (at + 1) % picking->count;
        describe(picking, &picking->groups[at], &shown);
        found = regexec(&pattern, shown.patch.data, 0, NULL, 0) == 0;
    }
    regfree(&pattern);
    if (!found)
        puts("No hunk matches that.");
    return at;
}

static void answer_rest(struct picking *picking, size_t from, char answer)
{
    for (size_t i = from; i < picking->count; i++)
        if (!picking->groups[i].answer)
            picking->groups[i].answer = answer;
}

/* Returns the group to ask about next, or `count` for the first that is undecided. */
static size_t ask(struct picking *picking, size_t at)
{
    struct group *group = &picking->groups[at];
    const size_t count = picking->count, later = find_undecided(picking, at, true),
                 earlier = find_undecided(picking, at, false);
    AUTO_SHOWN_HUNK struct shown_hunk shown = {0};
    AUTO_BUF struct buf rest = {0};
    AUTO_FREE char *question = xprintf("(%zu/%zu) Revert this hunk", at + 1, count);
    AUTO_FREE char *keys =
        xprintf("ynqad%s%s%s%s%s%se", later < count ? "j" : "", at + 1 < count ? "J" : "",
                earlier < count ? "k" : "", at ? "K" : "", count > 1 ? "g/" : "",
                group->last > group->first ? "s" : "");
    describe(picking, group, &shown);
    print_patch(&shown.patch);
    const char key = pick_ask(picking->picker, question, keys, &rest);
    switch (key) {
    case 'j':
        return later;
    case 'k':
        return earlier;
    case 'J':
        return at + 1;
    case 'K':
        return at - 1;
    case 'g':
        return go_to(picking, at, &rest);
    case '/':
        return search(picking, at, &rest);
    case 's':
        split(picking, at);
        return at;
    case 'e':
        if (edit_hunk(picking->picker->store, &shown, &group->edited) < 0) {
            report_failure();
            return at;
        }
        break;
    case 'q':
        answer_rest(picking, 0, 'n');
        return count;
    case 'a':
    case 'd':
        group->answer = 0;
        answer_rest(picking, at, key == 'a' ? 'y' : 'n');
        return count;
    default:
        break;
    }
    group->answer = key;
    return later;
}

static enum picked add_picked(const struct picking *picking, struct buf *out)
{
    size_t line = 0, taken = 0, left = 0;
    for (const struct group *it = picking->groups; it < picking->groups + picking->count; it++) {
        const struct hunk *first = &picking->hunks.item[it->first],
                          *last = &picking->hunks.item[it->last];
        left += it->answer != 'y';
        if (it->answer == 'n')
            continue;
        taken++;
        add_lines(out, "", &picking->now, line, first->new_start);
        if (it->answer == 'y')
            add_lines(out, "", &picking->old, first->old_start, last->old_start + last->old_count);
        else
            buf_add(out, it->edited.data, it->edited.size);
        line = new_end(last);
    }
    add_lines(out, "", &picking->now, line, picking->now.count);
    return !left ? PICKED_ALL : taken ? PICKED_SOME : PICKED_NONE;
}

enum picked pick_hunks(struct picker *picker, const struct buf *old, const struct buf *now,
                       char all, struct buf *out)
{
    CLEANUP(picking_free)
    struct picking it = {picker, .old = lines_split(old->data, old->size),
                         .now = lines_split(now->data, now->size)};
    it.hunks = lines_compare(&it.old, &it.now);
    it.groups = xcalloc(it.hunks.count, sizeof *it.groups);
    for (size_t i = 0; i < it.hunks.count; i++) {
        const struct hunk *hunk = &it.hunks.item[i];
        if (i && hunk->new_start - new_end(hunk - 1) <= (size_t)2 * CONTEXT_LINES)
            it.groups[it.count - 1].last = i;
        else
            it.groups[it.count++] = (struct group){i, i, .answer = all};
    }
    for (size_t at = it.count;; at = ask(&it, at))
        if (at == it.count && (at = find_undecided(&it, SIZE_MAX, true)) == it.count)
            return add_picked(&it, out);
}
