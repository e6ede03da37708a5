/* Any sums load or are a later release's. What is read can be written and read again, even after a
 * torn line, and kept bytes are given only if they have the digest. Input lines get a seal unless
 * they begin with '!'. */
#include "history/sums.h"
#include "fuzz.h"
#include "history/left.h"

#define STORE "store"

static const char kept[] = "kept bytes";

static void write_again(const struct sum *sum, void *out)
{
    CHECK(sum->kind < SUM_KINDS && sum->path);
    sums_add(out, sum);
}

static void look_up(const struct sum *sum, void *sums)
{
    AUTO_BUF struct buf bytes = {0};
    if (sum->kind == SUM_SAVED && digest_is_known(sum->digest))
        CHECK(digest_is_known(sums_of_blob(sums, sum->number)));
    if (sum->kind == SUM_LEFT && digest_is_known(sum->digest))
        CHECK(digest_is_known(
            sums_of_result(sums, &(struct entry){.time = sum->number, .node = sum->node})));
    if (sums_read_kept(sums, STORE, sum->digest, sum->node.size, &bytes) == 0)
        CHECK(digest_equals(digest_bytes(bytes.data, bytes.size), sum->digest));
    else
        CHECK(bytes.size == 0);
}

static void recall(const struct sum *sum, void *left)
{
    left_recall(left, sum);
    CHECK(((struct left *)left)->room >= 0);
}

static void put_sums(const struct buf *input)
{
    AUTO_LINES struct strings lines = lines_of(input);
    AUTO_BUF struct buf text = {0}, pack = copy_of(kept, strlen(kept));
    const struct sum sound = {SUM_LEFT, .digest = digest_bytes(pack.data, pack.size),
                              .node.size = (int64_t)pack.size};
    sums_add(&text, &sound);
    for (size_t i = 0; i < lines.count; i++) {
        if (!*lines.item[i])
            continue;
        const bool sealed = *lines.item[i] != '!';
        buf_printf(&text, "%s%s", lines.item[i], sealed ? "\n" : i + 1 < lines.count ? "!\n" : "!");
        if (sealed)
            record_seal(&text);
    }
    put_file(STORE "/" SUMS_NAME, &text);
    put_file(STORE "/" PACK_NAME, &pack);
}

static void fuzz(struct buf *input)
{
    CLEANUP(sums_free) struct sums sums = {0};
    CLEANUP(left_free) struct left left = LEFT_INIT(STORE);
    AUTO_BUF struct buf first = {0}, second = {0};
    int64_t offset = 0;
    put_sums(input);
    const int result = sums_load(STORE, &sums);
    CHECK(result == 0 || result == -EPROTONOSUPPORT);
    if (result < 0)
        return;
    CHECK(sums_scan(STORE, &(int64_t){0}, look_up, &sums) == 0);
    CHECK(sums_scan(STORE, &(int64_t){0}, recall, &left) == 0);
    CHECK(sums_scan(STORE, &offset, write_again, &first) == 0 && first.size);
    AUTO_CLOSE int fd = sums_open(STORE);
    CHECK(sums_write(fd, &first) == 0);
    CHECK(sums_scan(STORE, &offset, write_again, &second) == 0 && same_bytes(&first, &second));
    CHECK(offset == lseek(fd, 0, SEEK_END));
}
