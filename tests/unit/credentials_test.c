#include "unit.h"

#include "base/error.h"
#include "broker/net/http.h"
#include "policy/credentials.h"

#include <string.h>

#define LINE "K url=https://a.example/v1 base=B"

TEST(a_line_gives_all_its_fields)
{
    AUTO_CREDENTIAL struct credential it = {.port = 0};
    assert_int_equal(credential_parse(RULING_ASK,
                                      "K URL=HTTPS://A.example:8443/v1/ base=B "
                                      "from=command:pass 'a b' 'optional' ca=~/ca optional",
                                      &it),
                     0);
    assert_string_equal(it.site, "https://a.example:8443");
    assert_string_equal(it.host, "a.example");
    assert_string_equal(it.prefix, "/v1");
    assert_int_equal(it.port, 8443);
    assert_int_equal(it.from.count, 3);
    assert_string_equal(it.from.item[1], "a b");
    assert_string_equal(it.ca, "~/ca");
    assert_true(it.optional);
}

TEST(a_bad_line_is_refused_without_being_quoted)
{
    static const char *const lines[] = {
        "sk-1",
        "K=sk-1",
        "K base=B",
        "K url=http://a base=B",
        "K url=https://sk-1@a base=B",
        "K url=https://a:0 base=B",
        "K url=https://a/?k=sk-1 base=B",
        "K url=https://a base=K",
        LINE " sk-1",
        LINE " from=sk-1",
        LINE " from=file:sk-1",
        LINE " header=X:sk-1",
        LINE " base=C",
        LINE " from=command:a 'sk-1",
    };
    for (size_t i = 0; i < COUNT(lines); i++) {
        assert_true(credential_check(lines[i]) < 0);
        assert_null(strstr(failure(), "sk-1"));
    }
}

TEST(no_spelling_of_a_path_leaves_the_prefix)
{
    static const char *const inside[] = {"/v1", "/v1?a=/../", "/v1/a..b", "/v1/a%2Fb", "/v1/%"};
    static const char *const outside[] = {"/v10",         "/v1/..",       "/v1/..?a",  "/v1/%2E./x",
                                          "/v1/..%2fx",   "/v1/..\\x",    "/v1/..;/x", "/v1/a b",
                                          "/v1/%252e./x", "https://a/v1", "",          "/v1/a#"};
    for (size_t i = 0; i < COUNT(inside); i++)
        assert_true(url_path_is_below("/v1", inside[i]));
    for (size_t i = 0; i < COUNT(outside); i++)
        assert_false(url_path_is_below("/v1", outside[i]));
}

TEST(an_ambiguous_head_is_refused)
{
    static const char *const headers[] = {
        "Content-Length: 1\r\nTransfer-Encoding: chunked",
        "Content-Length: 0\r\nContent-Length: 1",
        "Content-Length: -1",
        "Transfer-Encoding: gzip",
        "A : b",
        "A: b\r\n c",
        "A: b\nC: d",
        "A: b\rC: d",
        "A: b\x7f",
        "A: b\n",
    };
    for (size_t i = 0; i < COUNT(headers); i++) {
        AUTO_BUF struct buf in = {0};
        AUTO_HTTP_REQUEST struct http_request request = {0};
        buf_printf(&in, "POST / HTTP/1.1\r\n%s\r\n\r\n", headers[i]);
        assert_true(http_take_head(&in, &request) < 0);
    }
}

TEST(a_chunked_request_may_come_byte_by_byte)
{
    const char *text = "PUT /a HTTP/1.1\r\nTransfer-Encoding: Chunked \r\n\r\n"
                       "2;x\r\nab\r\n1\r\nc\r\n0\r\nT: v\r\n\r\nNEXT";
    AUTO_BUF struct buf in = {0};
    AUTO_HTTP_REQUEST struct http_request request = {0};
    char body[16] = "";
    for (int head = 0; *text; text++) {
        buf_add(&in, text, 1);
        if (head)
            assert_true(http_take_body(&request.body, &in, body + strlen(body), 1) >= 0);
        else
            assert_true((head = http_take_head(&in, &request)) >= 0);
    }
    assert_string_equal(body, "abc");
    assert_string_equal(in.data, "NEXT");
    assert_int_equal(request.body.state, BODY_DONE);
}

TEST(a_key_is_masked_wherever_the_stream_is_cut)
{
    const char *text = "a aab aaab aa\n";
    for (size_t cut = 0; cut <= strlen(text); cut++) {
        AUTO_BUF struct buf held = {0};
        AUTO_BUF struct buf out = {0};
        buf_add(&held, text, cut);
        const size_t ready = mask_key(&held, "aab");
        buf_add(&out, held.data, ready);
        buf_shift(&held, ready);
        buf_text(&held, text + cut);
        buf_add(&out, held.data, mask_key(&held, "aab"));
        assert_string_equal(out.data, "a *** a*** aa\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_gives_all_its_fields),
        cmocka_unit_test(a_bad_line_is_refused_without_being_quoted),
        cmocka_unit_test(no_spelling_of_a_path_leaves_the_prefix),
        cmocka_unit_test(an_ambiguous_head_is_refused),
        cmocka_unit_test(a_chunked_request_may_come_byte_by_byte),
        cmocka_unit_test(a_key_is_masked_wherever_the_stream_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
