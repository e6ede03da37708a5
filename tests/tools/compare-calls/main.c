/* compare-calls [-esv] [-m METHOD] [-n CALLS] [-o OPTION] USER FIRST COUNT
 * compare-calls --differences
 *
 * For each of COUNT seeds, plants a tree of USER's twice and makes the same random system calls in
 * both: as the user, and in `agentuser run`. The outcomes and the trees must be equal, but for the
 * table in differences.c, and `agentuser revert` must give back the planted tree. Root runs it, in
 * a directory of the user's.
 *
 *   -e  goes on past a call that fails in both, with different errors
 *   -m  the run's --method (auto)
 *   -n  how many calls (300)
 *   -o  one more option for the run
 *   -s  shrinks each failure to the calls that it needs, and shows those
 *   -v  shows each call */
#include "base/text.h"
#include "differences.h"
#include "player.h"
#include "trial.h"

#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static _Noreturn void usage(void)
{
    errx(2, "usage: compare-calls [-esv] [-m METHOD] [-n CALLS] [-o OPTION] USER FIRST COUNT");
}

static uint64_t number_of(const char *text, int64_t most)
{
    int64_t number;
    if (parse_count(text, &number) < 0 || number > most)
        usage();
    return (uint64_t)number;
}

static struct trial *trial_new(void)
{
    struct trial *trial =
        mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (trial == MAP_FAILED)
        err(2, "mmap");
    return trial;
}

static void report(const struct trial *trial)
{
    static const char *const stages[] = {[FAULT_IN_RUN] = "at the end",
                                         [FAULT_IN_TREE] = "after the run",
                                         [FAULT_IN_REVERT] = "after the revert"};
    if (trial->fault == FAULT_IN_CALL)
        printf("seed %" PRIu64 ", call %zu: %s\n", trial->seed, trial->count, trial->text);
    else
        printf("seed %" PRIu64 ", %s: %s\n", trial->seed, stages[trial->fault], trial->text);
}

/* Leaves those calls out for good if the trial fails alike without them. */
static bool do_without(const struct settings *settings, struct trial *failed, struct trial *spare,
                       size_t first, size_t count)
{
    spare->count = 0;
    for (size_t i = 0; i < failed->count; i++)
        if (i < first || i >= first + count)
            spare->calls[spare->count++] = failed->calls[i];
    trial_run(settings, spare);
    if (spare->fault != failed->fault || strcmp(spare->text, failed->text) != 0)
        return false;
    failed->count = spare->count;
    memcpy(failed->calls, spare->calls, spare->count * sizeof *spare->calls);
    return true;
}

static void shrink(struct settings settings, struct trial *failed)
{
    struct trial *spare = trial_new();
    spare->seed = failed->seed;
    spare->replay = true;
    settings.verbose = false;
    for (size_t size = failed->count; size > 1;) {
        size = ((size < failed->count ? size : failed->count) + 1) / 2;
        for (size_t first = 0; first < failed->count;)
            if (!do_without(&settings, failed, spare, first, size))
                first += size;
    }
    settings.verbose = true;
    do_without(&settings, failed, spare, 0, 0);
    if (spare->fault)
        report(spare);
    munmap(spare, sizeof *spare);
}

static void summarize(const struct trial *trial, uint64_t count, uint64_t failures)
{
    printf("%" PRIu64 " of %" PRIu64 " seeds hold; %zu calls compared, of which %zu succeeded\n",
           count - failures, count, trial->compared, trial->succeeded);
    for (size_t i = 0; i < difference_count; i++)
        if (trial->excused[i])
            printf("%zu calls left out: %s\n", trial->excused[i], differences[i].words);
}

static int run_seeds(struct settings settings, uint64_t first, uint64_t count, bool shrinks)
{
    AUTO_FREE char *here = get_current_dir_name();
    AUTO_FREE char *directory = xprintf("%s/calls.XXXXXX", here ?: "");
    if (!here || !mkdtemp(directory) ||
        chown(directory, settings.user->pw_uid, settings.user->pw_gid) < 0)
        err(2, "cannot make a directory here");
    settings.directory = directory;
    struct trial *trial = trial_new();
    uint64_t failures = 0;
    for (trial->seed = first; trial->seed < first + count; trial->seed++) {
        trial_run(&settings, trial);
        if (!trial->fault)
            continue;
        failures++;
        report(trial);
        if (shrinks)
            shrink(settings, trial);
    }
    rmdir(directory);
    summarize(trial, count, failures);
    return failures > 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "--play") == 0) {
        player_serve(argv[2]);
        return 0;
    }
    if (argc == 2 && strcmp(argv[1], "--differences") == 0) {
        for (size_t i = 0; i < difference_count; i++)
            puts(differences[i].words);
        return 0;
    }
    struct settings settings = {.method = "auto", .calls = 300};
    bool shrinks = false;
    for (int option; (option = getopt(argc, argv, "em:n:o:sv")) != -1;) {
        if (option == 'e')
            settings.any_error = true;
        else if (option == 'm')
            settings.method = optarg;
        else if (option == 'n')
            settings.calls = number_of(optarg, MOST_CALLS);
        else if (option == 'o')
            settings.option = optarg;
        else if (option == 's')
            shrinks = true;
        else if (option == 'v')
            settings.verbose = true;
        else
            usage();
    }
    if (argc - optind != 3)
        usage();
    settings.user = getpwnam(argv[optind]);
    if (!settings.user || settings.user->pw_uid == 0)
        errx(2, "%s is no ordinary user", argv[optind]);
    setvbuf(stdout, NULL, _IOLBF, 0);
    return run_seeds(settings, number_of(argv[optind + 1], INT32_MAX),
                     number_of(argv[optind + 2], INT32_MAX), shrinks);
}
