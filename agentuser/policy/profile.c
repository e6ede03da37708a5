#include "policy/profile.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/carry_line.h"
#include "policy/commands.h"
#include "policy/credentials.h"
#include "policy/hosts.h"
#include "policy/services.h"
#include "policy/wildcard.h"

#include <string.h>

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define FIELD(name) offsetof(struct profile, name)

enum { SETTING_LIMIT = 4096 };

struct profile_key;
struct assignment {
    struct profile *profile;
    const struct profile_key *key;
    const char *value;
    const struct source *source;
};

struct profile_key {
    const char *section, *name;
    int (*set)(const struct assignment *change); /* NULL where only the loader reads it */
    size_t detail;                               /* the field that it sets, or a path's use */
    const char *words[2];                        /* for a choice: false and true */
    int (*check)(const char *value);             /* for a term; may be NULL */
};

static void *field(const struct assignment *change)
{
    return (char *)change->profile + change->key->detail;
}

static int set_bool(const struct assignment *change)
{
    return parse_bool(change->value, field(change));
}

static int set_duration(const struct assignment *change)
{
    return parse_duration(change->value, field(change));
}

static int set_size(const struct assignment *change)
{
    return parse_size(change->value, field(change));
}

static int parse_percentage(const char *text, int64_t *ret)
{
    enum { MOST = 1000000 };
    const size_t length = strlen(text);
    AUTO_FREE char *number = xmemdup(text, length - (text[length - 1] == '%'));
    if (parse_count(number, ret) < 0 || *ret > MOST)
        return fail(EINVAL,
                    "\"%s\" is not a share of one processor up to %d%% (write 50%% or 200%%)", text,
                    MOST);
    return 0;
}

static int set_cap(const struct assignment *change, int (*parse)(const char *, int64_t *))
{
    int64_t cap = 0;
    if (strcasecmp(change->value, "none") != 0) {
        TRY(parse(change->value, &cap));
        if (cap == 0)
            return fail(EINVAL, "%s must be above zero (write none to lift the limit)",
                        change->key->name);
    }
    *(int64_t *)field(change) = cap;
    return 0;
}

static int cap_count(const struct assignment *change)
{
    return set_cap(change, parse_count);
}

static int cap_size(const struct assignment *change)
{
    return set_cap(change, parse_size);
}

static int cap_share(const struct assignment *change)
{
    return set_cap(change, parse_percentage);
}

static int cap_duration(const struct assignment *change)
{
    return set_cap(change, parse_duration);
}

static int set_choice(const struct assignment *change)
{
    const char *const *words = change->key->words;
    bool second = strcasecmp(change->value, words[1]) == 0;
    if (!second && strcasecmp(change->value, words[0]) != 0)
        return fail(EINVAL, "\"%s\" is neither %s nor %s", change->value, words[0], words[1]);
    *(bool *)field(change) = second;
    return 0;
}

static int set_kind(const struct assignment *change)
{
    static const enum zone_kind kinds[] = {ZONE_HIDE,    ZONE_READ, ZONE_PRIVATE,
                                           ZONE_PROTECT, ZONE_ASK,  ZONE_WRITE};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (strcasecmp(change->value, zone_kind_name(kinds[i])) == 0) {
            *(enum zone_kind *)field(change) = kinds[i];
            return 0;
        }
    }
    return fail(EINVAL, "\"%s\" is not a zone (write hide, read, private, protect, ask or write)",
                change->value);
}

static size_t curly_quote_at(const char *text)
{
    static const char *const quotes[] = {"\u201c", "\u201d", "\u201e", "\u2018",
                                         "\u2019", "\u00ab", "\u00bb"};
    for (size_t i = 0; i < COUNT(quotes); i++)
        if (strncmp(text, quotes[i], strlen(quotes[i])) == 0)
            return strlen(quotes[i]);
    return 0;
}

