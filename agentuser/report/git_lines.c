#include "report/git_lines.h"

#include "base/path.h"
#include "report/changes.h"
#include "report/unsigned.h"
#include "repository/find.h"
#include "repository/story.h"
#include "terminal/output.h"

#include <string.h>
#include <unistd.h>

enum { MOST_REPOSITORIES = 8 };

#define EACH_LINE(it, line, all)                                                                   \
    for (const struct repository *(it) = (all)->item; (it) < (all)->item + (all)->count; (it)++)   \
        for (const struct git_line *(line) = (it)->lines; (line) < (it)->lines + (it)->line_count; \
             (line)++)

static const char *place_of(const struct repository *repository)
{
    return repository->checkouts[0].top ? repository->checkouts[0].top : COMMON_DIR(repository);
}

/* The repository that the user is in goes without saying, if it is the only one. */
static char *prefix_of(const struct repositories *all, const struct repository *repository)
{
    AUTO_FREE char *here = getcwd(NULL, 0), *path = short_path(place_of(repository));
    const bool is_here = here && path_below(place_of(repository), here) && repository == all->item;
    return is_here ? xstrdup("") : xprintf("%s: ", path);
}

size_t git_lines_count(const struct repositories *all, bool conflicts)
{
    size_t count = 0;
    EACH_LINE (it, line, all)
        count += (line->problem != PROBLEM_NONE) == conflicts;
    return count;
}

/* Those that the branch loses, or else those that it gets. */
static void print_commits(struct repository *repository, const struct git_line *line, size_t limit)
{
    CLEANUP(strings_free) struct strings commits = {0};
    story_list_commits(repository, line->from, line->to, limit, &commits);
    if (!commits.count)
        story_list_commits(repository, line->to, line->from, limit, &commits);
    for (size_t i = 0; i < commits.count; i++)
        print_line("%-8s  %s", "git", commits.item[i]);
}

size_t git_lines_preview(const struct repositories *all, size_t limit, size_t commits)
{
    size_t count = 0, unlisted = 0;
    EACH_LINE (it, line, all) {
        const bool is_rescue = line->ref && !strncmp(line->ref, RESCUE_REFS, strlen(RESCUE_REFS));
        AUTO_FREE char *prefix = prefix_of(all, it);
        if (line->problem || !(is_rescue || count++ < limit)) {
            unlisted += !line->problem;
            continue;
        }
        print_line("%-8s  %s%s", "git", prefix, line->text);
        if (commits && line->ref && path_below("refs/heads", line->ref))
            print_commits(&all->item[it - all->item], line, commits);
    }
    return unlisted;
}

void git_lines_say_conflicts(const struct repositories *all, const char *verb)
{
    EACH_LINE (it, line, all) {
        AUTO_FREE char *prefix = prefix_of(all, it);
        if (line->problem)
            say("conflict: %s%s %s", prefix, verb, line->text);
    }
    for (const struct repository *it = all->item; it < all->item + all->count; it++)
        for (size_t i = 0; !it->selected && i < it->checkout_count; i++) {
            AUTO_FREE char *top =
                it->checkouts[i].is_left ? short_path(it->checkouts[i].top) : NULL;
            if (top)
                say("%s all of %s, which the agent made with git (--work-tree)", verb, top);
        }
}

void git_lines_json(const struct repositories *all)
{
    json_open("git", '[');
    EACH_LINE (it, line, all) {
        json_open(NULL, '{');
        json_text("repository", place_of(it));
        json_text("ref", line->ref);
        json_text("from", line->from);
        json_text("to", line->to);
        json_text("text", line->text);
        json_text("conflict", problem_key(line->problem));
        json_close('}');
    }
    json_close(']');
}

/* Not one in an ignored directory, nor one that the user did not ask about. */
static bool is_told(const struct outline *outline, const struct repository *repository)
{
    for (size_t i = 0; i < repository->part_count; i++) {
        const struct change *change = repository->parts[i].change;
        if (change->selected && outline_sort(outline, change) == SORT_GIT)
            return story_is_due(repository);
    }
    return false;
}

bool git_lines_tell(const struct outline *outline, size_t commits, struct strings *out)
{
    AUTO_REPOSITORIES struct repositories all = {0};
    size_t count = 0;
    bool has_unsigned = false;
    repositories_find(outline->review, &all.item, &all.count);
    for (struct repository *it = all.item; it < all.item + all.count; it++) {
        if (!is_told(outline, it) || count++ >= MOST_REPOSITORIES)
            continue;
        CLEANUP(strings_free) struct strings story = {0};
        AUTO_FREE char *prefix = prefix_of(&all, it);
        story_tell(it, commits, &story);
        has_unsigned = has_unsigned || unsigned_were_made(it);
        for (size_t i = 0; i < story.count; i++) {
            AUTO_FREE char *line = xconcat(*story.item[i] == ' ' ? "" : prefix, story.item[i]);
            strings_add(out, line);
        }
    }
    if (count > MOST_REPOSITORIES) {
        AUTO_FREE char *line = xprintf("and more repositories: %zu", count - MOST_REPOSITORIES);
        strings_add(out, line);
    }
    return has_unsigned;
}
