#include "settings/scrub.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define DIGITS "0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define WORD UPPER LOWER DIGITS "_-"
#define TOKEN WORD ".+/=~"
#define ENDS " \t\r\n\"'`"

enum { NAME_TAIL = 96, TOKEN_RUN = 16, RANDOM_RUN = 24, LITERAL_LEAST = 6, URL_LIMIT = 4096 };

/* What to take out. */
struct span {
    const char *start, *end;
};

struct scan {
    const struct secrecy *secrecy;
    const char *text;
    bool prose;
    const char *url_end; /* of the latest URL */
};

bool scrub_is_secret_name(const struct secrecy *secrecy, const char *name, size_t length)
{
    char folded[2 * NAME_TAIL + 1], *end = folded;
    for (size_t i = length > NAME_TAIL ? length - NAME_TAIL : 0; i < length; i++) {
        const unsigned char letter = (unsigned char)name[i];
        if (i && isupper(letter) && islower((unsigned char)name[i - 1]))
            *end++ = '_';
        *end++ = (char)(isalnum(letter) ? tolower(letter) : '_');
    }
    /* KEY_2, "key" and key[] are all a key. */
    while (end > folded && !isalpha((unsigned char)end[-1]))
        end--;
    *end = '\0';
    for (size_t i = 0; i < secrecy->names.count; i++)
        if (fnmatch(secrecy->names.item[i], folded, 0) == 0)
            return true;
    return false;
}

static bool starts(const char *text, const char *with)
{
    return strncasecmp(text, with, strlen(with)) == 0;
}

/* The length of the reference to a variable that starts here, or 0. */
static size_t reference_length(const char *text, struct span *name)
{
    const size_t open = starts(text, "{env:") ? 5 : starts(text, "${") ? 2 : *text == '$';
    const size_t length =
        strspn(text + open, open > 1 ? UPPER LOWER DIGITS "_." : UPPER DIGITS "_");
    *name = (struct span){text + open, text + open + length};
    if (!open || !length || isdigit((unsigned char)*name->start))
        return 0;
    return open == 1 ? 1 + length : *name->end == '}' ? open + length + 1 : 0;
}

static size_t scheme_length(const char *text)
{
    return starts(text, "Bearer ") ? 7 : starts(text, "Basic ") || starts(text, "token ") ? 6 : 0;
}

char *scrub_variable(const char *text)
{
    struct span name;
    text += scheme_length(text);
    const size_t length = reference_length(text, &name);
    return length && !text[length] ? xmemdup(name.start, (size_t)(name.end - name.start)) : NULL;
}

bool scrub_has_private_key(const char *bytes, size_t size)
{
    static const char mark[] = "PRIVATE KEY-----";
    /* A program that looks for keys has the mark too, but no key behind it. */
    for (const char *at = bytes;
         (at = memmem(at, size - (size_t)(at - bytes), mark, strlen(mark)));) {
        at += strlen(mark);
        const char *body = at + strspn(at, " \r\n\\n");
        if (body > at && (strspn(body, TOKEN) >= LITERAL_LEAST))
            return true;
    }
    return false;
}

/* Whether the span only tells where the secret is to be had. */
static bool is_indirect(struct span span)
{
    struct span name;
    return span.start == span.end || starts(span.start, "$(") || starts(span.start, SCRUBBED) ||
           (*span.start == '*' && span.end - span.start == 1) ||
           span.start + reference_length(span.start, &name) == span.end;
}

/* From behind the "://". The span includes the @. */
static struct span find_login(struct scan *scan, const char *scheme, const char *start)
{
    const char *end = start;
    while (end - start < URL_LIMIT && !strchr(ENDS "<>", *end))
        end++;
    scan->url_end = end;
    const char *slash = memchr(start, '/', (size_t)(end - start));
    const size_t length = (size_t)((slash ? slash : end) - start);
    const char *at = memrchr(start, '@', length), *colon = memchr(start, ':', length);
    /* What follows the colon is no port, so it is a password with a slash in it. */
    if (!at && colon && *start != '[' && !strchr("${", colon[1]) &&
        colon + 1 + strspn(colon + 1, DIGITS) < start + length)
        at = memchr(colon, '@', (size_t)(end - colon));
    if (!at)
        return (struct span){0};
    const bool password = colon && colon < at;
    const bool web = starts(scheme, "http");
    if (password ? is_indirect((struct span){colon + 1, at})
                 : !web || is_indirect((struct span){start, at}) ||
                       (scan->prose && at - start < TOKEN_RUN))
        return (struct span){0};
    return (struct span){start, at + 1};
}

