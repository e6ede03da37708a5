/* What the commands print. File names and agents' text stay text, on a terminal and in JSON. */
#pragma once

#include "base/buf.h"

enum { EXIT_USAGE = 2, SIGNALLED = 128 /* plus the signal's number */ };

/* One escaped line on stderr, behind "agentuser: ". */
PRINTF(1, 2) void say(const char *format, ...);
/* The same for why the command fails, which is kept for json_failure. */
PRINTF(1, 2) void say_failure(const char *format, ...);
/* Does that with failure(), and returns EXIT_FAILURE. */
int report_failure(void);
/* The text of the latest of those two, or NULL. */
const char *said_failure(void);
/* One escaped line on stdout. */
PRINTF(1, 2) void print_line(const char *format, ...);
/* A path for people, to be freed: relative if it is below the current directory, else with "~" for
 * the home. It is not escaped yet. */
NEVER_NULL char *short_path(const char *path);
/* Makes that the current directory, for short_path alone. It is not copied. */
void short_path_from(const char *directory);
/* A short path as one word that can be pasted into a shell, once it is escaped. To be freed. */
NEVER_NULL char *shell_path(const char *path);
/* A number of bytes as du -h shows it, to be freed. */
NEVER_NULL char *size_text(int64_t bytes);
/* Nanoseconds since 1970 as a local date and time, to be freed. */
NEVER_NULL char *local_time(int64_t time);

/* JSON on stdout, as one line per outermost value. `key` is NULL outside an object. */
void json_open(const char *key, char bracket);
void json_close(char bracket);
/* While this is on, JSON goes to stderr: stdout belongs to the command that was run. */
void json_aside(bool aside);
/* Until this is called with NULL, all JSON goes to `stream`. */
void json_divert(FILE *stream);
/* NULL gives null. A byte that is not UTF-8 becomes U+FFFD, and then a second field, KEY_hex,
 * has the exact bytes. */
void json_text(const char *key, const char *text);
void json_number(const char *key, int64_t number);
void json_bool(const char *key, bool value);
void json_strings(const char *key, const struct strings *list);

/* Whether --json is among a command's own words: those before "--" or `last`, which may be NULL. */
bool json_is_asked(char *const *words, const char *last);
/* Prints {"error":...,"status":...}. */
void json_error(const char *text, int status);
/* For a command under --json that is about to fail: prints why, in place of its result. If there
 * is a result, stdout keeps just that, and a failure that was said follows on stderr. */
void json_failure(int status);
