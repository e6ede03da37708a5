#include "usher/setting.h"

#include "base/channel.h"
#include "base/error.h"
#include "usher/protocol.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int read_record(const struct record *record, struct setting *setting)
{
    if (record_is(record, "umask"))
        return record_get(record, 0, "u", &setting->umask);
    if (record_is(record, "ignore")) {
        int number;
        TRY(record_get(record, 0, "i", &number));
        return or_errno(sigaddset(&setting->ignored, number));
    }
    const char *text;
    TRY(record_get(record, 0, "s", &text));
    if (record_is(record, "argument")) {
        strings_add(&setting->arguments, text);
    } else if (record_is(record, "variable") && strchr(text, '=')) {
        strings_add(&setting->variables, text);
    } else if (record_is(record, "directory")) {
        free(setting->directory);
        setting->directory = xstrdup(text);
        setting->directory_is_default = false;
    } else {
        return -EBADMSG;
    }
    return 0;
}

int setting_read(int parcel, struct setting *setting)
{
    AUTO_BUF struct buf text = {0};
    int result = parcel_read(parcel, SETTING_BYTES, &text);
    if (result < 0)
        return fail(result, "cannot read the command and its environment: %m");
    struct record_reader reader = record_reader(&text, false);
    struct record record;
    while ((result = record_next(&reader, &record)) != 0)
        if (result < 0 || read_record(&record, setting) < 0)
            return fail(EBADMSG, "the command or its environment is malformed");
    return 0;
}

int setting_read_defaults(int parcel, struct setting *setting)
{
    free(setting->directory);
    strings_free(&setting->variables);
    *setting = (struct setting){0};
    int result = setting_read(parcel, setting);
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

int setting_apply(const struct setting *setting)
{
    const char *own_home = getenv("HOME");
    AUTO_FREE char *home = xstrdup(own_home ? own_home : "/");
    for (size_t i = 0; i < setting->variables.count; i++)
        TRY(set_variable(setting->variables.item[i], home));
    umask(setting->umask);
    if (!setting->directory)
        return enter(home);
    int result = enter(setting->directory);
    if (result == 0 || !setting->directory_is_default)
        return result;
    TRY(enter(home));
    return 1;
}
