/* agentuser profile list, show and check. */
#include "base/error.h"
#include "cli/commands/commands.h"
#include "client/secrets.h"
#include "survey/catalog.h"
#include "survey/prepare.h"
#include "survey/user_config.h"
#include "terminal/options.h"
#include "terminal/output.h"

#include <string.h>

static int list_profiles(const struct user_dirs *user, const char *word, bool json)
{
    (void)word;
    AUTO_CATALOG struct catalog catalog = {0};
    TRY(catalog_list(user, &catalog));
    int width = 0;
    for (size_t i = 0; i < catalog.count; i++) {
        TRY(catalog_describe(&catalog.entries[i]));
        int length = (int)strlen(catalog.entries[i].name);
        width = length > width ? length : width;
    }
    if (json)
        json_open(NULL, '[');
    for (size_t i = 0; i < catalog.count; i++) {
        const struct catalog_entry *entry = &catalog.entries[i];
        if (!json) {
            print_line("%-*s  %s%s(%s)", width, entry->name,
                       entry->description ? entry->description : "", entry->description ? " " : "",
                       entry->file);
            continue;
        }
        json_open(NULL, '{');
        json_text("name", entry->name);
        json_text("file", entry->file);
        json_text("description", entry->description);
        json_strings("commands", &entry->commands);
        json_close('}');
    }
    if (json)
        json_close(']');
    return 0;
}

static void show_json(const struct profile *profile)
{
    json_open(NULL, '{');
    json_text("name", profile->name);
    json_strings("files", &profile->files);
    json_open("settings", '[');
    for (size_t i = 0; i < profile->setting_count; i++) {
        json_open(NULL, '{');
        json_text("section", profile->settings[i].section);
        json_text("key", profile->settings[i].key);
        json_text("value", profile->settings[i].value);
        json_text("rule", profile->settings[i].origin);
        json_close('}');
    }
    json_close(']');
    json_close('}');
}

static void show_text(const struct profile *profile)
{
    const char *section = "";
    for (size_t i = 0; i < profile->setting_count; i++) {
        const struct profile_setting *setting = &profile->settings[i];
        if (strcmp(setting->section, section) != 0)
            print_line("[%s]", setting->section);
        section = setting->section;
        AUTO_FREE char *line = xprintf("%s = %s", setting->key, setting->value);
        print_line("%-44s  # %s", line, setting->origin);
    }
}

static int show_profile(const struct user_dirs *user, const char *word, bool json)
{
    AUTO_PROFILE struct profile profile = {0};
    TRY(catalog_load(user, word ? word : "default", &profile));
    (json ? show_json : show_text)(&profile);
    return 0;
}

/* Prints one verdict: `error` is NULL if all is well. */
static void print_verdict(const char *name, const char *error, const struct strings *notes,
                          bool json)
{
    if (json) {
        json_open(NULL, '{');
        json_text("name", name);
        json_bool("ok", !error);
        json_text("error", error);
        json_strings("notes", notes);
        json_close('}');
        return;
    }
    if (error)
        say("%s", error);
    print_line("%s: %s", name, error ? "not valid" : "ok");
    for (size_t i = 0; i < notes->count; i++)
        print_line("  %s", notes->item[i]);
}

/* Goes through all that a run from this directory would. */
static bool check_profile(const char *word, bool json)
{
    char *no_command[] = {NULL};
    struct profile no_rules = {0};
    const struct request request = {.profile = word, .operands = no_command, .rules = &no_rules};
    CLEANUP(launch_free) struct launch launch = {0};
    bool valid = launch_prepare(&request, NULL, NULL, &launch) == 0 && secrets_hide(&launch) == 0;
    for (size_t i = 0; i < launch.notices.count; i++)
        strings_add(&launch.skipped, launch.notices.item[i]);
    print_verdict(word, valid ? NULL : failure(), &launch.skipped, json);
    return valid;
}

static int check_ties(const struct user_dirs *user, const struct user_config *config,
                      struct strings *notes)
{
    for (const struct tie *tie = config->ties; tie < config->ties + config->count; tie++) {
        AUTO_PROFILE struct profile profile = {0};
        if (tie->profile && catalog_load(user, tie->profile, &profile) < 0)
            return fail(EINVAL, "%s: %s", tie->origin, failure());
        AUTO_FREE char *note = xprintf("skipped [directory %s]: it is missing", tie->directory);
        if (!disk_has("/", tie->directory))
            strings_add(notes, note);
    }
    return 0;
}

static bool check_config(const struct user_dirs *user, bool json)
{
    AUTO_USER_CONFIG struct user_config config = {0};
    CLEANUP(strings_free) struct strings notes = {0};
    bool valid = user_config_load(user, &config) == 0 && check_ties(user, &config, &notes) == 0;
    if (config.file || !valid)
        print_verdict("config.ini", valid ? NULL : failure(), &notes, json);
    return valid;
}

/* 1 if anything is not valid. */
static int check_profiles(const struct user_dirs *user, const char *word, bool json)
{
    AUTO_CATALOG struct catalog catalog = {0};
    if (!word)
        TRY(catalog_list(user, &catalog));
    if (json)
        json_open(NULL, '[');
    bool valid = word ? check_profile(word, json) : check_config(user, json);
    if (!word && valid && !catalog.count)
        valid = check_profile("default", json);
    for (size_t i = 0; i < catalog.count; i++)
        valid &= check_profile(catalog.entries[i].name, json);
    if (json)
        json_close(']');
    return !valid;
}

static const struct action {
    const char *name;
    int (*run)(const struct user_dirs *user, const char *word, bool json);
    size_t words; /* at most, with its name */
} actions[] = {{"list", list_profiles, 1}, {"show", show_profile, 2}, {"check", check_profiles, 2}};

static int run_action(const struct action *action, const char *word, bool json)
{
    AUTO_USER_DIRS struct user_dirs user = {0};
    TRY(user_dirs_find(&user));
    return action->run(&user, word, json);
}

int command_profile(int argc, char **argv)
{
    (void)argc;
    static const struct option options[] = {{"json", no_argument, NULL, OPTION_OWN}, {0}};
    CLEANUP(strings_free) struct strings words = {0};
    bool json = false;
    struct option_reader reader = {.next = argv + 1, .options = options};
    for (int code; (code = option_next(&reader)) != OPTION_END;) {
        if (code == OPTION_OWN) {
            json = true;
        } else if (code == OPTION_OPERAND) {
            strings_add(&words, reader.word);
        } else {
            say("unknown option %s (try agentuser profile --help)", reader.word);
            return EXIT_USAGE;
        }
    }
    for (size_t i = 0; words.count && i < COUNT(actions); i++) {
        if (strcmp(words.item[0], actions[i].name) == 0 && words.count <= actions[i].words) {
            int result = run_action(&actions[i], words.item[1], json);
            return result < 0 ? report_failure() : result;
        }
    }
    say("profile takes list, show [PROFILE] or check [PROFILE]");
    return EXIT_USAGE;
}