/* Editors curl quotes, and a path that is copied from a shell has a backslash before each space. */
static int read_as_meant(const char *typed, struct buf *out)
{
    const size_t opening = curly_quote_at(typed);
    const char *end = typed + strlen(typed);
    while (opening && end >= typed + opening && !curly_quote_at(end) && *end != '"' && *end != '\'')
        end--;
    if (opening && (end <= typed + opening || end[*end & 0x80 ? curly_quote_at(end) : 1]))
        return fail(EINVAL, "a value that starts with a quote must end with one");
    for (const char *at = typed + opening; at < end; at++)
        buf_add(out, at, *at != '\\' || at[1] != ' ');
    return 0;
}

int profile_parse_path(const char *typed, char **ret)
{
    AUTO_BUF struct buf meant = {0};
    const bool plain = !(*typed & 0x80) && !strchr(typed, '\\');
    TRY(plain ? 0 : read_as_meant(typed, &meant));
    const char *value = plain ? typed : meant.data ? meant.data : "";
    size_t home = strncmp(value, "$HOME", 5) == 0     ? 5
                  : strncmp(value, "${HOME}", 7) == 0 ? 7
                                                      : *value == '~';
    if (home ? value[home] && value[home] != '/' : *value == '$')
        return fail(EINVAL, "cannot expand \"%s\" (start with ~/ for your home, or with / or ./)",
                    value);
    *ret = xstrdup(value + (home ? home - 1 : 0));
    if (home)
        **ret = '~';
    return 0;
}

bool path_rule_is_relative(const struct path_rule *rule)
{
    return !rule->base && *rule->path != '/' && *rule->path != '~';
}

static int add_path(const struct assignment *change)
{
    const struct source *source = change->source;
    char *path = NULL;
    if (source->required)
        path = xstrdup(change->value);
    else
        TRY(profile_parse_path(change->value, &path));
    /* No zone remembers an option's pattern for a resume, so a term does. */
    if (source->required && change->key->detail == ZONE_HIDE && wildcard_is_in(path)) {
        AUTO_FREE char *whole =
            source->base && (strncmp(path, "./", 2) == 0 || strncmp(path, "../", 3) == 0)
                ? path_join(source->base, path)
                : xstrdup(path);
        terms_add(&change->profile->terms, "paths", "hide", whole, source->origin);
    }
    *PUSH(change->profile->paths, change->profile->path_count) =
        (struct path_rule){(int)change->key->detail, path, xstrdup(source->origin),
                           source->base ? xstrdup(source->base) : NULL, source->required};
    return 0;
}

static int add_pattern(const struct assignment *change)
{
    AUTO_FREE char *pattern = NULL;
    TRY(profile_parse_path(change->value, &pattern));
    for (size_t end = strlen(pattern); end > 1 && pattern[end - 1] == '/'; end--)
        pattern[end - 1] = '\0';
    if (change->profile->no_undo.count >= PLAN_PATTERNS)
        return fail(E2BIG, "a profile has at most %d no-undo patterns (use wildcards)",
                    PLAN_PATTERNS);
    strings_add(&change->profile->no_undo, pattern);
    return 0;
}

static int add_home_pattern(const struct assignment *change)
{
    struct strings *list = field(change);
    AUTO_FREE char *typed = NULL;
    TRY(profile_parse_path(change->value, &typed));
    const bool in_home = strncmp(typed, "~/", 2) == 0;
    AUTO_FREE char *rooted = xprintf("/%s", typed + (in_home ? 2 : 0));
    if (rooted[1] && rooted[strlen(rooted) - 1] == '/')
        rooted[strlen(rooted) - 1] = '\0';
    if (!rooted[1] || rooted[1] == '~' || !path_is_clean(rooted))
        return fail(EINVAL, "expected a path in the agent's home, such as ~/.cache, or a name");
    const char *pattern = in_home || strchr(rooted + 1, '/') ? rooted : rooted + 1;
    if (change->profile->caches.count + change->profile->states.count >= PLAN_PATTERNS)
        return fail(E2BIG, "a profile has at most %d cache and state lines (use wildcards)",
                    PLAN_PATTERNS);
    if (!strings_has(list, pattern))
        strings_add(list, pattern);
    return 0;
}

static int check_variable(const char *name, const char *letters)
{
    if (!*name || name[strspn(name, letters)] || strchr("0123456789", *name))
        return fail(EINVAL, "\"%s\" is not the name of a variable", name);
    if (strcmp(name, "AGENTUSER_CONTEXT") == 0)
        return fail(EINVAL, "%s is set by agentuser alone", name);
    return 0;
}

