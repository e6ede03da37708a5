#include "report/leftovers.h"

#include "base/file.h"
#include "base/path.h"
#include "base/record.h"
#include "format/leftovers.h"
#include "report/changes.h"
#include "terminal/output.h"

#include <fcntl.h>

enum { NAMES_SHOWN = 3, LIST_BYTES = 64 << 20 };

struct leftovers {
    struct buf text;
    struct strings names;
    int64_t count, lost;
    const char *place;
    bool lasting;
};

static void leftovers_free(struct leftovers *it)
{
    buf_free(&it->text);
    strings_free(&it->names);
}

static bool load(const struct context *context, struct leftovers *ret)
{
    AUTO_FREE char *path = path_join(context->store, LEFTOVERS_NAME);
    if (read_file(AT_FDCWD, path, LIST_BYTES, &ret->text) < 0)
        return false;
    struct record_reader reader = record_reader(&ret->text, false);
    struct record record;
    const char *name;
    if (record_header(&reader, LEFTOVERS_FORMAT, 1) < 0)
        return false;
    while (record_next(&reader, &record) > 0) {
        if (record_is(&record, "file") && record_get(&record, 0, "s", &name) == 0)
            strings_add(&ret->names, name);
        if (record_is(&record, "total") &&
            record_get(&record, 0, "lls", &ret->count, &ret->lost, &ret->place) == 0) {
            ret->lasting = *ret->place && !path_below(context->store, ret->place);
            return true;
        }
    }
    return false;
}

void leftovers_say(const struct context *context, bool quiet)
{
    CLEANUP(leftovers_free) struct leftovers it = {0};
    if (!load(context, &it) || (quiet && !it.lost && it.names.count && *it.names.item[0] == '.'))
        return;
    AUTO_BUF struct buf names = {0};
    buf_text(&names, "");
    for (size_t i = 0; i < it.names.count && i < NAMES_SHOWN; i++)
        buf_printf(&names, "%s~/%s", i ? ", " : ": ", it.names.item[i]);
    say("%jd file%s went to the agent's own home, not to yours%s%s", (intmax_t)it.count,
        plural((size_t)it.count), names.data, it.count > NAMES_SHOWN ? ", ..." : "");
    if (it.lost < it.count) {
        AUTO_FREE char *place = short_path(it.place);
        say("%s %s (next time, --write FOLDER gives it yours)",
            it.lasting ? "that home is" : "kept for you in", place);
    }
    if (it.lost)
        say("warning: %jd of them could not be kept (they were unreadable, the disk is full, or "
            "they are past %d MiB or %d files)",
            (intmax_t)it.lost, LEFTOVERS_BYTES >> 20, LEFTOVERS_FILES);
}

void leftovers_json(const struct context *context)
{
    CLEANUP(leftovers_free) struct leftovers it = {0};
    if (!load(context, &it)) {
        json_text("home_files", NULL);
        return;
    }
    json_open("home_files", '{');
    json_number("count", it.count);
    json_number("lost", it.lost);
    json_text("directory", *it.place ? it.place : NULL);
    json_bool("lasting", it.lasting);
    json_strings("names", &it.names);
    json_close('}');
}
