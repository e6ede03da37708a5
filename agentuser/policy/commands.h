/* The rules of [commands]: which argument lists the broker runs as the user. Pure.
 *
 * A pattern is words parted by blanks. The first is a program's name. In the others `*` is any
 * text, and a last `...` is the remaining words. A wildcard matches no word that starts with "-"
 * or holds a control character. A word in 'single quotes' is literal; '' in it is one quote.
 *
 * [-q|--base=*|--body=...] is a set of options that may come anywhere from there on, in any order.
 * Of a set in {braces} one must come. A value follows as the next word, or after the "=" of a long
 * option: `*` is what a wildcard matches, and `...` any text at all. */
#pragma once

#include "policy/terms.h"

#define COMMANDS_SECTION "commands"
#define COMMANDS_LINKS ".agentuser/bin"                /* in the agent's home */
#define COMMANDS_STAND_IN BIN_DIR "/agentuser-request" /* where each of those links leads */
#define COMMANDS_VARIABLE "AGENTUSER_COMMANDS"         /* the patterns, one a line */
#define COMMANDS_ACT "run as you"                      /* of a question about one */
enum { COMMAND_BYTES = 8192 };

/* Fails with a message. */
int commands_check_pattern(const char *pattern);
/* `argv` ends with NULL. A malformed pattern matches nothing. */
bool commands_match(const char *pattern, char *const *argv);
/* The strictest line that matches, or NULL. A line also counts if it matches once the options that
 * another line's sets have taken are left out. */
const struct term *commands_find(const struct terms *terms, char *const *argv);
/* Whether the pattern matches, and spells out the word `argv[index]` with no wildcard. */
bool commands_spells(const char *pattern, char *const *argv, size_t index);
/* How many first words they share, if those are a program and a subcommand at least; else 0. */
size_t commands_nearness(const char *pattern, char *const *argv);
/* Fills an empty list with the nearest `allow` and `ask` lines. */
void commands_list_near(const struct terms *terms, char *const *argv, struct strings *out);
/* The pattern that matches just this, to be freed. */
NEVER_NULL char *commands_quote(char *const *argv);
/* Adds the programs that the patterns name, each once. */
void commands_programs(const struct terms *terms, struct strings *out);