static int add_seed_line(struct profile *profile, const char *variable, const char *value)
{
    struct seed_line line = {0};
    const char *text;
    TRY(carry_line_split(value, &line.file, &text));
    line.text = xstrdup(text);
    line.variable = variable ? xstrdup(variable) : NULL;
    *PUSH(profile->seed_lines, profile->seed_line_count) = line;
    return 0;
}

/* survey/carry reads these three kinds from the list of settings. */
static int check_carry(const struct assignment *change)
{
    AUTO_CARRY_LINE struct carry_line line = {0};
    return carry_line_parse(change->value, &line);
}

static int check_add(const struct assignment *change)
{
    AUTO_FREE char *file = NULL;
    const char *text;
    return carry_line_split(change->value, &file, &text);
}

static int any_words(const struct assignment *change)
{
    (void)change;
    return 0;
}

static int add_seed(const struct assignment *change)
{
    return add_seed_line(change->profile, NULL, change->value);
}

static int add_seed_if(const struct assignment *change)
{
    const size_t length = strcspn(change->value, " \t");
    const char *rest = change->value + length;
    AUTO_FREE char *variable = xmemdup(change->value, length);
    TRY(check_variable(variable, NAME_LETTERS));
    return add_seed_line(change->profile, variable, rest + strspn(rest, " \t"));
}

static int allow_variables(const struct assignment *change)
{
    CLEANUP(strings_free) struct strings names = {0};
    split_words(change->value, &names);
    for (size_t i = 0; i < names.count; i++) {
        TRY(check_variable(names.item[i], NAME_LETTERS "*"));
        strings_add(&change->profile->variables, names.item[i]);
    }
    return 0;
}

static int set_variable(const struct assignment *change)
{
    const char *value = strchr(change->value, '=');
    if (!value)
        return fail(EINVAL, "expected set = NAME=VALUE (to pass a variable on, use allow)");
    AUTO_FREE char *name = xmemdup(change->value, (size_t)(value++ - change->value));
    TRY(check_variable(name, NAME_LETTERS));
    if (strstr(value, AGENT_HOME))
        return fail(EINVAL, "the value of %s holds the control character 0x01", name);
    bool home = value[0] == '~' && (!value[1] || value[1] == '/');
    AUTO_FREE char *entry = xprintf("%s=%s%s", name, home ? AGENT_HOME : "", value + home);
    strings_add(&change->profile->variables, entry);
    return 0;
}

static int add_term(const struct assignment *change)
{
    const struct profile_key *key = change->key;
    if (key->check)
        TRY(key->check(change->value));
    terms_add(&change->profile->terms, key->section, key->name, change->value,
              change->source->origin);
    return 0;
}

static int add_service(const struct assignment *change)
{
    const char *ruling = change->key->name;
    AUTO_FREE char *name = NULL;
    TRY(service_parse(change->value, ruling_parse(ruling) == RULING_DENY, change->source->base,
                      &name));
    terms_add(&change->profile->terms, SERVICES, ruling, name, change->source->origin);
    return 0;
}

static int check_ruling(const char *value)
{
    return ruling_parse(value) < 0 ? fail(EINVAL, "\"%s\" is not allow, ask or deny", value) : 0;
}

static int check_ask_or_deny(const char *value)
{
    return ruling_parse(value) < RULING_ASK ? fail(EINVAL, "\"%s\" is neither ask nor deny", value)
                                            : 0;
}

static int check_bool(const char *value)
{
    bool yes;
    return parse_bool(value, &yes);
}

static int check_duration(const char *value)
{
    int64_t seconds;
    return parse_duration(value, &seconds);
}

#define TERM(section, name, check)                                                                 \
    {                                                                                              \
        section, name, add_term, 0, {0}, check                                                     \
    }

