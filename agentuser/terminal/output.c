#include "terminal/output.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The latest of each, before they were escaped. */
enum { KEPT_SIZE = 4096 };
static _Thread_local char said[KEPT_SIZE], failed[KEPT_SIZE];

/* Returns the text, to be freed. */
static PRINTF(3, 0) char *put_line(FILE *stream, const char *prefix, const char *format,
                                   va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        text = xstrdup(format);
    AUTO_FREE char *escaped = text_escape(text);
    fprintf(stream, "%s%s\n", prefix, escaped);
    return text;
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = put_line(stderr, "agentuser: ", format, arguments);
    snprintf(said, sizeof said, "%s", text);
    va_end(arguments);
}

void say_failure(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = put_line(stderr, "agentuser: ", format, arguments);
    snprintf(failed, sizeof failed, "%s", text);
    va_end(arguments);
}

const char *said_failure(void)
{
    return *failed ? failed : NULL;
}

int report_failure(void)
{
    say_failure("%s", failure());
    return EXIT_FAILURE;
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    free(put_line(stdout, "", format, arguments));
    va_end(arguments);
}

static const char *here;

void short_path_from(const char *directory)
{
    here = directory;
}

char *short_path(const char *path)
{
    if (!here)
        here = getcwd(NULL, 0);
    const char *rest = here && strcmp(here, "/") != 0 ? path_below(here, path) : NULL;
    if (rest)
        return *rest == '-' || *rest == '~' ? path_join(".", rest) : xstrdup(*rest ? rest : ".");
    const char *home = getenv("HOME");
    rest = home && path_is_clean(home) && home[1] ? path_below(home, path) : NULL;
    return rest ? path_join("~", rest) : xstrdup(path);
}

/* What text_escape makes of a name is what a shell reads between $' and '. */
char *shell_path(const char *path)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+.,/:@%";
    AUTO_FREE char *name = short_path(path);
    const int head = *name != '~' ? 0 : name[1] ? 2 : 1;
    const char *rest = name + head;
    if (!rest[strspn(rest, plain)])
        return TAKE_PTR(name);
    AUTO_FREE char *escaped = text_escape(rest);
    const char *quote = strcmp(escaped, rest) == 0 ? "'" : "$'";
    struct buf word = {0};
    buf_printf(&word, "%.*s%s", head, name, quote);
    for (; *rest; rest++) {
        if (*rest == '\'')
            buf_printf(&word, "'\"'\"%s", quote);
        else
            buf_add(&word, rest, 1);
    }
    buf_text(&word, "'");
    return word.data;
}

char *size_text(int64_t bytes)
{
    const char *unit = "KMGTPE";
    double size = (double)bytes / 1024;
    for (; size >= 1000; unit++)
        size /= 1024;
    return xprintf("%.*f%c", size < 10, size, *unit);
}

char *local_time(int64_t time)
{
    char text[32] = "";
    const time_t seconds = (time_t)(time / NANOSECONDS);
    struct tm local;
    if (localtime_r(&seconds, &local))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &local);
    return xstrdup(text);
}

static unsigned json_depth;
static bool json_comma_due, json_is_aside, json_has_result;
static FILE *json_diversion;

void json_aside(bool aside)
{
    json_is_aside = aside;
}

void json_divert(FILE *stream)
{
    json_diversion = stream;
}

static FILE *json_stream(void)
{
    return json_diversion ? json_diversion : json_is_aside ? stderr : stdout;
}

static void json_begin_value(const char *key)
{
    if (json_comma_due)
        putc(',', json_stream());
    if (key)
        fprintf(json_stream(), "\"%s\":", key);
    json_comma_due = true;
}

void json_open(const char *key, char bracket)
{
    json_begin_value(key);
    putc(bracket, json_stream());
    json_depth++;
    json_has_result |= json_stream() == stdout;
    json_comma_due = false;
}

void json_close(char bracket)
{
    putc(bracket, json_stream());
    json_comma_due = --json_depth > 0;
    if (json_depth == 0)
        putc('\n', json_stream());
}

/* Returns whether the string is exact. All but ASCII is escaped, so it is safe on a terminal. */
static bool put_string(const char *text)
{
    bool exact = true;
    putc('"', json_stream());
    for (const char *end = text + strlen(text); text < end;) {
        uint32_t code;
        size_t length = text_character(text, (size_t)(end - text), &code);
        if (!length) {
            exact = false;
            code = 0xfffd;
        }
        if (code == '"' || code == '\\')
            fprintf(json_stream(), "\\%c", (int)code);
        else if (code >= ' ' && code <= '~')
            putc((int)code, json_stream());
        else if (code < 0x10000)
            fprintf(json_stream(), "\\u%04x", code);
        else
            fprintf(json_stream(), "\\u%04x\\u%04x", 0xd7c0 + (code >> 10),
                    0xdc00 + (code & 0x3ff));
        text += length ? length : 1;
    }
    putc('"', json_stream());
    return exact;
}

void json_text(const char *key, const char *text)
{
    json_begin_value(key);
    if (!text) {
        fputs("null", json_stream());
    } else if (!put_string(text) && key) {
        fprintf(json_stream(), ",\"%s_hex\":\"", key);
        for (; *text; text++)
            fprintf(json_stream(), "%02x", (unsigned char)*text);
        putc('"', json_stream());
    }
}

void json_number(const char *key, int64_t number)
{
    json_begin_value(key);
    fprintf(json_stream(), "%" PRId64, number);
}

void json_bool(const char *key, bool value)
{
    json_begin_value(key);
    fputs(value ? "true" : "false", json_stream());
}

void json_strings(const char *key, const struct strings *list)
{
    json_open(key, '[');
    for (size_t i = 0; i < list->count; i++)
        json_text(NULL, list->item[i]);
    json_close(']');
}

bool json_is_asked(char *const *words, const char *last)
{
    for (; *words && strcmp(*words, "--") != 0 && !(last && strcmp(*words, last) == 0); words++)
        if (strcmp(*words, "--json") == 0)
            return true;
    return false;
}

void json_error(const char *text, int status)
{
    json_depth = 0;
    json_comma_due = false;
    json_open(NULL, '{');
    json_text("error", text);
    json_number("status", status);
    json_close('}');
}

void json_failure(int status)
{
    const char *text = *failed || json_has_result ? failed : said;
    if (!*text)
        return;
    json_aside(json_has_result || ferror(stdout));
    json_error(text, status);
    json_aside(false);
    fflush(stdout);
}
