#include "root/grant/loans.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "root/grant/grants.h"

#include <sys/xattr.h>

/* Gives the file's zone, or NULL if it is not to be lent. */
static const struct open_zone *open_to_lend(const struct keeper *keeper, enum loan loan,
                                            struct file *file)
{
    const struct open_zone *zone = zones_at(&keeper->zones, file->path);
    close_at(&file->fd);
    if (!zone_takes_files(zone) || zone->dormant || grants_open(zone, file) < 0)
        return NULL;
    /* The agent may never touch this file, and chown would take its capabilities for good. */
    if (loan != LOAN_CALL && getxattr(FD_NAME(file->fd), "security.capability", NULL, 0) > 0)
        return NULL;
    return identity_can_lend(&keeper->who, &file->node) ? zone : NULL;
}

static int lend_all(struct keeper *keeper, enum loan loan, const struct strings *paths,
                    struct file *file)
{
    for (size_t i = 0; i < paths->count; i++) {
        file->path = paths->item[i];
        const struct open_zone *zone = open_to_lend(keeper, loan, file);
        const enum item_kind kind = loan == LOAN_OWN ? ITEM_OWN : ITEM_LENT;
        if (zone)
            ledger_add(&keeper->ledger,
                       (struct item){kind, file->path, zone->flags, .node = file->node}, file->fd);
    }
    TRY(ledger_commit(&keeper->ledger, loan != LOAN_CALL));
    int lent = 0;
    for (size_t i = 0; i < paths->count; i++) {
        file->path = paths->item[i];
        if (!open_to_lend(keeper, loan, file))
            continue;
        int result = loan == LOAN_CALL ? 0 : acl_take_back(keeper, file, false);
        if (result == 0)
            result = lend(&keeper->who, file);
        if (result < 0)
            return fail(result, "cannot lend %s to the agent: %m", file->path);
        lent++;
    }
    return lent;
}

int loans_make(struct keeper *keeper, enum loan loan, struct buf *list, int *ret_last)
{
    struct record_reader reader = record_reader(list, false);
    struct record record;
    CLEANUP(strings_free) struct strings paths = {0};
    struct file file = {.fd = -1};
    while (record_next(&reader, &record) > 0 && record_get(&record, 0, "s", &file.path) == 0)
        strings_add(&paths, file.path);
    ACTING_AS(keeper->who.owner.uid);
    const int result = lend_all(keeper, loan, &paths, &file);
    *ret_last = file.fd;
    return result;
}

int loans_note(struct keeper *keeper, struct buf *list)
{
    struct record_reader reader = record_reader(list, false);
    struct record record;
    ACTING_AS(keeper->who.owner.uid);
    while (record_next(&reader, &record) > 0) {
        struct file file = {.fd = -1};
        if (record_get(&record, 0, "s", &file.path) < 0 || !path_is_clean(file.path))
            return fail(EINVAL, "a note for the ledger needs a clean path");
        const struct open_zone *zone = zones_at(&keeper->zones, file.path);
        const enum item_kind kind = record_is(&record, "own") ? ITEM_OWN : ITEM_NAME;
        if (!record_is(&record, "lent"))
            ledger_add(&keeper->ledger, (struct item){.kind = kind, .path = file.path}, -1);
        else if (zone_takes_files(zone) && grants_open(zone, &file) == 0)
            ledger_add(&keeper->ledger, (struct item){ITEM_LENT, file.path, .node = file.node},
                       file.fd);
        close_at(&file.fd);
    }
    return ledger_commit(&keeper->ledger, false);
}