/* Every key of a profile. docs/man/agentuser-profile.5 describes each. */
static const struct profile_key keys[] = {
    {"profile", "description", NULL, 0, {0}, NULL},
    {"profile", "extends", NULL, 0, {0}, NULL},
    {"profile", "commands", NULL, 0, {0}, NULL},
    {"profile", "fragment", set_bool, FIELD(fragment), {0}, NULL},
    {"profile", "work-tree", set_kind, FIELD(work_tree), {0}, NULL},
    {"profile", "user-dirs", set_kind, FIELD(user_dirs), {0}, NULL},
    {"profile", "home", set_choice, FIELD(lasting_home), {"temporary", "lasting"}, NULL},
    {"profile", "carry", check_carry, 0, {0}, NULL},
    {"profile", "add", check_add, 0, {0}, NULL},
    {"profile", "add-file", check_add, 0, {0}, NULL},
    {"profile", "secret-names", any_words, 0, {0}, NULL},
    {"profile", "secret-prefixes", any_words, 0, {0}, NULL},
    {"profile", "seed", add_seed, 0, {0}, NULL},
    {"profile", "seed-if", add_seed_if, 0, {0}, NULL},
    {"profile", "cache", add_home_pattern, FIELD(caches), {0}, NULL},
    {"profile", "state", add_home_pattern, FIELD(states), {0}, NULL},
    {"profile", "ttl", set_duration, FIELD(ttl), {0}, NULL},
    {"profile", "method", set_choice, FIELD(acl_only), {"auto", "acl"}, NULL},
    {"profile", "undo", set_bool, FIELD(undo), {0}, NULL},
    {"profile", "saved-limit", set_size, FIELD(saved_limit), {0}, NULL},
    {"profile", "allow-basic", set_bool, FIELD(allow_basic), {0}, NULL},
    TERM("profile", "exec", check_ruling),
    TERM("profile", "children", check_ruling),
    TERM("profile", "requests", check_ask_or_deny),
    TERM("profile", "ask-timeout", check_duration),
    TERM("profile", "ask-with", NULL),
    {"paths", "hide", add_path, ZONE_HIDE, {0}, NULL},
    {"paths", "read", add_path, ZONE_READ, {0}, NULL},
    {"paths", "private", add_path, ZONE_PRIVATE, {0}, NULL},
    {"paths", "protect", add_path, ZONE_PROTECT, {0}, NULL},
    {"paths", "ask", add_path, ZONE_ASK, {0}, NULL},
    {"paths", "write", add_path, ZONE_WRITE, {0}, NULL},
    {"paths", "secret", add_path, PATH_SECRET, {0}, NULL},
    {"paths", "untracked-secret", add_path, PATH_UNTRACKED_SECRET, {0}, NULL},
    {"paths", "template", add_path, PATH_TEMPLATE, {0}, NULL},
    {"paths", "no-search", add_path, PATH_NO_SEARCH, {0}, NULL},
    {"paths", "guard", add_path, PATH_GUARD, {0}, NULL},
    {"paths", "sensitive", add_path, PATH_SENSITIVE, {0}, NULL},
    {"paths", "no-undo", add_pattern, 0, {0}, NULL},
    {"environment", "allow", allow_variables, 0, {0}, NULL},
    {"environment", "set", set_variable, 0, {0}, NULL},
    TERM("network", "hosts", hosts_check_choice),
    TERM("network", "allow", hosts_check_list),
    TERM("network", "ask", hosts_check_list),
    TERM("network", "deny", hosts_check_list),
    TERM("network", "needs", hosts_check_list),
    TERM("network", "children-only", check_bool),
    TERM("network", "after-sensitive", hosts_check_list),
    TERM("network", "publish", hosts_check_publish),
    TERM("credentials", "allow", credential_check),
    TERM("credentials", "ask", credential_check),
    TERM("credentials", "deny", credential_check_denial),
    TERM("commands", "allow", commands_check_pattern),
    TERM("commands", "ask", commands_check_pattern),
    TERM("commands", "deny", commands_check_pattern),
    {SERVICES, "allow", add_service, 0, {0}, NULL},
    {SERVICES, "ask", add_service, 0, {0}, NULL},
    {SERVICES, "deny", add_service, 0, {0}, NULL},
    TERM("always", "host", NULL),
    TERM("always", "credential", NULL),
    TERM("always", "command", NULL),
    TERM("always", "service", NULL),
    TERM("always", "child", NULL),
    TERM("always", "sign", NULL),
    {"limits", "processes", cap_count, FIELD(limits.processes), {0}, NULL},
    {"limits", "memory", cap_size, FIELD(limits.memory), {0}, NULL},
    {"limits", "cpu", cap_share, FIELD(limits.cpu), {0}, NULL},
    {"limits", "cpu-time", cap_duration, FIELD(limits.cpu_time), {0}, NULL},
    {"limits", "file-size", cap_size, FIELD(limits.file_size), {0}, NULL},
    {"limits", "tmp", cap_size, FIELD(limits.temporary), {0}, NULL},
};

