#include "report/merging.h"

#include "base/text.h"
#include "history/lines.h"
#include "report/changes.h"
#include "terminal/output.h"

#include <string.h>

enum { MOST_OVERLAPS = 5, MOST_LINES = 10 };

static const struct {
    const char *key, *text;
} verdicts[VERDICTS] = {
    [VERDICT_CLEAN] = {"possible", "--merge would take out only the agent's lines"},
    [VERDICT_OVERLAP] = {"overlap", "the same lines were changed by someone else"},
    [VERDICT_BINARY] = {"binary", "it cannot be merged, as it is binary or changed its encoding"},
    [VERDICT_LARGE] = {"too_large", "it cannot be merged, as it is over 16 MiB"},
    [VERDICT_UNSAVED] = {"no_version", "it cannot be merged, as no copy was kept of a version "
                                       "that the agent found or left"},
};

static const struct change *source_of(const struct change *change)
{
    return change->kind == CHANGE_RENAMED ? change->from : change;
}

const char *merging_word(const struct change *change)
{
    return change->kind == CHANGE_MODIFIED && change->want->bytes ? "merge" : NULL;
}

const char *merging_note(const struct change *change)
{
    if (change->given_up)
        return NULL;
    if (change->accepted && change->moved_from)
        return "  (found under this new name)";
    if (change_is_merged(change))
        return source_of(change)->want->bytes && change->kind != CHANGE_MODIFIED
                   ? "  (with the others' lines)"
                   : "";
    const bool could = change->merge && change->merge->replay.verdict == VERDICT_CLEAN &&
                       !change_is_outdated(change) && change_has_user_version(change);
    return could ? "  (to your version from between two changes; --merge or --force goes further)"
                 : NULL;
}

void print_marked(FILE *to, const char *mark, const char *text, size_t size)
{
    AUTO_LINES struct lines lines = lines_split(text, size);
    for (size_t i = 0; i < lines.count; i++) {
        const struct text_line line = lines.item[i];
        size_t length = line.size - (line.bytes[line.size - 1] == '\n');
        length -= length && length < line.size && line.bytes[length - 1] == '\r';
        AUTO_FREE char *copy = xmemdup(line.bytes, length);
        fputs(mark, to);
        for (char *rest = copy; rest;) {
            const size_t plain = strcspn(rest, "\t\\");
            const char kept = TAKE(rest[plain], '\0');
            AUTO_FREE char *shown = text_escape(rest);
            fprintf(to, "%s%.1s", shown, (char[]){kept, '\0'});
            rest = kept ? rest + plain + 1 : NULL;
        }
        fputc('\n', to);
    }
}

static void print_side(const char *mark, const struct buf *text)
{
    AUTO_LINES struct lines lines = lines_split(text->data, text->size);
    for (size_t i = 0; i < lines.count && i < MOST_LINES; i++)
        print_marked(stderr, mark, lines.item[i].bytes, lines.item[i].size);
    if (lines.count > MOST_LINES)
        fprintf(stderr, "%s(and %zu more)\n", mark, lines.count - MOST_LINES);
}

static void print_overlaps(const struct overlaps *overlaps)
{
    for (size_t i = 0; i < overlaps->count && i < MOST_OVERLAPS; i++) {
        fprintf(stderr, "  at line %zu:\n", overlaps->item[i].line);
        print_side("    before | ", &overlaps->item[i].ours);
        print_side("    agent  | ", &overlaps->item[i].base);
        print_side("    since  | ", &overlaps->item[i].theirs);
    }
    if (overlaps->count > MOST_OVERLAPS)
        fprintf(stderr, "  and %zu more (--json has all)\n", overlaps->count - MOST_OVERLAPS);
}

void merging_say_conflict(const struct change *change, const char *verb, bool asked)
{
    const struct change *fault = change_at_fault(change);
    const struct merge *merge = fault->problem == PROBLEM_CHANGED ? change->merge : NULL;
    const enum verdict verdict = merge ? merge->replay.verdict : VERDICT_NONE;
    const bool is_told = verdict == VERDICT_CLEAN ? !asked && !merge->at->accepted : asked;
    const char *more = is_told ? verdicts[verdict].text : NULL;
    AUTO_FREE char *names = change_names(change);
    say("conflict: %s %s: %s%s%s", verb, names, problem_text(fault), more ? "; " : "",
        more ? more : "");
    if (merge && asked)
        print_overlaps(&merge->replay.overlaps);
    if (merge && asked && merge_has_rest(merge) && !merge->at->accepted)
        fputs("  (revert -p offers the agent's other lines)\n", stderr);
}

void merging_say_staying(const struct change *change)
{
    if (!change->accepted || !change->merge || !merge_has_rest(change->merge))
        return;
    fflush(stdout);
    say("these lines stay, as someone else has changed them too:");
    print_overlaps(&change->merge->replay.overlaps);
}

static void json_side(const char *key, const struct buf *text)
{
    json_text(key, text->size ? text->data : "");
}

void merging_json(const struct change *change)
{
    const struct replay *replay = change->merge ? &change->merge->replay : NULL;
    json_text("merge", change->kind && change_is_merged(change) ? "merged"
                       : replay                                 ? verdicts[replay->verdict].key
                                                                : NULL);
    if (!replay || replay->verdict != VERDICT_OVERLAP)
        return;
    json_open("overlaps", '[');
    for (size_t i = 0; i < replay->overlaps.count; i++) {
        const struct overlap *overlap = &replay->overlaps.item[i];
        json_open(NULL, '{');
        json_number("line", (int64_t)overlap->line);
        json_side("before", &overlap->ours);
        json_side("agent", &overlap->base);
        json_side("since", &overlap->theirs);
        json_close('}');
    }
    json_close(']');
}
