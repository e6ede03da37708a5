#include "policy/gitignore.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct gitignore_rule {
    struct wildcard wildcard;
    bool keeps, only_directories;
};

static void add_line(struct gitignore *rules, const char *top, char *line)
{
    size_t end = strlen(line);
    end -= end && line[end - 1] == '\r';
    while (end && line[end - 1] == ' ' && (end < 2 || line[end - 2] != '\\'))
        end--;
    const bool keeps = *line == '!', only_directories = end && line[end - 1] == '/';
    line[end - only_directories] = '\0';
    const char *pattern = line + keeps;
    /* No name in a path is empty or a dot, so git finds nothing for these. */
    AUTO_FREE char *parts = xprintf("/%s/", pattern + (*pattern == '/'));
    if (*line != '#' && !strstr(parts, "//") && !strstr(parts, "/./"))
        *PUSH(rules->rule, rules->count) = (struct gitignore_rule){
            wildcard_make(top, pattern, !strchr(pattern, '/')), keeps, only_directories};
}

void gitignore_add(struct gitignore *rules, const char *top, const char *text)
{
    const size_t mark = strlen(BYTE_ORDER_MARK);
    AUTO_FREE char *copy = xstrdup(text + (strncmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0));
    for (char *rest = copy; rest;)
        add_line(rules, top, strsep(&rest, "\n"));
}

enum gitignore_verdict gitignore_judge(const struct gitignore *rules, const char *path, size_t size,
                                       bool is_directory)
{
    for (size_t i = rules->count; i-- > 0;) {
        const struct gitignore_rule *rule = &rules->rule[i];
        if ((is_directory || !rule->only_directories) &&
            wildcard_matches(&rule->wildcard, path, size))
            return rule->keeps ? GITIGNORE_KEEPS : GITIGNORE_IGNORES;
    }
    return GITIGNORE_SILENT;
}

void gitignore_free(struct gitignore *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        wildcard_free(&rules->rule[i].wildcard);
    free(rules->rule);
    *rules = (struct gitignore){0};
}
