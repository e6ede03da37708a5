#include "root/self/config.h"

#include "base/error.h"
#include "base/file.h"
#include "base/ini.h"
#include "base/text.h"
#include "format/service.h"

#include <fcntl.h>
#include <grp.h>
#include <string.h>
#include <sys/stat.h>

#define UID_MAP "/proc/self/uid_map"
enum { LOWEST_UID = 2000, HIGHEST_UID = 0x7fffffff };

int id_is_listed(const char *path, uid_t id)
{
    const bool is_map = strcmp(path, UID_MAP) == 0;
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    unsigned long long first, count;
    while (file && getline(&line, &size, file) > 0)
        if (sscanf(line, is_map ? "%llu %*u %llu" : "%*[^:]:%llu:%llu", &first, &count) == 2 &&
            id >= first && id - first < count)
            return 1;
    return (file ? feof(file) : errno == ENOENT) ? 0 : fail(errno, "cannot read %s: %m", path);
}

static int take_range(struct admin_config *config, const char *value)
{
    AUTO_FREE char *copy = xstrdup(value);
    char *dash = strchr(copy, '-');
    int64_t first = 0, last = 0;
    if (dash)
        *dash++ = '\0';
    if (!dash || parse_count(copy, &first) < 0 ||
        parse_count(dash + strspn(dash, " "), &last) < 0 || first < LOWEST_UID || last < first ||
        last > HIGHEST_UID)
        return fail(EINVAL, "\"%s\" is not a range of uids from %d up (write 70000-99999)", value,
                    LOWEST_UID);
    config->first_uid = (uid_t)first;
    config->last_uid = (uid_t)last;
    return 0;
}

static int take_line(const struct ini_line *line, void *data)
{
    struct admin_config *config = data;
    if (!line->key) {
        bool known = !strcmp(line->section, "access") || !strcmp(line->section, "accounts") ||
                     !strcmp(line->section, "paths") || !strcmp(line->section, "services");
        if (known && !*line->label)
            return 0;
        return fail(EINVAL, "unknown section [%s] (use access, accounts, paths or services)",
                    line->section);
    }
    AUTO_FREE char *key = xprintf("%s.%s", line->section, line->key);
    const bool is_groups = strcmp(key, "access.groups") == 0;
    config->groups_given |= is_groups;
    if (is_groups || strcmp(key, "access.users") == 0) {
        split_words(line->value, is_groups ? &config->groups : &config->users);
        return 0;
    }
    if (strcmp(key, "access.authenticate") == 0)
        return parse_bool(line->value, &config->authenticate);
    if (strcmp(key, "accounts.uid-range") == 0)
        return take_range(config, line->value);
    if (strcmp(key, "accounts.per-user") == 0)
        return parse_count(line->value, &config->per_user);
    if (strcmp(key, "accounts.longest-ttl") == 0)
        return parse_duration(line->value, &config->longest_ttl);
    if (strcmp(key, "paths.hide") == 0) {
        strings_add(&config->hidden, line->value);
        if (*line->value == '/' || strncmp(line->value, "~/", 2) == 0)
            return 0;
        return fail(EINVAL, "\"%s\" is not an absolute path (begin it with / or ~/)", line->value);
    }
    if (strcmp(key, "services.deny") == 0)
        return service_pattern_add(&config->denied, line->value);
    return fail(EINVAL, "unknown key \"%s\" in [%s] (see agentuser.conf(5))", line->key,
                line->section);
}

static int read_config(struct admin_config *config)
{
    AUTO_CLOSE int fd = or_errno(open(CONFIG_PATH, O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (fd == -ENOENT)
        return 0;
    struct stat status;
    AUTO_BUF struct buf text = {0};
    int result = fd < 0 ? fd : or_errno(fstat(fd, &status));
    if (result >= 0)
        result = read_all(fd, INI_FILE_LIMIT, &text);
    if (result < 0)
        return fail(result, "cannot read " CONFIG_PATH ": %m");
    if (status.st_uid != ROOT || status.st_mode & (S_IWGRP | S_IWOTH))
        return fail(EPERM, CONFIG_PATH " is not root's alone (chown root and chmod go-w it)");
    return ini_read(&text, CONFIG_PATH, take_line, config);
}

int admin_config_load(struct admin_config *ret, uid_t user)
{
    /* A container often has only 65,536 ids. A home of systemd-homed's users maps as few. */
    bool roomy = id_is_listed(UID_MAP, 99999) != 0 && (user < 60001 || user > 60513);
    *ret = (struct admin_config){.first_uid = roomy ? 70000 : 60706,
                                 .last_uid = roomy ? 99999 : 61183,
                                 .per_user = 256,
                                 .longest_ttl = INT64_C(7) * 24 * 3600};
    TRY(read_config(ret));
    if (!ret->groups_given)
        split_words("agentuser sudo wheel", &ret->groups);
    return 0;
}

/* The database counts as well as the process, so that joining a group needs no new login. */
static bool is_member(const struct user *user, const char *name)
{
    const struct group *group = getgrnam(name);
    if (!group)
        return false;
    bool member = user->gid == group->gr_gid;
    for (size_t i = 0; i < user->group_count; i++)
        member |= user->groups[i] == group->gr_gid;
    for (char **other = group->gr_mem; *other; other++)
        member |= strcmp(*other, user->name) == 0;
    return member;
}

int admin_config_admit(const struct admin_config *config, const struct user *user)
{
    if (user->uid == ROOT || strings_has(&config->users, user->name))
        return 0;
    for (size_t i = 0; i < config->groups.count; i++)
        if (is_member(user, config->groups.item[i]))
            return 0;
    if (strings_has(&config->groups, "agentuser"))
        return fail(EPERM, "%s may not run agents (as root: usermod -aG agentuser %s)", user->name,
                    user->name);
    return fail(EPERM, "%s may not run agents (see [access] in " CONFIG_PATH ")", user->name);
}

void admin_config_free(struct admin_config *config)
{
    strings_free(&config->users);
    strings_free(&config->groups);
    strings_free(&config->hidden);
    strings_free(&config->denied);
}
