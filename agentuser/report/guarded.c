#include "report/guarded.h"

#include "base/path.h"
#include "guard/config.h"
#include "guard/match.h"
#include "history/keep_waiting.h"
#include "report/changes.h"
#include "terminal/output.h"

#include <fcntl.h>
#include <string.h>

enum { NAMES_SHOWN = 8 };

/* A record with no patterns is of a release whose warden listed nothing. */
void exposed_paths(const struct context *context, struct strings *out)
{
    bool has_patterns = false;
    for (size_t i = 0; i < context->guarded.count; i++)
        has_patterns |= *context->guarded.item[i] != '/';
    for (size_t i = 0; !has_patterns && i < context->guarded.count; i++)
        strings_add(out, context->guarded.item[i]);
    exposed_load(context->store, out);
}

/* As `git init` and `git worktree add` leave them. */
static bool is_plain_git_file(const struct guards *guards, const char *path)
{
    AUTO_SNAPSHOT struct snapshot file = {0};
    const enum guard role = guards_match(guards, path, 0, S_IFREG);
    if (role <= GUARD_FILE || snapshot_read(AT_FDCWD, path, &file) < 0)
        return false;
    if (role == GUARD_CONFIG)
        return config_change_is_harmless(path, &no_snapshot, &file);
    AUTO_FREE char *config = guard_pointed_config(path, &file);
    return config && guards_match(guards, config, 0, S_IFREG) == GUARD_CONFIG;
}

bool change_is_exposed(const struct context *context, const struct strings *exposed,
                       const struct change *change)
{
    const char *path = change->track->path;
    if (!change->kind || !path_is_among(exposed, path))
        return false;
    if (change->kind == CHANGE_DELETED)
        return path_is_among(&context->guarded, path) || !change->parent ||
               change->parent->kind != CHANGE_DELETED;
    AUTO_GUARDS struct guards guards = {0};
    for (size_t i = 0; i < context->guarded.count; i++)
        guards_add(&guards, context->guarded.item[i]);
    /* The user's own file, which was guarded where it came from. */
    if (change->kind == CHANGE_RENAMED && !change_is_also_modified(change) &&
        path_is_among(exposed, change->from->track->path))
        return false;
    return !is_plain_git_file(&guards, path);
}

bool change_is_gits_own(const struct context *context, const struct strings *exposed,
                        const struct change *change)
{
    const char *path = change->track->path;
    return strstr(path, "/.git/") && !path_is_among(&context->guarded, path) &&
           !change_is_exposed(context, exposed, change) &&
           (change->kind != CHANGE_RENAMED || strstr(change->from->track->path, "/.git/"));
}

enum change_kind waiting_kind(const struct waiting_file *file)
{
    return !file->mine.mode ? CHANGE_DELETED : file->base.mode ? CHANGE_MODIFIED : CHANGE_CREATED;
}

bool waiting_explains(const struct waiting *list, const struct change *change)
{
    const struct waiting_file *file = waiting_find(list, change->track->path);
    if (!file || change->kind != CHANGE_MODIFIED)
        return file && change->kind == waiting_kind(file);
    /* The warden has put the user's file back as it was, but under another inode. */
    const struct node *first = &change->want->node;
    return !file->mine.mode && first->mode == file->base.mode && first->mtime == file->base.mtime &&
           first->size == (int64_t)file->base.bytes.size;
}

void waiting_say(const struct context *context, const struct waiting *list)
{
    const size_t count = waiting_count_selected(list);
    size_t named = 0;
    for (size_t i = 0; i < list->count && named < NAMES_SHOWN; i++) {
        const struct waiting_file *file = &list->item[i];
        if (!file->selected)
            continue;
        AUTO_FREE char *path = short_path(file->path);
        named++;
        if (file->mine.mode)
            say("waiting: %s is %s, and would later run as you", path,
                file->base.mode ? "changed" : "new");
        else
            say("waiting: the guarded file %s is to be deleted", path);
    }
    AUTO_FREE char *label = context_label(context);
    if (count > named)
        say("waiting: %zu more (see agentuser files %s)", count - named, label);
    if (count)
        say("your own file%s unchanged: look with agentuser diff %s, and apply with agentuser keep "
            "%s [-- PATH]",
            count == 1 ? " is" : "s are", label, label);
}

void waiting_print(const struct waiting *list, const char *word, bool with_tags)
{
    for (const struct waiting_file *it = list->item; it < list->item + list->count; it++) {
        AUTO_FREE char *path = short_path(it->path);
        if (it->selected && word)
            print_line("%-8s  %s  (the change that waits for keep)", word, path);
        else if (it->selected)
            print_line("%-8s  %s%s  (waits for keep)", change_word(waiting_kind(it)),
                       with_tags ? "-       " : "", path);
    }
}

void waiting_file_json(const struct waiting_file *file)
{
    json_text("path", file->path);
    json_text("change", change_word(waiting_kind(file)));
}

void waiting_json(const struct waiting *list)
{
    json_open("waiting", '[');
    for (const struct waiting_file *it = list->item; it < list->item + list->count; it++) {
        if (!it->selected)
            continue;
        json_open(NULL, '{');
        waiting_file_json(it);
        json_close('}');
    }
    json_close(']');
}
