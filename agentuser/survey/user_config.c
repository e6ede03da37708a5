#include "survey/user_config.h"

#include "base/error.h"
#include "base/ini.h"
#include "base/path.h"

#include <string.h>

struct user_config_reading {
    const struct user_dirs *user;
    struct user_config *config;
    struct tie *tie; /* the current section */
};

static int begin_tie(struct user_config_reading *reading, const struct ini_line *line)
{
    if (strcmp(line->section, "directory") != 0)
        return fail(EINVAL, "unknown section [%s] (this file has [directory PATH])", line->section);
    AUTO_FREE char *typed = NULL;
    TRY(profile_parse_path(line->label, &typed));
    if (*typed != '/' && *typed != '~')
        return fail(EINVAL, "[directory PATH] needs a path that starts with / or ~/");
    AUTO_FOUND struct found found = user_dirs_resolve(reading->user, "/", typed);
    struct user_config *config = reading->config;
    struct tie *tie = PUSH(config->ties, config->count);
    for (; tie > config->ties && path_compare(tie[-1].directory, found.path) > 0; tie--)
        *tie = tie[-1];
    *tie = (struct tie){.directory = TAKE_PTR(found.path)};
    reading->tie = tie;
    return 0;
}

static int take_line(const struct ini_line *line, void *data)
{
    struct user_config_reading *reading = data;
    struct tie *tie = reading->tie;
    if (!line->key)
        return begin_tie(reading, line);
    if (!tie)
        return fail(EINVAL, "the key \"%s\" is outside any [directory PATH]", line->key);
    AUTO_FREE char *origin = xprintf("%s:%d", reading->config->file, line->number);
    if (strcmp(line->key, "profile") != 0) {
        if (profile_set(&tie->rules, "paths", line->key, line->value,
                        &(struct source){.origin = origin}) < 0)
            return fail(EINVAL, "%s; [directory] takes profile and the keys of [paths]", failure());
        return 0;
    }
    if (!*line->value || tie->profile)
        return fail(EINVAL, "a directory takes one profile (combine several with extends)");
    tie->profile = xstrdup(line->value);
    tie->origin = TAKE_PTR(origin);
    return 0;
}

int user_config_load(const struct user_dirs *user, struct user_config *ret)
{
    AUTO_FREE char *file = path_join(user->own_config, "config.ini");
    AUTO_BUF struct buf text = {0};
    int error = disk_read("/", file, INI_FILE_LIMIT, &text);
    if (error < 0)
        return error == -ENOENT ? 0 : fail(error, "cannot read %s: %m", file);
    ret->file = TAKE_PTR(file);
    TRY(ini_read(&text, ret->file, take_line, &(struct user_config_reading){user, ret, NULL}));
    /* A file is relative to config.ini, never to the project. */
    for (size_t i = 0; i < ret->count; i++) {
        char **profile = &ret->ties[i].profile;
        if (*profile && profile_is_path(*profile)) {
            AUTO_FOUND struct found found = user_dirs_resolve(user, user->own_config, *profile);
            free(*profile);
            *profile = TAKE_PTR(found.path);
        }
    }
    return 0;
}

const struct tie *user_config_profile(const struct user_config *config, const char *directory)
{
    for (size_t i = config->count; i-- > 0;)
        if (config->ties[i].profile && path_below(config->ties[i].directory, directory))
            return &config->ties[i];
    return NULL;
}

int user_config_apply(const struct user_config *config, const char *directory,
                      struct profile *profile)
{
    for (size_t i = 0; i < config->count; i++) {
        const struct tie *tie = &config->ties[i];
        if (path_below(tie->directory, directory))
            TRY(profile_add(profile, &tie->rules, tie->directory, false));
    }
    if (config->file)
        strings_add(&profile->files, config->file);
    return 0;
}

void user_config_free(struct user_config *config)
{
    for (size_t i = 0; i < config->count; i++) {
        free(config->ties[i].directory);
        free(config->ties[i].profile);
        free(config->ties[i].origin);
        profile_free(&config->ties[i].rules);
    }
    free(config->ties);
    free(config->file);
    *config = (struct user_config){0};
}
