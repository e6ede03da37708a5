#include "policy/hosts.h"

#include "base/error.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

enum { LONGEST_NAME = 253, HIGHEST_PORT = 65535, MOST_COMPARISONS = 50000000 };

enum pattern_form { FORM_ANY, FORM_BELOW, FORM_NAME, FORM_RANGE };

struct pattern {
    enum pattern_form form;
    struct endpoint at; /* as typed, with its star or its bits */
    struct range range;
    bool local; /* a range that is not all public */
};

struct host_rule {
    struct pattern pattern;
    enum ruling ruling;
    const char *origin;
};

struct rules {
    struct host_rule *item;
    size_t count;
    bool closed;     /* what no rule matches is denied */
    bool restricted; /* see hosts_restrict */
};

static void rules_free(struct rules *rules)
{
    free(rules->item);
}
#define AUTO_RULES CLEANUP(rules_free)

static bool parse_port(const char *text, int *ret)
{
    const size_t digits = strspn(text, DIGITS);
    *ret = digits <= 5 && !text[digits] ? (int)strtol(text, NULL, 10) : 0;
    return *ret > 0 && *ret <= HIGHEST_PORT;
}

static bool split_port(const char *text, struct endpoint *ret)
{
    const bool bracket = *text == '[';
    const char *host = text + bracket, *end = strchrnul(host, bracket ? ']' : ':');
    if (bracket && (!*end || !memchr(host, ':', (size_t)(end - host))))
        return false;
    if (!bracket && *end && strchr(end + 1, ':'))
        end = strchr(end, '\0');
    const char *rest = end + bracket;
    size_t length = (size_t)(end - host);
    length -= length > 1 && host[length - 1] == '.' && host[length - 2] != '*';
    *ret = (struct endpoint){.port = 0};
    if (length > LONGEST_NAME)
        return false;
    for (size_t i = 0; i < length; i++)
        ret->host[i] = (char)tolower((unsigned char)host[i]);
    return !*rest || (*rest == ':' && parse_port(rest + 1, &ret->port));
}

/* The resolver would take 2130706433 or 0x7f.1 for an address, which no rule would match. */
static bool is_name(const char *text)
{
    struct in_addr number;
    const char *dot = strrchr(text, '.'), *last = dot ? dot + 1 : text;
    return !text[strspn(text, "abcdefghijklmnopqrstuvwxyz-_." DIGITS)] && *text != '.' &&
           !strstr(text, "..") && last[strspn(last, DIGITS)] && !inet_aton(text, &number);
}

static bool parse_pattern(const char *text, struct pattern *ret)
{
    *ret = (struct pattern){.form = FORM_ANY};
    if (!split_port(text, &ret->at))
        return false;
    const char *host = ret->at.host;
    if (strcmp(host, "*") == 0)
        return true;
    if (range_parse(host, &ret->range)) {
        ret->form = FORM_RANGE;
        ret->local = range_classify(&ret->range) != ADDRESS_PUBLIC;
        return true;
    }
    ret->form = strncmp(host, "*.", 2) == 0 ? FORM_BELOW : FORM_NAME;
    return is_name(ret->form == FORM_BELOW ? host + 2 : host);
}

static bool parse_one_host(const char *text, struct pattern *ret)
{
    return parse_pattern(text, ret) && !strpbrk(ret->at.host, "*/");
}

int endpoint_parse(const char *text, int default_port, struct endpoint *ret)
{
    struct pattern pattern;
    if (!parse_one_host(text, &pattern))
        return fail(EINVAL, "\"%.300s\" is not a host (write example.com or example.com:443)",
                    text);
    *ret = pattern.at;
    ret->port = ret->port ? ret->port : default_port;
    return 0;
}

char *endpoint_text(const char *host, int port)
{
    if (!port)
        return xstrdup(host);
    return strchr(host, ':') ? xprintf("[%s]:%d", host, port) : xprintf("%s:%d", host, port);
}

static int add_word(struct rules *rules, const char *word, enum ruling ruling, const char *origin)
{
    static const char *const loopback[] = {"127.0.0.0/8", "::1"};
    struct host_rule rule = {.ruling = ruling, .origin = origin};
    if (strcasecmp(word, "all") == 0 || strcasecmp(word, "none") == 0)
        return fail(EINVAL, "\"%s\" cannot be part of a list of hosts (* is every host)", word);
    if (!parse_pattern(word, &rule.pattern))
        return fail(EINVAL,
                    "\"%.300s\" is not a host (write example.com, *.example.com:443, 192.0.2.0/24 "
                    "or [2001:db8::1]:443, with no scheme or path)",
                    word);
    if (rules->count >= MOST_HOST_RULES)
        return fail(E2BIG, "there are more than %d hosts (use wildcards)", MOST_HOST_RULES);
    *PUSH(rules->item, rules->count) = rule;
    const struct endpoint typed = rule.pattern.at;
    for (size_t i = 0; i < COUNT(loopback) && strcmp(typed.host, "localhost") == 0; i++) {
        parse_pattern(loopback[i], &rule.pattern);
        rule.pattern.at.port = typed.port;
        *PUSH(rules->item, rules->count) = rule;
    }
    return 0;
}

