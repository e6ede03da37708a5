/* Any bytes pass through a field unchanged, a seal shows any one changed byte, and numbers are read
 * as libc reads them. */
#include "fuzz.h"

static void check_field(const struct buf *input)
{
    AUTO_BUF struct buf line = {0};
    record_add(&line, "key", "b", input->data, input->size);
    record_seal(&line);
    buf_cut(&line, line.size - 1);
    CHECK(is_printable(line.data) && strlen(line.data) == line.size);
    AUTO_BUF struct buf flipped = copy_of(line.data, line.size);
    struct record record;
    flipped.data[input->size % line.size] ^= input->data[0] | 1;
    CHECK(record_parse(flipped.data, flipped.size, true, &record) < 0);
    CHECK(record_parse(line.data, line.size, true, &record) == 0 && record.count == 1);
    CHECK(record.size[0] == input->size && !memcmp(record.field[0], input->data, input->size));
}

static void fuzz(struct buf *input)
{
    check_field(input);
    struct record_reader reader = record_reader(input, false);
    struct record record;
    for (int got; (got = record_next(&reader, &record)) != 0;) {
        for (size_t i = 0; got > 0 && i < record.count; i++) {
            int64_t number;
            char *end;
            CHECK(record.field[i][record.size[i]] == '\0');
            errno = 0;
            if (record_get(&record, i, "l", &number) == 0)
                CHECK(strtoll(record.field[i], &end, 10) == number && !*end && !errno);
        }
    }
}
