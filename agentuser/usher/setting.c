#include "usher/setting.h"

#include "base/channel.h"
#include "base/error.h"
#include "usher/protocol.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A hidden directory's stand-in, or the context's own /tmp, only has the same path. */
static bool is_seen(const struct record *here)
{
    const char *path;
    int64_t device, inode;
    struct stat status;
    return record_get(here, 0, "sll", &path, &device, &inode) == 0 && stat(path, &status) == 0 &&
           status.st_dev == (dev_t)device && status.st_ino == (ino_t)inode &&
           access(path, R_OK | X_OK) == 0;
}

static int read_record(const struct record *record, struct setting *setting)
{
    if (record_is(record, "umask"))
        return record_get(record, 0, "u", &setting->umask);
    if (record_is(record, "ignore")) {
        int number;
        TRY(record_get(record, 0, "i", &number));
        return or_errno(sigaddset(&setting->ignored, number));
    }
    if (record_is(record, "here") && !is_seen(record))
        return 0;
    const char *text;
    TRY(record_get(record, 0, "s", &text));
    if (record_is(record, "argument")) {
        strings_add(&setting->arguments, text);
    } else if (record_is(record, "variable") && strchr(text, '=')) {
        strings_add(&setting->variables, text);
    } else if (record_is(record, "directory") || record_is(record, "here")) {
        free(setting->directory);
        setting->directory = xstrdup(text);
        setting->directory_is_default = false;
    } else {
        return -EBADMSG;
    }
    return 0;
}

int setting_read(int sealed, struct setting *setting)
{
    AUTO_BUF struct buf text = {0};
    int result = sealed_file_read_unsealed(sealed, SETTING_BYTES, &text);
    if (result < 0)
        return fail(result, "cannot read the command and its environment: %m");
    struct record_reader reader = record_reader(&text, false);
    struct record record;
    while ((result = record_next(&reader, &record)) != 0)
        if (result < 0 || read_record(&record, setting) < 0)
            return fail(EBADMSG, "the command or its environment is malformed");
    return 0;
}

int setting_read_defaults(int sealed, struct setting *setting)
{
    free(setting->directory);
    strings_free(&setting->variables);
    *setting = (struct setting){0};
    int result = setting_read(sealed, setting);
    strings_free(&setting->arguments);
    setting->directory_is_default = true;
    return result;
}

static int set_variable(const char *entry, const char *home)
{
    size_t length = strcspn(entry, "=");
    AUTO_FREE char *name = xmemdup(entry, length);
    AUTO_BUF struct buf value = {0};
    for (const char *next = entry + length + 1; *next; next++) {
        if (*next == HOME_MARK)
            buf_text(&value, home);
        else
            buf_add(&value, next, 1);
    }
    if (setenv(name, value.data ? value.data : "", 1) < 0)
        return fail(errno, "cannot set the variable \"%s\": %m", name);
    return 0;
}

static int enter(const char *directory)
{
    if (chdir(directory) < 0 || setenv("PWD", directory, 1) < 0)
        return fail(errno, "the agent cannot enter %s: %m", directory);
    return 0;
}

static char *copy_home(void)
{
    const char *home = getenv("HOME");
    return xstrdup(home ? home : "/");
}

int setting_export(const struct setting *setting)
{
    AUTO_FREE char *home = copy_home();
    for (size_t i = 0; i < setting->variables.count; i++)
        TRY(set_variable(setting->variables.item[i], home));
    return 0;
}

int setting_apply(const struct setting *setting)
{
    AUTO_FREE char *home = copy_home();
    TRY(setting_export(setting));
    umask(setting->umask);
    if (!setting->directory)
        return enter(home);
    int result = enter(setting->directory);
    if (result == 0 || !setting->directory_is_default)
        return result;
    TRY(enter(home));
    return 1;
}
