#include "history/checkpoints.h"

#include "base/error.h"
#include "history/scan.h"
#include "history/writer.h"

#include <string.h>

enum { LONGEST_NAME = 128 };

static void take_mark(const struct entry *entry, int64_t offset, void *data)
{
    struct checkpoints *list = data;
    if (entry->kind == ENTRY_MARK && entry->flags == MARK_CHECKPOINT)
        *PUSH(list->item, list->count) =
            (struct checkpoint){xstrdup(entry->path), entry->time, offset};
}

int checkpoints_load(const struct context *context, struct checkpoints *ret)
{
    *ret = (struct checkpoints){0};
    return scan_journal(context->store,
                        &(struct scan){.take = take_mark, .data = ret, .marks_only = true});
}

void checkpoints_free(struct checkpoints *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->item[i].name);
    free(list->item);
    *list = (struct checkpoints){0};
}

size_t checkpoints_named(const struct checkpoints *list, const char *name)
{
    size_t number = list->count;
    while (number > 0 && strcmp(list->item[number - 1].name, name) != 0)
        number--;
    return number;
}

static bool is_number(const char *word)
{
    return *word && !word[strspn(word, "0123456789")];
}

int checkpoint_find(const struct context *context, const char *word, int64_t *ret_offset)
{
    AUTO_CHECKPOINTS struct checkpoints list = {0};
    TRY(checkpoints_load(context, &list));
    size_t number = is_number(word) ? strtoul(word, NULL, 10) : checkpoints_named(&list, word);
    if (number == 0 || number > list.count)
        return fail(ENOENT, "there is no checkpoint \"%s\" (see agentuser checkpoint --list)",
                    word);
    *ret_offset = list.item[number - 1].offset;
    return 0;
}

int checkpoint_check_name(const char *name)
{
    if (strlen(name) > LONGEST_NAME)
        return fail(EINVAL, "a checkpoint's name has at most %d bytes", LONGEST_NAME);
    if (is_number(name))
        return fail(EINVAL, "cannot name a checkpoint \"%s\": it reads as a number (add a letter)",
                    name);
    return 0;
}

int checkpoint_append(const struct context *context, const char *name)
{
    AUTO_HISTORY struct history history = {0};
    CLEANUP(writer_close) struct writer writer = {0};
    TRY(history_load(context, (struct scope){0}, &history));
    TRY(writer_open(&history, &writer));
    writer_add(&writer, (struct entry){.kind = ENTRY_MARK, .flags = MARK_CHECKPOINT, .path = name});
    return writer_sync(&writer);
}
