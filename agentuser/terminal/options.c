#include "terminal/options.h"

#include "base/mem.h"

#include <string.h>

static bool is_in_full(const char *word, const char *name)
{
    if (word[1] != '-')
        return strlen(word) == 2;
    return strcspn(word + 2, "=") == strlen(name);
}

int option_next(struct option_reader *reader)
{
    reader->word = *reader->next;
    reader->name = reader->value = NULL;
    if (!reader->word)
        return OPTION_END;
    char *argv[] = {"", reader->word, *++reader->next, NULL};
    if (*reader->word != '-')
        return OPTION_OPERAND;
    if (strcmp(reader->word, "--") == 0)
        return OPTION_DASHES;

    AUTO_FREE char *letters = xprintf("+:%s", reader->letters ? reader->letters : "");
    optind = 0;
    int code = getopt_long(argv[2] ? 3 : 2, argv, letters, reader->options, NULL);
    if (code == ':') /* it lacks its value */
        code = optopt;
    const struct option *option = reader->options;
    while (option->name && option->val != code)
        option++;
    if (!option->name || !is_in_full(reader->word, option->name))
        return OPTION_UNKNOWN;
    reader->name = option->name;
    reader->value = optarg;
    if (optind == 3) /* the value was the next word */
        reader->next++;
    return code;
}
