/* agentuser-tag: reads the command line, and sets and clears tags. */
#include "base/error.h"
#include "base/text.h"
#include "store/lookup.h"
#include "terminal/output.h"
#include "xattr-tools/tag.h"
#include "xattr-tools/tool.h"

#include <fcntl.h>
#include <getopt.h>
#include <string.h>
#include <sys/stat.h>

static const char usage[] =
    "usage: agentuser-tag get [--json] PATH...\n"
    "       agentuser-tag find [--context CONTEXT] [--newer-than DURATION]\n"
    "                          [--older-than DURATION] [-0 | --json] [PATH...]\n"
    "       agentuser-tag set CONTEXT PATH...\n"
    "       agentuser-tag clear [--mark] PATH...\n\n"
    "Shows, finds, sets and removes the tags on files that agents created.\n"
    "See agentuser-tag(1).\n";

/* With no context, clears it. */
static int retag(const char *path, const char *context)
{
    AUTO_CLOSE int fd = tool_open(path, O_NOFOLLOW);
    TRY(fd);
    struct stat status;
    if (fstat(fd, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return context ? fail(EPERM, "cannot tag %s: only files and directories hold tags", path)
                       : 0;
    int result = context ? tag_set(fd, context) : tag_clear(fd);
    return result < 0 ? fail(result, "cannot change the tag of %s: %m", path) : 0;
}

static int retag_all(char **paths, const char *context)
{
    int status = EXIT_SUCCESS;
    for (; *paths; paths++)
        if (retag(*paths, context) < 0)
            status = report_failure();
    return status;
}

static int tool_set(const struct order *order)
{
    const char *word = order->paths[0];
    AUTO_CONTEXT struct context context = {0};
    if (!is_uuid(word) && context_find(word, &context) < 0)
        return report_failure();
    return retag_all(order->paths + 1, is_uuid(word) ? word : context.uuid);
}

static int tool_clear(const struct order *order)
{
    return order->mark ? tool_unmark(order) : retag_all(order->paths, NULL);
}

static const struct verb {
    const char *name;
    int (*run)(const struct order *order);
    const char *options; /* the codes of those that it takes */
    int operands;        /* at least */
} verbs[] = {
    {"get", tool_get, "j", 1},
    {"find", tool_find, "j0cno", 0},
    {"set", tool_set, "", 2},
    {"clear", tool_clear, "m", 1},
};

static int parse(const struct verb *verb, int argc, char **argv, struct order *ret)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"mark", no_argument, NULL, 'm'},
        {"null", no_argument, NULL, '0'},
        {"context", required_argument, NULL, 'c'},
        {"newer-than", required_argument, NULL, 'n'},
        {"older-than", required_argument, NULL, 'o'},
        {0},
    };
    for (int code; (code = getopt_long(argc, argv, ":0", options, NULL)) != -1;) {
        if (code == ':')
            return fail(EINVAL, "%s needs a value", argv[optind - 1]);
        if (!strchr(verb->options, code))
            return fail(EINVAL, "%s does not take \"%s\"", verb->name, argv[optind - 1]);
        ret->json |= code == 'j';
        ret->mark |= code == 'm';
        ret->null |= code == '0';
        if (code == 'c')
            ret->context = optarg;
        if (code == 'n' || code == 'o')
            TRY(parse_duration(optarg, code == 'n' ? &ret->newer_than : &ret->older_than));
    }
    ret->paths = argv + optind;
    if (ret->json && ret->null)
        return fail(EINVAL, "-0 and --json exclude each other");
    return argc - optind < verb->operands ? fail(EINVAL, "%s needs a path", verb->name) : 0;
}

static int dispatch(int argc, char **argv)
{
    for (char **word = argv; *word && strcmp(*word, "--") != 0; word++) {
        const bool version = strcmp(*word, "--version") == 0;
        if (version || strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0) {
            fputs(version ? "agentuser-tag " VERSION "\n" : usage, stdout);
            return EXIT_SUCCESS;
        }
    }
    for (size_t i = 0; *argv && i < COUNT(verbs); i++) {
        struct order order = {0};
        if (strcmp(argv[0], verbs[i].name) != 0)
            continue;
        if (parse(&verbs[i], argc, argv, &order) == 0)
            return verbs[i].run(&order);
        say("%s (try agentuser-tag --help)", failure());
        return EXIT_USAGE;
    }
    fputs(usage, stderr);
    if (json_is_asked(argv, NULL))
        json_error("that is no command (try agentuser-tag --help)", EXIT_USAGE);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    const bool json = json_is_asked(argv, NULL);
    int status = argc > 0 ? dispatch(argc - 1, argv + 1) : EXIT_USAGE;
    errno = EIO;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say_failure("cannot write the output: %s", strerror(errno));
        status = EXIT_FAILURE;
    }
    if (json && status != EXIT_SUCCESS)
        json_failure(status);
    return status;
}