int profile_check_section(const char *section)
{
    for (size_t i = 0; i < COUNT(keys); i++)
        if (strcmp(keys[i].section, section) == 0)
            return 0;
    AUTO_BUF struct buf known = {0};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (i == 0 || strcmp(keys[i].section, keys[i - 1].section) != 0)
            buf_printf(&known, "%s[%s]", i ? ", " : "", keys[i].section);
    return fail(EINVAL, "unknown section [%s] (a profile has %s)", section, known.data);
}

static int unknown_key(const char *section, const char *name)
{
    AUTO_BUF struct buf known = {0};
    for (size_t i = 0; i < COUNT(keys); i++) {
        if (strcmp(keys[i].name, name) == 0)
            return fail(EINVAL, "the key \"%s\" belongs in [%s]", name, keys[i].section);
        if (strcmp(keys[i].section, section) == 0)
            buf_printf(&known, "%s%s", known.size ? ", " : "", keys[i].name);
    }
    if (!known.data)
        return fail(EINVAL, "unknown key \"%s\" outside any section", name);
    return fail(EINVAL, "unknown key \"%s\" ([%s] has %s)", name, section, known.data);
}

int profile_set(struct profile *profile, const char *section, const char *key, const char *value,
                const struct source *source)
{
    const struct profile_key *known = keys;
    while (*known->name != *key || strcmp(known->name, key) != 0 ||
           strcmp(known->section, section) != 0)
        if (++known == keys + COUNT(keys))
            return unknown_key(section, key);
    if (!*value && known->set)
        return fail(EINVAL, "%s needs a value", key);
    if (profile->setting_count >= SETTING_LIMIT)
        return fail(E2BIG, "there are more than %d settings", SETTING_LIMIT);
    if (known->set)
        TRY(known->set(&(struct assignment){profile, known, value, source}));
    *PUSH(profile->settings, profile->setting_count) = (struct profile_setting){
        known->section, known->name, xstrdup(value), xstrdup(source->origin)};
    return 0;
}

int profile_add(struct profile *profile, const struct profile *more, const char *base,
                bool required)
{
    for (size_t i = 0; i < more->setting_count; i++) {
        const struct profile_setting *setting = &more->settings[i];
        TRY(profile_set(profile, setting->section, setting->key, setting->value,
                        &(struct source){setting->origin, base, required}));
    }
    return 0;
}

bool profile_is_path(const char *word)
{
    const char *dot = strrchr(word, '.');
    return strchr(word, '/') || (dot && strcmp(dot, ".ini") == 0);
}

void profile_free(struct profile *profile)
{
    for (size_t i = 0; i < profile->setting_count; i++) {
        free(profile->settings[i].value);
        free(profile->settings[i].origin);
    }
    for (size_t i = 0; i < profile->path_count; i++) {
        free(profile->paths[i].path);
        free(profile->paths[i].origin);
        free(profile->paths[i].base);
    }
    for (size_t i = 0; i < profile->seed_line_count; i++) {
        free(profile->seed_lines[i].file);
        free(profile->seed_lines[i].text);
        free(profile->seed_lines[i].variable);
    }
    free(profile->seed_lines);
    free(profile->settings);
    free(profile->paths);
    free(profile->name);
    free(profile->home_name);
    strings_free(&profile->files);
    strings_free(&profile->variables);
    strings_free(&profile->no_undo);
    strings_free(&profile->caches);
    strings_free(&profile->states);
    terms_free(&profile->terms);
    *profile = (struct profile){0};
}
