#include "trial.h"

#include "base/file.h"
#include "base/text.h"
#include "base/walk.h"
#include "dice.h"
#include "differences.h"
#include "draw.h"
#include "plant.h"
#include "player.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_MS = 20000 };

static bool is_acl(const struct settings *settings)
{
    return strcmp(settings->method, "acl") == 0;
}

/* Keeps the first fault. Takes `text`, which is NULL for none. */
static void blame(struct trial *trial, enum fault fault, char *text)
{
    if (text && !trial->fault) {
        trial->fault = fault;
        snprintf(trial->text, sizeof trial->text, "%s", text);
    }
    free(text);
}

/* As fork. The child is the user, in `directory`. */
static pid_t fork_user(const struct passwd *user, const char *directory)
{
    fflush(NULL);
    const pid_t child = fork();
    if (child < 0)
        err(2, "fork");
    if (child > 0)
        return child;
    if (initgroups(user->pw_name, user->pw_gid) < 0 || setgid(user->pw_gid) < 0 ||
        setuid(user->pw_uid) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0 || chdir(directory) < 0)
        err(2, "cannot become %s in %s", user->pw_name, directory);
    clearenv();
    setenv("HOME", user->pw_dir, 1);
    setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
    return 0;
}

static bool succeeds(pid_t child)
{
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static void plant_as_user(const struct settings *settings, uint64_t seed, const char *tree)
{
    const pid_t child = fork_user(settings->user, settings->directory);
    if (child == 0) {
        if (mkdir(tree, 0755) < 0 || chdir(tree) < 0)
            err(2, "%s", tree);
        plant(seed, tree);
        _exit(0);
    }
    if (!succeeds(child))
        errx(2, "cannot plant %s", tree);
}

/* A time after that of each file so far, and before that of each file to come. */
static int64_t mark_time(void)
{
    const int64_t mark = time_now();
    for (struct timespec coarse = {0}; coarse.tv_sec * NANOSECONDS + coarse.tv_nsec <= mark;) {
        usleep(1000);
        clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    }
    return mark;
}

static bool ask_inside(const struct call *call, struct outcome *ret)
{
    return write_all(STDOUT_FILENO, call, sizeof *call) == 0 &&
           poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, PATIENCE_MS) > 0 &&
           read(STDIN_FILENO, ret, sizeof *ret) == sizeof *ret;
}

/* Inside comes first: what it refuses on purpose is then not done outside either. */
static void play_call(const struct settings *settings, struct trial *trial, const struct call *call)
{
    const unsigned facts = facts_of(call, &trial->scene);
    if (facts & UNSAFE)
        return;
    AUTO_FREE char *text = call_describe(call);
    struct outcome inside = {0};
    const struct difference *known = difference_for(is_acl(settings), facts, 0);
    if (!known && !ask_inside(call, &inside)) {
        blame(trial, FAULT_IN_CALL, xprintf("%s does not return inside", text));
        return;
    }
    if (inside.result < 0)
        known = difference_for(is_acl(settings), facts, (int)-inside.result);
    AUTO_FREE char *got = outcome_describe(&inside);
    if (settings->verbose)
        fprintf(stderr, "  %s = %s\n", text, known ? known->words : got);
    if (known) {
        trial->excused[known - differences]++;
        return;
    }
    const struct outcome outside = player_make(call, trial->scene.tree);
    AUTO_FREE char *expected = outcome_describe(&outside);
    trial->compared++;
    trial->succeeded += outside.result >= 0;
    /* Before Linux 7 a bad name is found ahead of a full table of descriptors. */
    const bool is_wrong_twice = call->table_full && inside.result == -EMFILE;
    if ((settings->any_error || is_wrong_twice) && inside.result < 0 && outside.result < 0) {
        if (strcmp(got, expected) != 0)
            fprintf(stderr, "passed over: %s gives %s, not %s\n", text, got, expected);
        return;
    }
    if (strcmp(got, expected) != 0)
        blame(trial, FAULT_IN_CALL, xprintf("%s gives %s, not %s", text, got, expected));
}

static void play_outside(const struct settings *settings, struct trial *trial)
{
    const size_t count = trial->replay ? trial->count : settings->calls;
    player_start();
    dice_seed(~trial->seed);
    for (trial->count = 0; trial->count < count && !trial->fault; trial->count++) {
        if (!trial->replay)
            trial->calls[trial->count] = draw_call(trial->scene.tree);
        play_call(settings, trial, &trial->calls[trial->count]);
    }
}

