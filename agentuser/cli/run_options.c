#include "cli/run_options.h"

#include "base/error.h"
#include "cli/flags.h"
#include "policy/profile.h"

#include <getopt.h>
#include <string.h>

const char request_help[] =
    "  -p, --profile NAME|FILE  default: this directory's, else the command's, else \"default\"\n"
    "      --write PATH         it may change your files there\n"
    "      --ask PATH           it may change your files there once you say yes\n"
    "      --protect PATH       it may read your files and add its own, but not change yours\n"
    "      --private PATH       it may add files of its own, but not read yours\n"
    "      --read PATH          it may only read\n"
    "      --hide PATH          it sees nothing there; also a pattern, such as '*.tfvars'\n"
    "      --net all|none|HOSTS it may reach only these hosts, such as *.example.com:443\n"
    "      --publish [OUT:]PORT reach its port at your own 127.0.0.1\n"
    "      --sign               its commits and tags are signed with your key\n"
    "      --forward PORT|SOCKET it reaches this service of yours, whatever --net says\n"
    "      --device PATH        it may open this device of yours, such as /dev/dri for a GPU\n"
    "      --no-files           inside a context: the child gets only the zones that you name\n"
    "      --env NAME[=VALUE]   pass on or set a variable\n"
    "      --name NAME          name the context\n"
    "      --context CONTEXT    enter or resume a context\n"
    "  -c, --continue           the same for this directory's latest context\n"
    "      --ttl DURATION       end the context after that long, such as 90m\n"
    "      --method auto|acl    how rights are granted\n"
    "      --no-undo            save no old versions\n"
    "      --dry-run            print the plan, and run nothing\n"
    "      --json               print JSON\n"
    "      --report FILE        run: write the summary and the status there, as JSON\n"
    "  -q, --quiet              print no summary and no routine notices\n"
    "  -h, --help               print this help\n";

enum {
    ZONE = 256,
    SETTING,
    NET,
    PUBLISH,
    SERVICE,
    ENV,
    NAME,
    CONTEXT,
    REPORT,
    NO_UNDO,
    NO_FILES,
    DRY_RUN,
    JSON
};

static const struct option options[] = {
    {"profile", required_argument, NULL, 'p'},
    {"write", required_argument, NULL, ZONE},
    {"ask", required_argument, NULL, ZONE},
    {"protect", required_argument, NULL, ZONE},
    {"private", required_argument, NULL, ZONE},
    {"read", required_argument, NULL, ZONE},
    {"hide", required_argument, NULL, ZONE},
    {"net", required_argument, NULL, NET},
    {"publish", required_argument, NULL, PUBLISH},
    {"sign", no_argument, NULL, SERVICE},
    {"forward", required_argument, NULL, SERVICE},
    {"device", required_argument, NULL, SERVICE},
    {"env", required_argument, NULL, ENV},
    {"name", required_argument, NULL, NAME},
    {"context", required_argument, NULL, CONTEXT},
    {"continue", no_argument, NULL, 'c'},
    {"ttl", required_argument, NULL, SETTING},
    {"method", required_argument, NULL, SETTING},
    {"no-undo", no_argument, NULL, NO_UNDO},
    {"no-files", no_argument, NULL, NO_FILES},
    {"dry-run", no_argument, NULL, DRY_RUN},
    {"json", no_argument, NULL, JSON},
    {"report", required_argument, NULL, REPORT},
    {"quiet", no_argument, NULL, 'q'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static int set(struct request *request, const char *option, const char *section, const char *key,
               const char *value)
{
    AUTO_FREE char *origin = xprintf("--%s", option);
    const struct source source = {origin, NULL, true};
    if (profile_set(request->rules, section, key, value, &source) < 0)
        return fail(EINVAL, "%s: %s", origin, failure());
    request->shapes_plan |= strcmp(section, "environment") != 0;
    return 0;
}

static int allow_service(struct request *request, const char *option, const char *value)
{
    AUTO_FREE char *name = xprintf("%s%s%s", option, *value ? " " : "", value);
    return set(request, option, "services", "allow", name);
}

static int set_once(const char **field, const char *option, const char *value)
{
    if (*field || !*value)
        return fail(EINVAL, "--%s takes one value, once", option);
    *field = value;
    return 0;
}

/* The first list takes the place of the profile's, and later ones add to it. */
static const char *net_key(const struct request *request, const char *value)
{
    const struct term *earlier = terms_last(&request->rules->terms, "network", "hosts");
    const bool adds = earlier && strcasecmp(earlier->value, "all") != 0 &&
                      strcasecmp(value, "all") != 0 && strcasecmp(value, "none") != 0;
    return adds ? "allow" : "hosts";
}

static int take_option(struct request *request, int code, const char *name, const char *value)
{
    switch (code) {
    case ZONE:
        return set(request, name, "paths", name, value);
    case SETTING:
        return set(request, name, "profile", name, value);
    case NET:
        return set(request, name, "network", net_key(request, value), value);
    case PUBLISH:
        return set(request, name, "network", name, value);
    case SERVICE:
        return allow_service(request, name, value);
    case ENV:
        return set(request, name, "environment", strchr(value, '=') ? "set" : "allow", value);
    case NO_UNDO:
        return set(request, name, "profile", "undo", "no");
    case 'p':
        return set_once(&request->profile, "profile", value);
    case NAME:
        return set_once(&request->name, name, value);
    case CONTEXT:
        return set_once(&request->context, name, value);
    case REPORT:
        return set_once(&request->report, name, value);
    default:
        request->resume_latest |= code == 'c';
        request->no_files |= code == NO_FILES;
        request->dry_run |= code == DRY_RUN;
        request->json |= code == JSON;
        request->quiet |= code == 'q';
        request->help |= code == 'h';
        return 0;
    }
}

static int bad_option(int code, const char *command, const char *word)
{
    if (code == ':')
        return fail(EINVAL, "%s needs a value (try agentuser %s --help)", word, command);
    if (optopt > 0 && optopt < ZONE && strncmp(word, "--", 2) != 0)
        return fail(EINVAL, "unknown option -%c (try agentuser %s --help)", optopt, command);
    if (optopt)
        return fail(EINVAL, "%.*s takes no value", (int)strcspn(word, "="), word);
    return fail(EINVAL, "unknown option %s (try agentuser %s --help)", word, command);
}

int request_parse(int argc, char **argv, struct request *ret)
{
    *ret = (struct request){.operands = argv + argc, .rules = xcalloc(1, sizeof *ret->rules)};
    /* What follows a command is the command's. */
    const char *letters = strcmp(argv[0], "explain") == 0 ? ":p:cqh" : "+:p:cqh";
    AUTO_FREE char *mistake = NULL;
    optind = 0;
    for (int code, index = 0; (code = getopt_long(argc, argv, letters, options, &index)) != -1;) {
        if (optarg == argv[optind - 1] && flags_is_no_value(optarg)) {
            code = ':';
            optind--;
        }
        const int result = code == '?' || code == ':'
                               ? bad_option(code, argv[0], argv[optind - 1])
                               : take_option(ret, code, options[index].name, optarg ? optarg : "");
        if (result < 0 && !mistake)
            mistake = xstrdup(failure());
    }
    if (mistake)
        return fail(EINVAL, "%s", mistake);
    ret->operands = argv + optind;
    if (ret->context && ret->resume_latest)
        return fail(EINVAL, "--context and --continue exclude each other");
    return 0;
}