static int add_list(struct rules *rules, const char *list, enum ruling ruling, const char *origin)
{
    CLEANUP(strings_free) struct strings words = {0};
    if (strcasecmp(list, "none") != 0)
        split_words(list, &words);
    for (size_t i = 0; i < words.count; i++)
        TRY(add_word(rules, words.item[i], ruling, origin));
    return 0;
}

int hosts_check_list(const char *list)
{
    AUTO_RULES struct rules rules = {0};
    return add_list(&rules, list, RULING_ALLOW, NULL);
}

int hosts_check_choice(const char *value)
{
    return strcasecmp(value, "all") == 0 ? 0 : hosts_check_list(value);
}

int hosts_parse_publish(const char *word, int *ret_outer, int *ret_inner)
{
    const char *colon = strchrnul(word, ':');
    AUTO_FREE char *outer = xmemdup(word, (size_t)(colon - word));
    if (!parse_port(outer, ret_outer) || !parse_port(*colon ? colon + 1 : word, ret_inner))
        return fail(EINVAL, "\"%s\" is not a port from 1 to %d (write 3000, or 8080:3000)", word,
                    HIGHEST_PORT);
    return 0;
}

int hosts_check_publish(const char *list)
{
    CLEANUP(strings_free) struct strings words = {0};
    split_words(list, &words);
    int outer, inner;
    for (size_t i = 0; i < words.count; i++)
        TRY(hosts_parse_publish(words.item[i], &outer, &inner));
    return 0;
}

/* As add_list, with the hosts of all `needs` lines for the word "needed". */
static int add_expanded(struct rules *rules, const struct terms *terms, const struct term *line,
                        enum ruling ruling)
{
    CLEANUP(strings_free) struct strings words = {0};
    if (strcasecmp(line->value, "none") != 0)
        split_words(line->value, &words);
    for (size_t i = 0; i < words.count; i++) {
        const bool needed = strcasecmp(words.item[i], "needed") == 0;
        if (!needed)
            TRY(add_word(rules, words.item[i], ruling, line->origin));
        for (const struct term *it = terms->item; needed && it < terms->item + terms->count; it++)
            if (strcmp(it->section, "network") == 0 && strcmp(it->key, "needs") == 0)
                TRY(add_list(rules, it->value, ruling, it->origin));
    }
    return 0;
}

/* After a failure the rules deny everything. */
static int read_rules(const struct terms *terms, struct rules *ret)
{
    const struct term *choice = terms_last(terms, "network", "hosts");
    const bool all = choice && strcasecmp(choice->value, "all") == 0;
    ret->closed = ret->restricted = choice && !all;
    for (size_t i = 0; i < terms->count; i++) {
        const struct term *it = &terms->item[i];
        const int ruling = choice && it == choice && !all ? RULING_ALLOW : ruling_parse(it->key);
        if (strcmp(it->section, "network") != 0 || ruling < 0 ||
            (choice && it < choice && ruling != RULING_DENY))
            continue;
        ret->closed |= !all && ruling != RULING_DENY;
        ret->restricted |= !all || ruling != RULING_ALLOW;
        if (add_expanded(ret, terms, it, (enum ruling)ruling) < 0) {
            *ret = (struct rules){ret->item, 0, true, true};
            return fail(EINVAL, "%s: %s", it->origin, failure());
        }
    }
    return 0;
}

static bool covers(const struct pattern *outer, const struct pattern *inner)
{
    if (outer->at.port && outer->at.port != inner->at.port)
        return false;
    if (outer->form == FORM_ANY)
        return true;
    if (outer->form == FORM_RANGE || inner->form == FORM_RANGE)
        return outer->form == inner->form && range_covers(&outer->range, &inner->range);
    if (outer->form == FORM_NAME)
        return strcmp(outer->at.host, inner->at.host) == 0;
    const char *suffix = outer->at.host + 1, *name = inner->at.host;
    return strlen(name) > strlen(suffix) &&
           strcmp(name + strlen(name) - strlen(suffix), suffix) == 0;
}