static pid_t fork_player(const struct settings *settings, const char *tree, int in, int out)
{
    const pid_t child = fork_user(settings->user, tree);
    if (child == 0 && (dup2(in, STDIN_FILENO) < 0 || dup2(out, STDOUT_FILENO) < 0))
        err(2, "dup2");
    return child;
}

static void play(const struct settings *settings, struct trial *trial, const char *inside)
{
    int calls[2], outcomes[2];
    if (pipe2(calls, O_CLOEXEC) < 0 || pipe2(outcomes, O_CLOEXEC) < 0)
        err(2, "pipe");
    const pid_t agent = fork_player(settings, inside, calls[0], outcomes[1]);
    if (agent == 0) {
        execlp("agentuser", "agentuser", "run", "--quiet", "--method", settings->method,
               settings->option ?: "--quiet", "--", "compare-calls", "--play", inside, NULL);
        err(2, "agentuser");
    }
    const pid_t user = fork_player(settings, trial->scene.tree, outcomes[0], calls[1]);
    if (user == 0) {
        play_outside(settings, trial);
        _exit(0);
    }
    for (size_t i = 0; i < 2; i++) {
        close(calls[i]);
        close(outcomes[i]);
    }
    if (!succeeds(user))
        errx(2, "the player outside failed");
    if (!succeeds(agent))
        blame(trial, FAULT_IN_RUN, xstrdup("agentuser run failed"));
}

static void revert(const struct settings *settings, struct trial *trial, const char *tree)
{
    AUTO_FCLOSE FILE *said = tmpfile();
    if (!said)
        err(2, "tmpfile");
    const pid_t child = fork_user(settings->user, tree);
    if (child == 0) {
        dup2(fileno(said), STDOUT_FILENO);
        dup2(fileno(said), STDERR_FILENO);
        execlp("agentuser", "agentuser", "revert", "--yes", "--keep-times", NULL);
        err(2, "agentuser");
    }
    if (succeeds(child))
        return;
    AUTO_BUF struct buf text = {0};
    read_file(AT_FDCWD, FD_NAME(fileno(said)), SIZE_MAX, &text);
    if (settings->verbose && text.size)
        fputs(text.data, stderr);
    blame(trial, FAULT_IN_REVERT, xstrdup("agentuser revert failed"));
}

static void compare_after_run(const struct settings *settings, struct trial *trial,
                              const char *tree)
{
    const struct scene *scene = &trial->scene;
    AUTO_LISTING struct listing outside = listing_take(scene->tree, scene->planted);
    AUTO_LISTING struct listing inside = listing_take(tree, scene->planted);
    for (struct listed *it = outside.item; it < outside.item + outside.count; it++)
        it->ignored = differing_fields(is_acl(settings), facts_noted(scene, it->inode));
    blame(trial, FAULT_IN_TREE, listing_compare(&outside, &inside));
}

static void compare_after_revert(struct trial *trial, const char *planted, const char *tree)
{
    AUTO_LISTING struct listing before = listing_take(planted, trial->scene.planted);
    AUTO_LISTING struct listing after = listing_take(tree, trial->scene.planted);
    for (struct listed *it = before.item; it < before.item + before.count; it++)
        it->ignored = 1 << FIELD_ATIME | 1 << FIELD_LINK_ATIME | 1 << FIELD_CTIME;
    blame(trial, FAULT_IN_REVERT, listing_compare(&before, &after));
}

void trial_run(const struct settings *settings, struct trial *trial)
{
    /* Of one length, so that a path is too long in both or in neither. */
    AUTO_FREE char *inside = xprintf("%s/agents", settings->directory);
    AUTO_FREE char *outside = xprintf("%s/native", settings->directory);
    AUTO_FREE char *planted = xprintf("%s/before", settings->directory);
    const char *const trees[] = {inside, outside, planted};
    for (size_t i = 0; i < COUNT(trees); i++)
        plant_as_user(settings, trial->seed, trees[i]);
    trial->scene = (struct scene){outside, .planted = mark_time()};
    trial->fault = NO_FAULT;

    play(settings, trial, inside);
    if (!trial->fault)
        compare_after_run(settings, trial, inside);
    if (!trial->fault)
        revert(settings, trial, inside);
    if (!trial->fault)
        compare_after_revert(trial, planted, inside);

    for (size_t i = 0; i < COUNT(trees); i++)
        if (remove_tree(AT_FDCWD, trees[i]) < 0)
            errx(2, "cannot remove %s", trees[i]);
}
