#include "history/edits.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "history/archive.h"
#include "history/edits_make.h"
#include "history/sums.h"
#include "store/lookup.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EDITS_NAME "edits"
enum { EDITS_VERSION = 1, MAPPED_ABOVE = 64 << 10 };

/* All that a cache must agree with. */
struct origin {
    char format[16], release[48]; /* another may count turns otherwise */
    int64_t version, record_size;
    int64_t journal[2], sums[2]; /* size and time */
};

/* The edits follow, and then the names. */
struct header {
    struct origin origin;
    uint64_t count, names_size, damaged;
};

static void stamp(const char *store, const char *name, int64_t ret[2])
{
    AUTO_FREE char *path = path_join(store, name);
    struct node node = {0};
    (void)node_stat(AT_FDCWD, path, &node);
    ret[0] = node.size;
    ret[1] = node.mtime;
}

static struct origin origin_of(const char *store)
{
    struct origin origin = {"agentuser-edits", VERSION, EDITS_VERSION,
                            .record_size = sizeof(struct edit)};
    stamp(store, JOURNAL_NAME, origin.journal);
    stamp(store, SUMS_NAME, origin.sums);
    return origin;
}

static bool adopt(struct edits *edits, const struct origin *origin, const void *bytes, size_t size)
{
    const struct header *header = bytes;
    if (size <= sizeof *header || memcmp(&header->origin, origin, sizeof *origin) != 0 ||
        header->count > size || !header->names_size || header->names_size > size ||
        sizeof *header + header->count * sizeof(struct edit) + header->names_size != size ||
        ((const char *)bytes)[size - 1])
        return false;
    edits->item = (const void *)(header + 1);
    edits->count = header->count;
    edits->names = (const char *)(edits->item + edits->count);
    edits->names_size = header->names_size;
    edits->damaged = header->damaged;
    return true;
}

static bool read_cache(struct edits *edits)
{
    AUTO_FREE char *path = path_join(edits->context->store, EDITS_NAME);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return false;
    const struct origin origin = origin_of(edits->context->store);
    const size_t size = (size_t)status.st_size;
    if (size <= MAPPED_ABOVE)
        return read(fd, buf_reserve(&edits->bytes, size), size) == status.st_size &&
               adopt(edits, &origin, edits->bytes.data, size);
    void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
    if (mapping == MAP_FAILED)
        return false;
    edits->mapping = mapping;
    edits->mapped = size;
    return adopt(edits, &origin, mapping, size);
}

static int load(const struct context *context, bool catch_up, struct edits *ret)
{
    *ret = (struct edits){.context = context};
    if (read_cache(ret))
        return 0;
    if (catch_up)
        archive_catch_up(context->store, false);
    struct header header = {.origin = origin_of(context->store)};
    AUTO_BUF struct buf names = {0};
    bool damaged;
    buf_add(&ret->bytes, &header, sizeof header);
    TRY(edits_make(context, &ret->bytes, &names, &damaged));
    header.count = (ret->bytes.size - sizeof header) / sizeof(struct edit);
    header.names_size = names.size;
    header.damaged = damaged;
    memcpy(ret->bytes.data, &header, sizeof header);
    buf_add(&ret->bytes, names.data, names.size);
    adopt(ret, &header.origin, ret->bytes.data, ret->bytes.size);
    (void)store_replace_file(context->store, EDITS_NAME, &ret->bytes); /* or it is made again */
    return 0;
}

int edits_load(const struct context *context, struct edits *ret)
{
    return load(context, false, ret);
}

void edits_free(struct edits *edits)
{
    if (edits->mapping)
        munmap(edits->mapping, edits->mapped);
    buf_free(&edits->bytes);
    *edits = (struct edits){0};
}

int past_load(struct past *ret)
{
    *ret = (struct past){0};
    TRY(context_list(&ret->contexts, &ret->count));
    ret->edits = xcalloc(ret->count, sizeof *ret->edits);
    for (size_t i = 0; i < ret->count; i++)
        if (load(&ret->contexts[i], true, &ret->edits[i]) < 0)
            strings_add(&ret->failures, failure());
    return 0;
}

void past_free(struct past *past)
{
    for (size_t i = 0; past->edits && i < past->count; i++)
        edits_free(&past->edits[i]);
    free(past->edits);
    context_list_free(past->contexts, past->count);
    strings_free(&past->failures);
    *past = (struct past){0};
}
