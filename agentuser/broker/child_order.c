#include "broker/child_order.h"

#include "base/error.h"
#include "base/path.h"

static int read_setting(const struct record *record, struct profile *options)
{
    const char *section, *key, *value;
    if (record_get(record, 0, "sss", &section, &key, &value) < 0 || !subset_takes(section, key))
        return fail(EINVAL, "a child takes only zones, hosts and a time");
    AUTO_FREE char *origin = xprintf("--%s", *section == 'n' ? "net" : key);
    return profile_set(options, section, key, value, &(struct source){origin, NULL, true});
}

static int read_record(const struct record *record, struct child_order *order)
{
    const char *text = record->count ? record->field[0] : "";
    if (record_is(record, "setting"))
        return read_setting(record, &order->wishes.options);
    if (record_is(record, "no-files"))
        order->wishes.no_files = true;
    else if (record_is(record, "name"))
        order->name = text;
    else if (record_is(record, "directory") && path_is_clean(text))
        order->directory = text;
    else if (record_is(record, "argument"))
        strings_add(&order->command, text);
    else
        return fail(EINVAL, "the broker knows no \"%.64s\" for a child", record->key);
    return 0;
}

int child_order_read(struct buf *text, struct child_order *ret)
{
    struct record_reader reader = record_reader(text, false);
    struct record record;
    for (int got; (got = record_next(&reader, &record)) != 0;)
        TRY(got < 0 ? fail(EBADMSG, "the request is malformed") : read_record(&record, ret));
    return ret->command.count ? 0 : fail(EINVAL, "a child needs a command");
}

void child_order_free(struct child_order *order)
{
    profile_free(&order->wishes.options);
    strings_free(&order->command);
}
