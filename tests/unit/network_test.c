#include "unit.h"

#include "broker/net/proxy_syntax.h"

#include <string.h>

/* "KEY=VALUE;KEY=VALUE" */
static struct terms terms_of(const char *lines)
{
    struct terms terms = {0};
    AUTO_FREE char *copy = xstrdup(lines);
    for (char *rest = copy, *line; (line = strsep(&rest, ";")) && *line;) {
        const char *key = strsep(&line, "=");
        terms_add(&terms, "network", key, line, "test");
    }
    return terms;
}

TEST(addresses_off_the_open_internet_are_known_in_every_form)
{
    static const char *const cases[][2] = {
        {"203.0.113.7", "public"},
        {"2001:db8::1", "public"},
        {"172.32.0.1", "public"},
        {"64:ff9b::203.0.113.7", "public"},
        {"127.9.9.9", "loopback"},
        {"::1", "loopback"},
        {"::ffff:127.0.0.1", "loopback"},
        {"2002:7f00:1::", "loopback"},
        {"0.0.0.0", "unspecified"},
        {"::", "unspecified"},
        {"172.31.255.255", "private"},
        {"64:ff9b::10.0.0.1", "private"},
        {"fd00::1", "private"},
        {"192.168.0.1", "private"},
        {"169.254.0.9", "link-local"},
        {"fe80::1", "link-local"},
        {"100.127.0.1", "carrier-grade NAT"},
        {"255.255.255.255", "reserved"},
        {"::127.0.0.1", "reserved"},
        {"nonsense", "reserved"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(address_class_name(address_classify(cases[i][0])), cases[i][1]);
}

TEST(malformed_patterns_are_refused)
{
    static const char *const bad[] = {
        "a..b",       "*a.b",   "a.*",        "*.",     "a:0", "a:65536",  "a:",    "[::1", "[a]",
        "2130706433", "0x7f.1", "1.2.3.4/33", "::/129", "a/b", "http://a", "a,all", "u@a"};
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_true(hosts_check_list(bad[i]) < 0);
    assert_int_equal(hosts_check_list("A.b., *.c:1 * *:443 10.0.0.0/8:22 ::1 [fd00::/8]:80"), 0);
}

TEST(the_most_specific_rule_wins_and_deny_wins_a_tie)
{
    static const struct {
        const char *lines, *host;
        int port;
        const char *ruling;
    } cases[] = {
        {"", "10.0.0.1", 1, "allow"},
        {"hosts=none", "a.test", 1, "deny"},
        {"deny=b.test", "a.test", 1, "allow"},
        {"allow=*.a.test", "x.y.A.test.", 1, "allow"},
        {"allow=*.a.test", "a.test", 1, "deny"},
        {"allow=*.a.test", "xa.test", 1, "deny"},
        {"allow=a.test:443", "a.test", 80, "deny"},
        {"deny=*.test;allow=*.a.test;ask=*", "x.a.test", 1, "allow"},
        {"deny=*.test;allow=*.a.test;ask=*", "elsewhere", 1, "ask"},
        {"deny=a.test;allow=a.test", "a.test", 1, "deny"},
        {"deny=a.test;allow=a.test:1", "a.test", 1, "allow"},
        {"allow=a.test;hosts=b.test", "a.test", 1, "deny"},
        {"deny=a.test;hosts=all", "a.test", 1, "deny"},
        {"allow=*", "10.0.0.1", 1, "deny"},
        {"allow=10.0.0.0/9", "::ffff:10.127.0.1", 1, "allow"},
        {"allow=10.0.0.0/9", "10.128.0.1", 1, "deny"},
        {"allow=::/0", "10.0.0.1", 1, "deny"},
        {"allow=*;deny=203.0.113.7", "64:ff9b::203.0.113.7", 1, "deny"},
        {"allow=localhost:5", "::1", 5, "allow"},
        {"allow=localhost:5", "127.0.0.1", 6, "deny"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_TERMS struct terms terms = terms_of(cases[i].lines);
        assert_string_equal(ruling_name(hosts_judge(&terms, cases[i].host, cases[i].port).ruling),
                            cases[i].ruling);
    }
}

static bool within(const char *inner_lines, const char *outer_lines)
{
    AUTO_TERMS struct terms inner = terms_of(inner_lines);
    AUTO_TERMS struct terms outer = terms_of(outer_lines);
    return hosts_within(&inner, &outer) == 0;
}

TEST(terms_are_within_others_only_if_nowhere_less_strict)
{
    assert_true(within("hosts=localhost", ""));
    assert_true(within("hosts=none", "hosts=none"));
    assert_true(within("hosts=x.a.test:1", "allow=*.a.test"));
    assert_true(within("ask=a.test", "allow=a.test"));
    assert_false(within("", "allow=*"));
    assert_false(within("allow=a.test", "ask=a.test"));
    assert_false(within("allow=a.test", "allow=a.test:1"));
    assert_false(within("allow=a.test", "allow=a.test;deny=a.test:25"));
    assert_false(within("allow=*.a.test", "allow=*.a.test;deny=x.a.test"));
    assert_false(within("allow=8.0.0.0/5", "allow=*"));
    assert_false(within("allow=*", "allow=*;deny=8.0.0.0/5")); /* which is public only in part */
    assert_true(within("allow=*", "allow=*;deny=10.0.0.0/8"));
}

TEST(a_request_is_passed_on_for_the_host_of_its_url_alone)
{
    static const char text[] = "POST http://A.test:81?q HTTP/1.1\r\nHost: b.test\r\n"
                               "Proxy-Authorization: x\r\nConnection: keep-alive\n"
                               "Content-Length: 2 \r\n\r\nhi";
    AUTO_PROXY_REQUEST struct proxy_request request = {0};
    for (size_t size = 0; size < strlen(text) - 2; size++)
        assert_int_equal(http_parse_request(text, size, &request), 0);
    assert_int_equal(http_parse_request(text, strlen(text), &request), strlen(text) - 2);
    assert_string_equal(request.to.host, "a.test");
    assert_int_equal(request.to.port, 81);
    assert_int_equal(request.body, 2);
    assert_string_equal(request.path, "/?q");
    assert_string_equal(request.fields.data,
                        "Host: A.test:81\r\nContent-Length: 2\r\nConnection: close\r\n\r\n");
}

TEST(a_request_that_could_be_read_in_two_ways_is_refused)
{
#define GET "GET http://a/ HTTP/1.1\r\n"
    static const char *const bad[] = {"GET / HTTP/1.1\r\n\r\n",
                                      "GET http://a@b/ HTTP/1.1\r\n\r\n",
                                      "GET\r\n\r\n",
                                      "\r\n\r\n",
                                      "CONNECT *.a:1 HTTP/1.1\r\n\r\n",
                                      GET "A: b\rC: d\r\n\r\n",
                                      GET " A: b\r\n\r\n",
                                      GET "Content-Length : 1\r\n\r\n",
                                      GET "Content-Length: -1\r\n\r\n",
                                      GET "Content-Length: 1\r\nContent-Length: 1\r\n\r\n",
                                      GET
                                      "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"};
    for (size_t i = 0; i < COUNT(bad); i++) {
        AUTO_PROXY_REQUEST struct proxy_request request = {0};
        assert_true(http_parse_request(bad[i], strlen(bad[i]), &request) < 0);
    }
    static char endless[HTTP_HEAD_LIMIT];
    memset(endless, 'a', sizeof endless);
    assert_true(http_parse_request(endless, sizeof endless, &(struct proxy_request){0}) < 0);
}

TEST(socks_gives_a_host_and_port_or_nothing)
{
    struct proxy_request request = {0};
    assert_int_equal(socks_parse_greeting("\5\2\2\0", 4), 4);
    assert_true(socks_parse_greeting("\5\1\2", 3) < 0);
    assert_int_equal(socks_parse_request("\5\1\0\3\3x.y\1", 9, &request), 0);
    assert_int_equal(socks_parse_request("\5\1\0\3\3x.y\1\273", 10, &request), 10);
    assert_string_equal(request.to.host, "x.y");
    assert_int_equal(request.to.port, 443);
    assert_int_equal(socks_parse_request("\5\1\0\1\177\0\0\2\0\1", 10, &request), 10);
    assert_string_equal(request.to.host, "127.0.0.2");
    assert_true(socks_parse_request("\5\1\0\3\3x\0y\1\273", 10, &request) < 0);
    assert_true(socks_parse_request("\5\3\0\3\3x.y\1\273", 10, &request) < 0);
}

TEST(the_users_proxy_variables_are_read_as_curl_reads_them)
{
    struct endpoint at;
    AUTO_BUF struct buf field = {0};
    assert_true(upstream_parse("socks5://p.test:1", &at, &field) < 0);
    assert_int_equal(upstream_parse("http://a:b%40@p.test:3128/", &at, &field), 0);
    assert_string_equal(field.data, "Proxy-Authorization: Basic YTpiQA==\r\n");
    assert_int_equal(at.port, 3128);
    assert_true(upstream_exempts("x, .test", &at));
    assert_true(upstream_exempts("*", &at));
    assert_false(upstream_exempts("est,p.test:1", &at));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_off_the_open_internet_are_known_in_every_form),
        cmocka_unit_test(malformed_patterns_are_refused),
        cmocka_unit_test(the_most_specific_rule_wins_and_deny_wins_a_tie),
        cmocka_unit_test(terms_are_within_others_only_if_nowhere_less_strict),
        cmocka_unit_test(a_request_is_passed_on_for_the_host_of_its_url_alone),
        cmocka_unit_test(a_request_that_could_be_read_in_two_ways_is_refused),
        cmocka_unit_test(socks_gives_a_host_and_port_or_nothing),
        cmocka_unit_test(the_users_proxy_variables_are_read_as_curl_reads_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