/* A proxy as pip and curl take it, with no scheme: USER:PASSWORD@HOST:PORT. */
static struct span find_bare_login(const char *text)
{
    const size_t length = strcspn(text, ENDS);
    const char *at = memrchr(text, '@', length), *port = memrchr(text, ':', length);
    const char *colon = memchr(text, ':', length);
    if (!at || !colon || colon > at || port < at || starts(colon, "://") ||
        port + 1 + strspn(port + 1, DIGITS) != text + length)
        return (struct span){0};
    return is_indirect((struct span){colon + 1, at}) ? (struct span){0}
                                                     : (struct span){text, at + 1};
}

static bool has_any(struct span span, const char *letters)
{
    for (const char *at = span.start; at < span.end; at++)
        if (strchr(letters, *at))
            return true;
    return false;
}

static size_t longest_run(struct span word)
{
    size_t most = 0, run = 0;
    for (const char *at = word.start; at < word.end; at++) {
        run = isalnum((unsigned char)*at) ? run + 1 : 0;
        most = run > most ? run : most;
    }
    return most;
}

static bool looks_like_token(const struct scan *scan, struct span word)
{
    const size_t run = word.end - word.start < TOKEN_RUN ? 0 : longest_run(word);
    if (run < TOKEN_RUN || !has_any(word, DIGITS UPPER))
        return false;
    for (size_t i = 0; i < scan->secrecy->prefixes.count; i++) {
        const char *prefix = scan->secrecy->prefixes.item[i];
        if (strncmp(word.start, prefix, strlen(prefix)) == 0)
            return true;
    }
    const bool alone = word.start == scan->text && !word.end[strspn(word.end, "=")];
    return !scan->prose && (alone || word.start < scan->url_end) && run >= RANDOM_RUN &&
           has_any(word, DIGITS) && has_any(word, UPPER) && has_any(word, LOWER);
}

/* A value in quotes, or else up to one of `ends`. */
static struct span value_at(const char *at, const char *ends)
{
    if (*at == '"' || *at == '\'')
        ends = *at++ == '"' ? "\"\r\n" : "'\r\n";
    at += scheme_length(at);
    return (struct span){at, at + strcspn(at, ends)};
}

/* NAME=literal as the shell has it. Less surely, and so only if the value looks it:
 * NAME = "literal", "name": "literal", ?name=literal, or Bearer literal. */
static struct span find_literal(const struct scan *scan, struct span word)
{
    const size_t length = (size_t)(word.end - word.start);
    const bool quoted = *word.end == '"' || *word.end == '\'';
    const char *sign = word.end + quoted + strspn(word.end + quoted, " ");
    const bool bearer = length == strlen("Bearer") && starts(word.start, "Bearer ");
    if (!bearer && *sign != '=' && *sign != ':')
        return (struct span){0};
    const char *at = bearer ? sign : sign + 1 + strspn(sign + 1, " ");
    const bool tight = *sign == '=' && at == word.end + 1, shouted = !has_any(word, LOWER);
    const bool in_quotes = *at == '"' || *at == '\'';
    if (!bearer && !in_quotes && !(tight && (shouted || word.start < scan->url_end)))
        return (struct span){0};
    at += in_quotes + scheme_length(at + in_quotes);
    const size_t size = in_quotes ? strcspn(at, ENDS "${\\") : strspn(at, TOKEN "@!");
    const struct span value = {at, at + size};
    const bool looks_it = has_any(value, DIGITS) && has_any(value, UPPER LOWER) &&
                          (size >= TOKEN_RUN || (shouted && !bearer));
    const bool ends =
        in_quotes ? *value.end == '"' || *value.end == '\'' : strchr(ENDS ";&", *value.end) != NULL;
    if (!((tight && shouted) || looks_it) || size < LITERAL_LEAST || !ends || strchr("/.~<", *at) ||
        !(bearer || scrub_is_secret_name(scan->secrecy, word.start, length)))
        return (struct span){0};
    return value;
}

