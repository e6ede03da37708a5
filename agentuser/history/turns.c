#include "history/turns.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "history/scan.h"

#include <fnmatch.h>
#include <string.h>

/* What a path held when the stretch began, and what it holds now. */
struct trace {
    uint64_t before, now;
    int64_t stretch;
    bool unsettled;
};

struct reader {
    struct turns *list;
    struct map traces;
    struct turn open; /* the stretch that is being read */
    size_t changed;   /* how many paths differ from its beginning */
};

static uint64_t state_of(const struct node *node)
{
    const bool dated = !S_ISDIR(node->mode);
    const int64_t parts[] = {node->mode,
                             node->gid,
                             node->inode,
                             node->birth,
                             dated ? node->size : 0,
                             dated ? node->mtime : 0};
    const uint64_t state = hash_bytes(0, parts, sizeof parts);
    return !node->mode        ? 0
           : node->extra_size ? hash_bytes(state, node->extra, node->extra_size)
                              : state;
}

static bool differs(const struct trace *trace)
{
    return trace->unsettled || trace->before != trace->now;
}

/* Agents write to .git unasked, if only by a git status at each prompt. A commit or a new branch
 * shows in the directories below it. */
static bool is_gits_chatter(const char *path)
{
    const char *git = strstr(path, "/.git/"), *name = path_name(path);
    return git && (strcmp(name, "index") == 0 ||
                   (name == git + strlen("/.git/") &&
                    fnmatch("@(HEAD|config|packed-refs)", name, FNM_EXTMATCH) != 0));
}

static void take_change(struct reader *reader, const struct entry *entry)
{
    struct trace *trace = map_put(&reader->traces, hash_text(entry->path));
    const uint64_t state = entry->flags & ENTRY_AGAIN ? trace->now : state_of(&entry->node);
    if (trace->stretch != reader->open.since)
        *trace = (struct trace){trace->now, trace->now, reader->open.since, false};
    reader->changed -= differs(trace);
    if (entry->kind == ENTRY_BEFORE && !differs(trace))
        trace->before = state;
    trace->now = state;
    trace->unsettled = entry->kind == ENTRY_BEFORE;
    reader->changed += differs(trace);
}

static void close_stretch(struct reader *reader, int64_t until, int64_t ended)
{
    const struct turn *open = &reader->open;
    if (TAKE(reader->changed, 0))
        *PUSH(reader->list->item, reader->list->count) = (struct turn){xstrdup(open->prompt),
                                                                       xstrdup(open->checkpoint),
                                                                       open->time,
                                                                       open->since,
                                                                       until,
                                                                       ended};
}

static void replace(char **text, const char *with)
{
    free(*text);
    *text = xstrdup(with);
}

/* A prompt lasts until the next one, or the end of the run. */
static void take_mark(struct reader *reader, const struct entry *mark, int64_t offset)
{
    struct turn *open = &reader->open;
    close_stretch(reader, offset, mark->time);
    if (mark->flags == MARK_PROMPT || mark->flags == MARK_START)
        replace(&open->prompt, mark->path);
    replace(&open->checkpoint, mark->flags == MARK_CHECKPOINT ? mark->path : "");
    open->time = mark->time;
    open->since = offset;
}

static void take_entry(const struct entry *entry, int64_t offset, void *data)
{
    if (entry->kind == ENTRY_MARK)
        take_mark(data, entry, offset);
    else if (entry->kind != ENTRY_SAVED && entry->kind != ENTRY_KEEP &&
             !(entry->flags & (ENTRY_UNDO | ENTRY_PARENT | ENTRY_NAMELESS)) &&
             !is_gits_chatter(entry->path))
        take_change(data, entry);
}

int turns_load(const struct context *context, struct turns *ret)
{
    *ret = (struct turns){0};
    struct reader reader = {ret, MAP_OF(struct trace),
                            .open = {xstrdup(""), xstrdup(""), .time = context->started}};
    const int result = scan_journal(context->store, &(struct scan){take_entry, .data = &reader});
    close_stretch(&reader, 0, INT64_MAX);
    map_clear(&reader.traces);
    free(reader.open.prompt);
    free(reader.open.checkpoint);
    return result;
}

void turns_free(struct turns *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->item[i].prompt);
        free(list->item[i].checkpoint);
    }
    free(list->item);
    *list = (struct turns){0};
}

size_t turns_at(const struct turns *list, int64_t offset)
{
    size_t number = list->count;
    while (number > 0 && list->item[number - 1].since > offset)
        number--;
    const int64_t until = number ? list->item[number - 1].until : 0;
    return until && offset >= until ? 0 : number;
}

/* 0 if the text does not begin with a number. */
static size_t take_number(const char **text)
{
    const size_t digits = strspn(*text, "0123456789");
    const size_t number = digits ? strtoul(*text, NULL, 10) : 0;
    *text += digits;
    return number;
}

int turn_range_parse(const char *text, struct turn_range *ret)
{
    const char *rest = text;
    ret->first = ret->last = take_number(&rest);
    if (strncmp(rest, "..", 2) == 0) {
        rest += 2;
        ret->last = take_number(&rest);
    }
    if (*rest || !ret->first || ret->last < ret->first)
        return fail(EINVAL, "\"%s\" names no turns (give a number from 1, or a range such as 2..4)",
                    text);
    return 0;
}

int turns_find(const struct context *context, const char *text, struct scope *scope)
{
    AUTO_TURNS struct turns list = {0};
    struct turn_range range;
    TRY(turn_range_parse(text, &range));
    TRY(turns_load(context, &list));
    if (range.last > list.count)
        return fail(ENOENT, "there is no turn %zu, as the context has %zu (see agentuser turns)",
                    range.last, list.count);
    scope->since = list.item[range.first - 1].since;
    scope->until = list.item[range.last - 1].until;
    return 0;
}
