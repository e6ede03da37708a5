#include "policy/credentials.h"

#include "base/error.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define BLANKS " \t"

static bool is_made_of(const char *text, const char *letters)
{
    return *text && !text[strspn(text, letters)];
}

static const char *after(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

/* Servers differ in what they take for a step up: %2e%2e, ..%2f, ..\ and ..; have all been one. */
static bool may_climb(const char *path)
{
    size_t dots = 0, others = 0;
    for (const char *at = path;; at++) {
        const bool last = !*at || *at == '?';
        int letter = (unsigned char)*at;
        /* %25 is undone as often as it is repeated. */
        while (letter == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            letter = (int)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        if (letter <= ' ' || strchr("/\\;?#", letter)) {
            if (dots >= 2 && !others)
                return true;
            dots = others = 0;
        } else if (letter == '.') {
            dots++;
        } else {
            others++;
        }
        if (last)
            return false;
    }
}

bool url_path_is_below(const char *prefix, const char *target)
{
    for (const char *at = target; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == '#')
            return false;
    const size_t length = strlen(prefix);
    return *target == '/' && strncmp(target, prefix, length) == 0 &&
           (!target[length] || strchr("/?", target[length])) && !may_climb(target);
}

static int parse_authority(const char *text, struct credential *ret)
{
    const bool bracket = *text == '[';
    const char *host = text + bracket;
    const size_t length = strspn(host, bracket ? "0123456789abcdef:." : LETTERS ".-_");
    const char *rest = host + length;
    int64_t port = 443;
    if (!length || length > 253 || (bracket && *rest++ != ']') ||
        (*rest && (*rest != ':' || !is_made_of(rest + 1, "0123456789") ||
                   parse_count(rest + 1, &port) < 0 || port < 1 || port > UINT16_MAX)))
        return fail(EINVAL, "url= needs a host and perhaps a port, with no user or wildcard");
    ret->host = xmemdup(host, length);
    ret->port = (unsigned)port;
    ret->site = xprintf("https://%s", text);
    return 0;
}

static int parse_url(const char *url, struct credential *ret)
{
    const char *start = url ? after(url, "https://") : NULL;
    if (!start)
        return fail(EINVAL, "a credential needs url=https://HOST (a key is sent only over TLS)");
    const char *path = strchrnul(start, '/');
    AUTO_FREE char *authority = xmemdup(start, (size_t)(path - start));
    for (char *at = authority; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    TRY(parse_authority(authority, ret));
    if (*path && (strchr(path, '?') || !url_path_is_below("", path)))
        return fail(EINVAL, "the path of url= may hold no \"..\", query or fragment");
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        length--;
    ret->prefix = xmemdup(path, length);
    return 0;
}

static int check_variable(const char *name, const char *what)
{
    if (!name || !is_made_of(name, LETTERS "_") || isdigit((unsigned char)*name) ||
        after(name, "AGENTUSER_"))
        return fail(EINVAL, "%s must be the name of a variable (never write a key here)", what);
    return 0;
}

static int check_path(const char *path, const char *what)
{
    return *path == '/' || after(path, "~/") ? 0 : fail(EINVAL, "%s must start with / or ~/", what);
}

static int parse_source(const char *from, const struct strings *arguments, struct credential *ret)
{
    const char *rest = ret->variable;
    if (!from || (rest = after(from, "env:"))) {
        TRY(check_variable(rest, "what follows from=env:"));
    } else if ((rest = after(from, "file:"))) {
        ret->source = KEY_FROM_FILE;
        TRY(check_path(rest, "the path of from=file:"));
    } else if ((rest = after(from, "command:")) && *rest) {
        ret->source = KEY_FROM_COMMAND;
        if (strchr(rest, '/'))
            TRY(check_path(rest, "the path of from=command:"));
    } else {
        return fail(EINVAL, "from= takes env:NAME, file:PATH or command:PROGRAM (never a key)");
    }
    strings_add(&ret->from, rest);
    for (size_t i = 0; i < arguments->count; i++)
        strings_add(&ret->from, arguments->item[i]);
    return 0;
}

/* Takes the next word, in which quotes protect blanks. 1, 0 at the end, or an error. */
static int next_word(const char **line, struct buf *word, bool *ret_starts_quoted)
{
    const char *at = *line + strspn(*line, BLANKS);
    if (!*at)
        return 0;
    *ret_starts_quoted = *at == '"' || *at == '\'';
    buf_text(word, "");
    buf_cut(word, 0);
    for (; *at && !strchr(BLANKS, *at); at++) {
        const bool quote = *at == '"' || *at == '\'';
        const char *end = quote ? strchr(at + 1, *at) : at + 1;
        if (!end)
            return fail(EINVAL, "a quote is not closed");
        buf_add(word, at + quote, (size_t)(end - at) - quote);
        at = quote ? end : at;
    }
    *line = at;
    return 1;
}

enum { URL, BASE, HEADER, FROM, CA, ALIAS, LOGIN, FIELDS };
static const char *const field_names[FIELDS] = {
    "url=", "base=", "header=", "from=", "ca=", "alias=", "login="};

struct fields {
    char *value[FIELDS];
    struct strings arguments;
    bool optional, preset;
};

static void fields_free(struct fields *fields)
{
    for (size_t i = 0; i < FIELDS; i++)
        free(fields->value[i]);
    strings_free(&fields->arguments);
}

static int split_fields(const char *line, struct fields *ret)
{
    AUTO_BUF struct buf word = {0};
    bool quoted = false, in_command = false;
    int got;
    for (int number = 2; (got = next_word(&line, &word, &quoted)) > 0; number++) {
        size_t field = quoted ? FIELDS : 0;
        while (field < FIELDS && !after(word.data, field_names[field]))
            field++;
        if (field < FIELDS) {
            if (ret->value[field])
                return fail(EINVAL, "%s is given twice", field_names[field]);
            ret->value[field] = xstrdup(word.data + strlen(field_names[field]));
            in_command = after(word.data, "from=command:") != NULL;
        } else if (!quoted && strcasecmp(word.data, "optional") == 0) {
            ret->optional = true;
            in_command = false;
        } else if (!quoted && !in_command && strcasecmp(word.data, "preset") == 0) {
            ret->preset = true;
        } else if (in_command) {
            strings_add(&ret->arguments, word.data);
        } else {
            return fail(EINVAL,
                        "word %d is none of url=, base=, header=, from=, ca=, optional, preset, "
                        "alias= and login=",
                        number);
        }
    }
    return got;
}

static int parse_preset(struct fields *fields, struct credential *ret)
{
    ret->preset = fields->preset;
    ret->alias = TAKE_PTR(fields->value[ALIAS]);
    ret->login = TAKE_PTR(fields->value[LOGIN]);
    if (!ret->preset)
        return ret->alias || ret->login ? fail(EINVAL, "alias= and login= need preset") : 0;
    if (fields->value[FROM] || fields->value[HEADER] || fields->value[CA])
        return fail(EINVAL, "a preset takes no from=, header= or ca= (write optional instead)");
    if (ret->login && (strchr("/~:", *ret->login) || !strchr(ret->login, ':')))
        return fail(EINVAL, "login= takes FILE:TEXT, with a path from the top of the agent's home");
    return ret->alias ? check_variable(ret->alias, "what follows alias=") : 0;
}

int credential_parse(enum ruling ruling, const char *line, struct credential *ret)
{
    line += strspn(line, BLANKS);
    const char *rest = line + strcspn(line, BLANKS);
    ret->ruling = ruling;
    ret->variable = xmemdup(line, (size_t)(rest - line));
    TRY(check_variable(ret->variable, "a credential's first word"));
    if (ruling == RULING_DENY)
        return rest[strspn(rest, BLANKS)] ? fail(EINVAL, "deny takes only a variable's name") : 0;

    CLEANUP(fields_free) struct fields fields = {.optional = false};
    TRY(split_fields(rest, &fields));
    TRY(parse_url(fields.value[URL], ret));
    TRY(parse_source(fields.value[FROM], &fields.arguments, ret));
    TRY(parse_preset(&fields, ret));
    ret->optional = fields.optional || fields.preset;
    ret->base = TAKE_PTR(fields.value[BASE]);
    ret->header = TAKE_PTR(fields.value[HEADER]);
    ret->ca = TAKE_PTR(fields.value[CA]);
    if (!ret->base && ret->preset)
        return 0;
    if (!ret->base || strcmp(ret->base, ret->variable) == 0)
        return fail(EINVAL, "a credential needs base=NAME: another variable, for the local URL");
    TRY(check_variable(ret->base, "what follows base="));
    if (ret->header && (!is_made_of(ret->header, LETTERS "-_") || !strcasecmp(ret->header, "host")))
        return fail(EINVAL, "header= takes only the name of a header, such as X-Token");
    return ret->ca ? check_path(ret->ca, "the path of ca=") : 0;
}

void credential_free(struct credential *credential)
{
    free(credential->variable);
    free(credential->rule);
    free(credential->base);
    free(credential->host);
    free(credential->site);
    free(credential->prefix);
    free(credential->header);
    free(credential->ca);
    free(credential->alias);
    free(credential->login);
    strings_free(&credential->from);
    *credential = (struct credential){.port = 0};
}

int credential_check(const char *line)
{
    AUTO_CREDENTIAL struct credential credential = {.port = 0};
    return credential_parse(RULING_ALLOW, line, &credential);
}

int credential_check_denial(const char *line)
{
    AUTO_CREDENTIAL struct credential credential = {.port = 0};
    return credential_parse(RULING_DENY, line, &credential);
}

int credentials_read_all(const struct terms *terms, struct credentials *ret)
{
    for (size_t i = 0; i < terms->count; i++) {
        const struct term *term = &terms->item[i];
        if (strcmp(term->section, "credentials") != 0)
            continue;
        const int ruling = ruling_parse(term->key);
        struct credential *credential = PUSH(ret->item, ret->count);
        credential->rule = xstrdup(term->origin);
        if (credential_parse(ruling < 0 ? RULING_DENY : (enum ruling)ruling, term->value,
                             credential) < 0)
            return fail(EINVAL, "%s: %s", term->origin, failure());
    }
    return 0;
}

static int check_distinct(const struct credentials *list, const struct credential *new)
{
    if (list->count == MOST_CREDENTIALS)
        return fail(E2BIG, "%s: there are more than %d credentials", new->rule, MOST_CREDENTIALS);
    for (size_t i = 0; i < list->count; i++) {
        const struct credential *old = &list->item[i];
        if (!strcmp(old->base, new->variable) || !strcmp(old->variable, new->base))
            return fail(EINVAL, "%s: one variable cannot be both a credential and a base (see %s)",
                        new->rule, old->rule);
        if (!strcmp(old->base, new->base) &&
            (strcmp(old->site, new->site) != 0 || strcmp(old->prefix, new->prefix) != 0))
            return fail(EINVAL, "%s: %s is the base of another URL already (see %s)", new->rule,
                        new->base, old->rule);
    }
    return 0;
}

static const struct credential *credentials_find(const struct credentials *list,
                                                 const char *variable)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->item[i].variable, variable) == 0)
            return &list->item[i];
    return NULL;
}

int credentials_read(const struct terms *terms, struct credentials *ret)
{
    AUTO_CREDENTIALS struct credentials all = {0};
    TRY(credentials_read_all(terms, &all));
    for (size_t i = 0; i < all.count; i++) {
        const struct credentials later = {all.item + i + 1, all.count - i - 1};
        if (all.item[i].ruling == RULING_DENY || credentials_find(&later, all.item[i].variable))
            continue;
        TRY(check_distinct(ret, &all.item[i]));
        *PUSH(ret->item, ret->count) = TAKE(all.item[i], (struct credential){.port = 0});
    }
    return 0;
}

void credentials_free(struct credentials *list)
{
    for (size_t i = 0; i < list->count; i++)
        credential_free(&list->item[i]);
    free(list->item);
    *list = (struct credentials){0};
}
