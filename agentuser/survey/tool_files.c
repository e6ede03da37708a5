#include "survey/tool_files.h"

#include "base/error.h"
#include "base/file.h"
#include "base/ini.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/carry_line.h"
#include "survey/tool_paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static int check_names(const char *value)
{
    const char *wrong = value + strspn(value, NAME_LETTERS "*, \t\xc2\xa0");
    return *wrong ? fail(EINVAL, "expected names of variables, not \"%s\"", value) : 0;
}

/* Checks the words from number `first` on, of which there must be one. */
static int check_words(const char *value, size_t first)
{
    CLEANUP(strings_free) struct strings words = {0};
    split_words(value, &words);
    if (words.count <= first)
        return fail(EINVAL, "a path is missing in \"%s\"", value);
    for (size_t i = 0; i < words.count; i++)
        TRY((i < first ? check_names : tool_paths_check)(words.item[i]));
    return 0;
}

static int check_paths(const char *value)
{
    return check_words(value, 0);
}

static int check_name_and_paths(const char *value)
{
    return check_words(value, 1);
}

static int check_offline(const char *value)
{
    const char *blank = strpbrk(value, " \t");
    return blank ? check_paths(blank) : fail(EINVAL, "expected offline = HOST PATH");
}

static int check_relative(const char *value)
{
    AUTO_FREE char *rooted = xprintf("/%s", value);
    if (strchr("$~", *value) || !path_is_clean(rooted))
        return fail(EINVAL, "\"%s\" is not a plain relative path", value);
    return 0;
}

static int check_secret(const char *value)
{
    return strncmp(value, "./", 2) == 0 ? check_relative(value + 2) : tool_paths_check(value);
}

static int check_carry_options(const char *value)
{
    AUTO_FREE char *plain = xprintf("~/file%s", value + strcspn(value, " \t"));
    AUTO_CARRY_LINE struct carry_line line = {0};
    return carry_line_parse(plain, &line);
}

static int check_venv(const char *value)
{
    return *value == '$' ? tool_paths_check(value) : check_relative(value);
}

static int check_assignment(const char *value)
{
    const size_t length = strspn(value, NAME_LETTERS);
    if (!length || value[length] != '=')
        return fail(EINVAL, "expected set = NAME=VALUE (to pass a variable on, use allow)");
    return value[length + 1] == '$' ? tool_paths_check(value + length + 1) : 0;
}

static const struct {
    const char *name;
    int (*check)(const char *value); /* may be NULL */
} keys[TOOL_KEYS] = {
    [TOOL_DESCRIPTION] = {"description", NULL},
    [TOOL_VARIABLE] = {"variable", check_name_and_paths},
    [TOOL_IF] = {"if", check_paths},
    [TOOL_SHOW] = {"show", tool_paths_check},
    [TOOL_PREFIX] = {"prefix", check_relative},
    [TOOL_VENV] = {"venv", check_venv},
    [TOOL_OFFLINE] = {"offline", check_offline},
    [TOOL_CERTIFICATES] = {"certificates", tool_paths_check},
    [TOOL_SECRET] = {"secret", check_secret},
    [TOOL_LEFT_OUT] = {"left-out", check_secret},
    [TOOL_CARRY] = {"carry", tool_paths_check},
    [TOOL_SEED] = {"seed", NULL},
    [TOOL_CACHE] = {"cache", tool_paths_check},
    [TOOL_STORE] = {"store", check_name_and_paths},
    [TOOL_ALLOW] = {"allow", check_names},
    [TOOL_WITHHOLD] = {"withhold", check_names},
    [TOOL_OWN] = {"own", check_names},
    [TOOL_SET] = {"set", check_assignment},
};

const char *tool_key_name(enum tool_key key)
{
    return keys[key].name;
}

static int unknown_key(const char *name)
{
    AUTO_BUF struct buf known = {0};
    for (size_t i = 0; i < TOOL_KEYS; i++)
        buf_printf(&known, "%s%s", i ? ", " : "", keys[i].name);
    return fail(EINVAL, "unknown key \"%s\" ([tool] has %s)", name, known.data);
}

static int take_line(const struct ini_line *line, void *data)
{
    struct tool_file *file = data;
    if (strcmp(line->section, "tool") != 0 || *line->label)
        return fail(EINVAL, "a tool's file has one section, and starts with its name: [tool]");
    if (!line->key)
        return 0;
    enum tool_key key = 0;
    while (strcmp(keys[key].name, line->key) != 0)
        if (++key == TOOL_KEYS)
            return unknown_key(line->key);
    if (!*line->value)
        return fail(EINVAL, "%s needs a value", line->key);
    if (keys[key].check)
        TRY(keys[key].check(line->value));
    /* They are checked again when they are used. For the shipped files that is enough. */
    if (key == TOOL_CARRY && !path_below(DATA_DIR, file->path))
        TRY(check_carry_options(line->value));
    *PUSH(file->lines, file->count) = (struct tool_line){key, xstrdup(line->value), line->number};
    return 0;
}

static bool has_file(const struct tool_files *files, const char *name)
{
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(path_name(files->item[i].path), name) == 0)
            return true;
    return false;
}

static int read_directory(const char *directory, struct tool_files *files)
{
    CLEANUP(strings_free) struct strings names = {0};
    int error = disk_list(directory, DT_UNKNOWN, &names);
    if (error < 0 && error != -ENOENT)
        return fail(error, "cannot list the tools in %s: %m", directory);
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.item[i], *dot = strrchr(name, '.');
        if (*name == '.' || !dot || strcasecmp(dot, ".ini") != 0 || has_file(files, name))
            continue;
        struct tool_file *file = PUSH(files->item, files->count);
        *file = (struct tool_file){.path = path_join(directory, name)};
        buf_cut(&text, 0);
        AUTO_CLOSE int fd = or_errno(open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
        error = fd < 0 ? fd : read_all(fd, INI_FILE_LIMIT, &text);
        if (error < 0)
            return fail(error, "cannot read the tool's file %s: %m", file->path);
        TRY(ini_read(&text, file->path, take_line, file));
    }
    return 0;
}

int tool_files_read(const struct user_dirs *user, struct tool_files *ret)
{
    for (size_t rank = 0; rank < PROFILE_DIRS; rank++) {
        AUTO_FREE char *parent = path_parent(user->profiles[rank]);
        AUTO_FREE char *directory = path_join(parent, "tools");
        TRY(read_directory(directory, ret));
    }
    return 0;
}

void tool_files_free(struct tool_files *files)
{
    for (struct tool_file *file = files->item; file < files->item + files->count; file++) {
        for (size_t i = 0; i < file->count; i++)
            free(file->lines[i].value);
        free(file->lines);
        free(file->path);
    }
    free(files->item);
    *files = (struct tool_files){0};
}
