#include "history/writer.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int cannot_write(const struct writer *writer, int error)
{
    return fail(error, "cannot write the journal in %s: %m", writer->history->context->store);
}

int writer_open(struct history *history, struct writer *ret)
{
    AUTO_CLOSE int store =
        or_errno(open(history->context->store, O_PATH | O_DIRECTORY | O_CLOEXEC));
    *ret = (struct writer){.history = history, .fd = store < 0 ? store : journal_open(store)};
    if (ret->fd < 0)
        return cannot_write(ret, ret->fd);
    ret->offset = lseek(ret->fd, 0, SEEK_END);
    return ret->offset < 0 ? cannot_write(ret, errno) : 0;
}

const struct version *writer_add(struct writer *writer, struct entry entry)
{
    int64_t offset = writer->offset + (int64_t)writer->out.size;
    entry.time = time_now();
    journal_add(&writer->out, &entry);
    return history_take(writer->history, &entry, offset);
}

/* A line that a full disk tore would read as damage. */
static int append(const struct writer *writer)
{
    const int result = write_all(writer->fd, writer->out.data, writer->out.size);
    const off_t written = result < 0 ? lseek(writer->fd, 0, SEEK_END) - writer->offset : 0;
    if (written <= 0 || (size_t)written > writer->out.size)
        return result;
    const char *end = memrchr(writer->out.data, '\n', (size_t)written);
    TRY(or_errno(ftruncate(writer->fd, writer->offset + (end ? end + 1 - writer->out.data : 0))));
    return result;
}

int writer_flush(struct writer *writer)
{
    if (!writer->error)
        writer->error = append(writer);
    writer->offset += (int64_t)writer->out.size;
    writer->flushed = time_steady();
    buf_cut(&writer->out, 0);
    return writer->error ? cannot_write(writer, writer->error) : 0;
}

int writer_sync(struct writer *writer)
{
    TRY(writer_flush(writer));
    writer->error = or_errno(syncfs(writer->fd));
    return writer->error ? cannot_write(writer, writer->error) : 0;
}

void writer_close(struct writer *writer)
{
    if (writer->history)
        close_at(&writer->fd);
    buf_free(&writer->out);
}
