/* The credential service reads a request the same however it is cut into packets, and no cut lets
 * a key past the mask. */
#include "broker/net/http.h"
#include "fuzz.h"

#define KEY "abab1"

/* Gives the head and the body, or false if the request is refused or unfinished. */
static bool read_request(const struct buf *input, size_t step, struct buf *out)
{
    AUTO_HTTP_REQUEST struct http_request request = {0};
    AUTO_BUF struct buf in = {0};
    char part[16];
    int got = 0;
    for (size_t at = 0; got >= 0 && at < input->size; at += step) {
        buf_add(&in, input->data + at, input->size - at < step ? input->size - at : step);
        if (!request.text && (got = http_take_head(&in, &request)) <= 0)
            continue;
        while ((got = http_take_body(&request.body, &in, part, sizeof part)) > 0)
            buf_add(out, part, (size_t)got);
    }
    if (got < 0 || !request.text || request.body.state != BODY_DONE)
        return false;
    record_add(out, "head", "ssl", request.method, request.target, (int64_t)in.size);
    for (size_t i = 0; i < request.header_count; i++) {
        CHECK(is_printable(request.header[i].name) && !strpbrk(request.header[i].value, "\r\n"));
        record_add(out, "header", "ss", request.header[i].name, request.header[i].value);
    }
    return true;
}

static void check_mask(const struct buf *input, size_t step)
{
    AUTO_BUF struct buf held = {0}, out = {0};
    for (size_t at = 0; at < input->size; at += step) {
        buf_add(&held, input->data + at, input->size - at < step ? input->size - at : step);
        const size_t free_to_go = mask_key(&held, KEY);
        buf_add(&out, held.data, free_to_go);
        buf_shift(&held, free_to_go);
    }
    CHECK(held.size < strlen(KEY));
    buf_add(&out, held.size ? held.data : "", held.size);
    CHECK(out.size == input->size && !memmem(out.data, out.size, KEY, strlen(KEY)));
}

static void fuzz(struct buf *input)
{
    const size_t step = input->size % 7 + 1;
    AUTO_BUF struct buf whole = {0}, cut = {0};
    const bool accepted = read_request(input, input->size, &whole);
    CHECK(read_request(input, step, &cut) == accepted);
    CHECK(!accepted || same_bytes(&whole, &cut));
    check_mask(input, step);
}
