/* The memos are records: `agentuser-carried 1`, then `file NAME OWNER STAMP TEXT SAID` for each. */
#include "survey/carry/cargo.h"

#include "base/file.h"
#include "base/path.h"
#include "base/record.h"
#include "survey/disk.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "agentuser-carried"

enum { STORE_LIMIT = 256 << 20 };

void cargo_note(char **field, const char *text)
{
    char *copy = xstrdup(text);
    free(*field);
    *field = copy;
}

struct memo *cargo_memo(struct cargo *cargo, const char *name)
{
    size_t *place = map_put(&cargo->index, hash_text(name));
    if (!*place) {
        *PUSH(cargo->memos, cargo->memo_count) = (struct memo){
            xstrdup(name), xstrdup(""), xstrdup(""), xstrdup(""), xstrdup(""), false, false};
        *place = cargo->memo_count;
    }
    return &cargo->memos[*place - 1];
}

void cargo_open(struct cargo *cargo, const char *own_state, const char *home)
{
    cargo->index = MAP_OF(size_t);
    cargo->store = xprintf("%s/carried/%s", own_state, home ? path_name(home) : "%temporary");
    if (disk_read("/", cargo->store, STORE_LIMIT, &cargo->stored) < 0)
        return;
    AUTO_BUF struct buf text = {0};
    buf_add(&text, cargo->stored.data, cargo->stored.size);
    struct record_reader reader = record_reader(&text, false);
    struct record record;
    if (record_header(&reader, FORMAT, 1) < 0)
        return;
    for (int more; (more = record_next(&reader, &record));) {
        if (more < 0 || !record_is(&record, "file") || record.count < 5)
            continue;
        struct memo *memo = cargo_memo(cargo, record.field[0]);
        cargo_note(&memo->owner, record.field[1]);
        cargo_note(&memo->stamp, record.field[2]);
        cargo_note(&memo->text, record.field[3]);
        cargo_note(&memo->said, record.field[4]);
    }
}

void cargo_add(struct cargo *cargo, const char *name, enum carried_kind kind, const char *bytes,
               size_t size)
{
    struct cargo_file *file = PUSH(cargo->files, cargo->file_count);
    *file = (struct cargo_file){xstrdup(name), kind, {0}};
    buf_add(&file->content, bytes, size);
}

void cargo_save(const struct cargo *cargo, bool shown)
{
    AUTO_BUF struct buf text = {0};
    record_add(&text, FORMAT, "i", 1);
    const size_t empty = text.size;
    for (const struct memo *memo = cargo->memos; memo < cargo->memos + cargo->memo_count; memo++) {
        const char *said = memo->news && !shown ? "" : memo->said;
        if (*memo->owner || *said)
            record_add(&text, "file", "sssss", memo->name, memo->owner, memo->stamp, memo->text,
                       said);
    }
    if (cargo->stored.size ? strcmp(cargo->stored.data, text.data) == 0 : text.size == empty)
        return;
    AUTO_FREE char *directory = path_parent(cargo->store);
    AUTO_FREE char *draft = xprintf("%s/%%draft.XXXXXX", directory);
    (void)mkdir(directory, 0700);
    AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0 && (write_all(fd, text.data, text.size) < 0 || rename(draft, cargo->store) < 0))
        unlink(draft);
}

void cargo_free(struct cargo *cargo)
{
    for (size_t i = 0; i < cargo->file_count; i++) {
        free(cargo->files[i].name);
        buf_free(&cargo->files[i].content);
    }
    for (size_t i = 0; i < cargo->memo_count; i++) {
        free(cargo->memos[i].name);
        free(cargo->memos[i].owner);
        free(cargo->memos[i].stamp);
        free(cargo->memos[i].text);
        free(cargo->memos[i].said);
    }
    free(cargo->files);
    free(cargo->memos);
    free(cargo->store);
    map_clear(&cargo->index);
    buf_free(&cargo->stored);
    *cargo = (struct cargo){0};
}
