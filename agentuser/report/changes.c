#include "report/changes.h"

#include "base/path.h"
#include "terminal/output.h"

#include <string.h>
#include <unistd.h>

static const struct {
    const char *key, *text;
} problems[PROBLEM_KINDS] = {
    [PROBLEM_CHANGED] = {"changed_since", "it was changed since (--force overrides that)"},
    [PROBLEM_UNSAVED] = {"not_saved", "it is not revertible, as no version of it was saved"},
    [PROBLEM_NOT_EMPTY] = {"not_empty", "it holds something else"},
    [PROBLEM_NO_DIRECTORY] = {"no_directory", "its directory is gone (make that again)"},
    [PROBLEM_TIED] = {"tied", "it is part of a rename whose other end is left"},
    [PROBLEM_DAMAGED] = {"damaged", "the journal is damaged, so it may hold work of yours (look at "
                                    "it, then use --force)"},
    [PROBLEM_UNIT] = {"whole", "it is left with the rest of its repository or database"},
    [PROBLEM_IN_USE] = {"in_use", "another program has it open for writing (close that first)"},
    [PROBLEM_CORRUPT] = {"damaged_version", "its saved version is damaged"},
    [PROBLEM_EXEMPT] = {NULL, "it is exempt from undo"},
    [PROBLEM_FAILED] = {"failed", NULL},
};

const char *change_word(enum change_kind kind)
{
    return kind == CHANGE_CREATED   ? "created"
           : kind == CHANGE_DELETED ? "deleted"
           : kind == CHANGE_RENAMED ? "renamed"
                                    : "modified";
}

static unsigned shown_mode(const struct change *change)
{
    const struct version *version = change->left && change->left->node.mode ? change->left
                                    : change->want                          ? change->want
                                                                            : &no_file;
    return version->node.mode;
}

/* The old name of a rename; else the change itself. */
static const struct change *source(const struct change *change)
{
    return change->kind == CHANGE_RENAMED ? change->from : change;
}

char *change_names(const struct change *change)
{
    AUTO_FREE char *path = short_path(change->track->path);
    const char *slash = S_ISDIR(shown_mode(change)) && strcmp(path, "/") != 0 ? "/" : "";
    if (change->kind != CHANGE_RENAMED)
        return xprintf("%s%s", path, slash);
    AUTO_FREE char *old = short_path(change->from->track->path);
    return xprintf("%s%s -> %s%s", old, slash, path, slash);
}

bool change_is_directory(const struct change *change)
{
    const unsigned old = change->want->node.mode, new = change->left->node.mode;
    return (!old || S_ISDIR(old)) && (!new || S_ISDIR(new));
}

const struct change *change_at_fault(const struct change *change)
{
    bool own_fault = change->problem && change->problem != PROBLEM_TIED;
    return own_fault || !source(change)->problem ? change : source(change);
}

const char *problem_key(enum problem problem)
{
    return problems[problem].key;
}

const char *problem_text(const struct change *change)
{
    const char *text = change->detail ? change->detail : problems[change->problem].text;
    return text ? text : strerror(change->error);
}

bool change_is_outdated(const struct change *change)
{
    return change->changed_since || source(change)->changed_since;
}

bool change_is_unsaved(const struct change *change)
{
    return source(change)->unsaved;
}

bool change_has_user_version(const struct change *change)
{
    return change->user_version || source(change)->user_version;
}

static const char *type_word(unsigned mode)
{
    return S_ISREG(mode)    ? "file"
           : S_ISDIR(mode)  ? "directory"
           : S_ISLNK(mode)  ? "symlink"
           : S_ISFIFO(mode) ? "fifo"
           : S_ISSOCK(mode) ? "socket"
                            : "device";
}

void change_json(const struct change *change)
{
    json_text("path", change->track->path);
    json_text("change", change_word(change->kind));
    json_text("type", type_word(shown_mode(change)));
    if (change->kind == CHANGE_RENAMED) {
        json_text("from", change->from->track->path);
        json_bool("modified", change_is_also_modified(change));
    }
    json_bool("tagged", change->tagged);
    json_bool("changed_since", change_is_outdated(change));
    json_bool("revertible", !change_is_unsaved(change));
    json_bool("exempt", change_is_exempt(change));
    json_bool("user_version", change_has_user_version(change));
}

void problem_json(const struct change *change)
{
    json_text("conflict", problems[change->problem].key);
    if (change->problem == PROBLEM_FAILED || change->detail)
        json_text("error", problem_text(change));
}

static bool was_entered_unwatched(const struct context *context)
{
    AUTO_FREE char *path = path_join(context->store, UNWATCHED_NAME);
    return access(path, F_OK) == 0;
}

const char *changes_noun(const struct context *context)
{
    return was_entered_unwatched(context) ? "recorded changes" : "changes";
}

void history_json(const struct history *history)
{
    json_text("context", history->context->uuid);
    json_text("name", history->context->name);
    json_number("damaged_lines", (int64_t)history->damaged_count);
    json_bool("entered_unwatched", was_entered_unwatched(history->context));
}

void say_missing(const struct history *history)
{
    size_t count = history->damaged_count;
    AUTO_BUF struct buf lines = {0};
    for (size_t i = 0; i < count && i < DAMAGE_NAMED; i++)
        buf_printf(&lines, "%s%zu", i ? ", " : "", history->damaged_lines[i]);
    if (count > DAMAGE_NAMED)
        buf_printf(&lines, " and %zu more", count - DAMAGE_NAMED);
    if (count)
        say("%s/" JOURNAL_NAME " is damaged at line%s %s: changes noted there may be missing",
            history->context->store, plural(count), lines.data);
    if (was_entered_unwatched(history->context))
        say("warning: a session entered by sudo, runuser or root's su, which can run unwatched, so "
            "edits and deletions may be missing here, and cannot be reverted (agentuser run "
            "--context and your own su record them)");
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}
