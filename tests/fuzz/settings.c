/* Other programs' settings, in the format that the first byte picks. What was read can be written
 * and read again without change, merging and sieving keep it so, and no password survives in a URL
 * whatever stands before it. */
#include "settings/settings.h"
#include "fuzz.h"
#include "policy/carry_line.h"
#include "settings/sieve.h"

static void check_stable(const struct syntax *syntax, const struct value *table)
{
    AUTO_BUF struct buf once = {0}, twice = {0};
    AUTO_VALUE struct value again = {0};
    syntax->write(table, &once);
    /* Only TOML's reader and writer are both ours and lose nothing. */
    const int result = settings_read(syntax, once.data, once.size, &again);
    if (syntax != &syntax_toml)
        return;
    CHECK(result == 0);
    syntax->write(&again, &twice);
    CHECK(same_bytes(&once, &twice));
}

static void check_scrubbing(const struct secrecy *secrecy, const char *text)
{
    AUTO_FREE char *planted = xprintf("%s\nhttps://me:\x01\x02\x03@host", text);
    AUTO_BUF struct buf value = {0}, prose = {0};
    CHECK(scrub_value(secrecy, planted, &value) && scrub_prose(secrecy, planted, &prose));
    CHECK(strstr(text, "\x02") || (!strstr(value.data, "\x02") && !strstr(prose.data, "\x02")));
    (void)scrub_has_private_key(text, strlen(text));
}

static void fuzz(struct buf *input)
{
    static const struct syntax *const all[] = {&syntax_ini, &syntax_json, &syntax_toml,
                                               &syntax_yaml};
    char *names[] = {"*token", "*key"}, *prefixes[] = {"sk-"}, *paths[] = {"*.a"};
    const struct secrecy secrecy = {{names, COUNT(names)}, {prefixes, COUNT(prefixes)}};
    const struct strings some = {paths, COUNT(paths)}, none = {0};
    if (!input->size)
        return;
    const char *text = input->data + 1;
    check_scrubbing(&secrecy, text);
    AUTO_CARRY_LINE struct carry_line line = {0};
    CHECK(carry_line_parse(text, &line) < 0 || *line.target != '/');

    const struct syntax *syntax = all[(unsigned char)*input->data % COUNT(all)];
    AUTO_VALUE struct value table = {0}, copy = {0};
    if (settings_read(syntax, text, input->size - 1, &table) < 0 || table.kind != VALUE_TABLE)
        return;
    check_stable(syntax, &table);
    value_merge(&copy, &table, MERGE_REPLACE);
    CLEANUP(strings_free) struct strings removed = {0};
    sieve_secrets(&(struct sieve){&secrecy, &none, &some, &none, &some, NULL}, &copy, &removed);
    check_stable(syntax, &copy);
    value_subtract(&table, &copy, NULL);
    value_merge(&table, &copy, MERGE_APPEND);
    sieve_only(&table, &some);
    check_stable(syntax, &table);
}