/* name=VALUE, "name: VALUE" as in a header, --name VALUE, -u USER:VALUE, or Bearer VALUE. */
static struct span find_argument(const struct scan *scan, struct span word)
{
    const size_t length = (size_t)(word.end - word.start);
    const char *next = word.end + (*word.end == '"' && word.end[1] == ':');
    const char *after = *next ? next + 1 + strspn(next + 1, " ") : next;
    const bool leads = word.start == scan->text || strchr("\"'", word.start[-1]);
    if (starts(word.start, "Bearer "))
        return value_at(after, ENDS);
    if (starts(word.start, "-u ") || starts(word.start, "--user ")) {
        const struct span login = value_at(after, ENDS);
        const char *colon = memchr(login.start, ':', (size_t)(login.end - login.start));
        const bool ids = colon && strchr(DIGITS "$", *login.start);
        return colon && !ids ? (struct span){colon + 1, login.end} : (struct span){0};
    }
    /* A conda channel's https://host/t/TOKEN/name */
    if (word.start < scan->url_end && starts(word.start - 1, "/t/"))
        return value_at(next + 1, ENDS "/,");
    const bool named = *next == '=' || (*next == ':' && leads) ||
                       (*next == ' ' && *word.start == '-' && *after != '-');
    if (!named || !scrub_is_secret_name(scan->secrecy, word.start, length))
        return (struct span){0};
    if (*next == ':')
        return value_at(after, "\"'\r\n");
    return value_at(*next == '=' ? next + 1 : after, word.start < scan->url_end ? ENDS "&" : ENDS);
}

static bool scrub(struct scan *scan, struct buf *out)
{
    const char *copied = scan->text;
    for (const char *at = copied; *at;) {
        struct span word = {at, at}, secret = {0};
        while (isalnum((unsigned char)*word.end) || *word.end == '_' || *word.end == '-')
            word.end++;
        if (word.end == at) {
            at++;
            continue;
        }
        const bool url = *word.end == ':' && starts(word.end, "://");
        if (url)
            secret = find_login(scan, at, word.end + strlen("://"));
        else if (looks_like_token(scan, word))
            secret = (struct span){at, at + strspn(at, WORD ".")};
        else
            secret = scan->prose ? find_literal(scan, word) : find_argument(scan, word);
        at = word.end;
        if (!secret.start || (!url && is_indirect(secret)))
            continue;
        buf_add(out, copied, (size_t)(secret.start - copied));
        buf_text(out, url ? "" : SCRUBBED);
        copied = at = secret.end;
    }
    buf_text(out, copied);
    return copied != scan->text;
}

bool scrub_value(const struct secrecy *secrecy, const char *text, struct buf *out)
{
    const size_t quote = *text == '"' || *text == '\'';
    const struct span login = find_bare_login(text + quote);
    if (login.start) {
        buf_add(out, text, quote);
        text = login.end;
    }
    return scrub(&(struct scan){secrecy, text, false, text}, out) || login.start;
}

bool scrub_prose(const struct secrecy *secrecy, const char *text, struct buf *out)
{
    return scrub(&(struct scan){secrecy, text, true, text}, out);
}

void scrub_logins(const char *text, struct buf *out)
{
    struct scan scan = {.text = text, .prose = true};
    const char *copied = text;
    for (const char *mark = text; (mark = strstr(mark, "://"));) {
        const char *scheme = mark;
        while (scheme > copied && isalnum((unsigned char)scheme[-1]))
            scheme--;
        mark += strlen("://");
        const struct span login = find_login(&scan, scheme, mark);
        if (!login.start)
            continue;
        buf_add(out, copied, (size_t)(login.start - copied));
        copied = mark = login.end;
    }
    buf_text(out, copied);
}