static int weight(const struct host_rule *rule)
{
    const struct pattern *it = &rule->pattern;
    const int host = it->form == FORM_RANGE  ? it->range.bits + 2
                     : it->form == FORM_NAME ? HOST_SIZE
                                             : (int)strlen(it->at.host);
    return (host * 2 + (it->at.port != 0)) * (RULING_DENY + 1) + (int)rule->ruling;
}

static struct host_verdict judge(const struct rules *rules, const struct pattern *host)
{
    if (!rules->restricted)
        return (struct host_verdict){RULING_ALLOW, NULL, false};
    const struct host_rule *best = NULL;
    for (size_t i = 0; i < rules->count; i++) {
        const struct host_rule *it = &rules->item[i];
        if (host->local && it->pattern.form == FORM_ANY && it->ruling != RULING_DENY)
            continue;
        if (covers(&it->pattern, host) && (!best || weight(it) > weight(best)))
            best = it;
    }
    if (best)
        return (struct host_verdict){best->ruling, best->origin, best->pattern.form == FORM_RANGE};
    return (struct host_verdict){rules->closed || host->local ? RULING_DENY : RULING_ALLOW, NULL,
                                 false};
}

static bool parse_target(const char *host, int port, struct pattern *ret)
{
    if (!parse_one_host(host, ret) || ret->at.port)
        return false;
    ret->at.port = port;
    return true;
}

struct host_verdict hosts_judge(const struct terms *terms, const char *host, int port)
{
    AUTO_RULES struct rules rules = {0};
    struct pattern target;
    if (!parse_target(host, port, &target) || read_rules(terms, &rules) < 0)
        return (struct host_verdict){RULING_DENY, "a malformed host or rule", false};
    return judge(&rules, &target);
}

bool hosts_restrict(const struct terms *terms)
{
    AUTO_RULES struct rules rules = {0};
    return read_rules(terms, &rules) < 0 || rules.restricted;
}

bool hosts_children_only(const struct terms *terms)
{
    const struct term *term = terms_last(terms, "network", "children-only");
    bool yes = false;
    return term && (parse_bool(term->value, &yes) < 0 || yes);
}

bool hosts_list_has(const char *list, const char *host, int port)
{
    AUTO_RULES struct rules rules = {0};
    struct pattern target;
    if (!parse_target(host, port, &target) || add_list(&rules, list, RULING_ALLOW, NULL) < 0)
        return false;
    for (size_t i = 0; i < rules.count; i++)
        if (covers(&rules.item[i].pattern, &target))
            return true;
    return false;
}

/* The hosts and ports at which two sets of rules can differ. */
struct samples {
    struct rules hosts;
    int *ports;
    size_t port_count;
};

static void samples_free(struct samples *samples)
{
    rules_free(&samples->hosts);
    free(samples->ports);
}

static void add_samples(struct samples *samples, const struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        const int port = rules->item[i].pattern.at.port;
        struct host_rule sample = rules->item[i];
        *PUSH(samples->hosts.item, samples->hosts.count) = sample;
        /* `*` tells the public part of a range from the rest. */
        if (TAKE(sample.pattern.local, false) && range_has_public(&sample.pattern.range))
            *PUSH(samples->hosts.item, samples->hosts.count) = sample;
        size_t known = 0;
        while (known < samples->port_count && samples->ports[known] != port)
            known++;
        if (known == samples->port_count)
            *PUSH(samples->ports, samples->port_count) = port;
    }
}

/* Two host patterns are nested or apart. So each stands for the hosts that it alone matches, and
 * port 0 for the ports that no rule names. */
int hosts_within(const struct terms *inner, const struct terms *outer)
{
    AUTO_RULES struct rules narrow = {0};
    AUTO_RULES struct rules wide = {0};
    AUTO_RULES struct rules rest = {0};
    TRY(read_rules(inner, &narrow));
    TRY(read_rules(outer, &wide));
    TRY(add_list(&rest, "*, 127.0.0.1", RULING_ALLOW, NULL));
    CLEANUP(samples_free) struct samples samples = {0};
    add_samples(&samples, &narrow);
    add_samples(&samples, &wide);
    add_samples(&samples, &rest);
    if ((uint64_t)samples.hosts.count * samples.hosts.count * samples.port_count > MOST_COMPARISONS)
        return fail(E2BIG, "there are too many hosts and ports to compare (use wildcards)");
    for (size_t i = 0; i < samples.hosts.count * samples.port_count; i++) {
        struct pattern host = samples.hosts.item[i / samples.port_count].pattern;
        host.at.port = samples.ports[i % samples.port_count];
        if (judge(&narrow, &host).ruling < judge(&wide, &host).ruling) {
            AUTO_FREE char *text = endpoint_text(host.at.host, host.at.port);
            return fail(EPERM, "the parent context may not freely reach %s", text);
        }
    }
    return 0;
}
