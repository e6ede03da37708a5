#include "cli/run_report.h"

#include "base/error.h"
#include "report/summary.h"
#include "terminal/output.h"

#include <signal.h>
#include <string.h>

enum { EXIT_NOT_FOUND = 127 };

const char *run_error(int status)
{
    const bool may_be_ours =
        (status >= EXIT_OWN_FAILURE && status <= EXIT_NOT_FOUND) || status == SIGNALLED + SIGKILL;
    return may_be_ours ? said_failure() : NULL;
}

/* A line for each child's summary, one for the context's, and one for the outcome. */
static char *print_parts(const struct context *context, int status)
{
    char *lines = NULL;
    size_t size;
    FILE *stream = open_memstream(&lines, &size);
    if (!stream)
        return NULL;
    const char *cause = run_error(status);
    AUTO_FREE char *error = cause ? xstrdup(cause) : NULL;
    json_divert(stream);
    if (context)
        summary_print(context, true);
    json_error(error, status);
    json_divert(NULL);
    if (fclose(stream) != 0)
        free_at(&lines);
    return lines;
}

/* Adds the fields of an object, without its braces. */
static void add_fields(struct buf *out, const char *object)
{
    buf_add(out, object + 1, strlen(object) - 2);
}

int run_report(struct report_file *file, const struct context *context, int status)
{
    if (!report_file_is_open(file))
        return 0;
    AUTO_FREE char *lines = print_parts(context, status);
    if (!lines)
        return fail(ENOMEM, "cannot make the report: %m");
    AUTO_FREE char *own_start = xprintf("{\"context\":\"%s\"", context ? context->uuid : "");
    AUTO_BUF struct buf children = {0};
    const char *own = NULL;
    char *rest = lines, *line = strsep(&rest, "\n");
    for (; rest && *rest; line = strsep(&rest, "\n")) {
        if (strncmp(line, own_start, strlen(own_start)) == 0)
            own = line;
        else
            buf_printf(&children, "%s%s", children.size ? "," : "", line);
    }
    AUTO_BUF struct buf report = {0};
    buf_text(&report, "{");
    if (own)
        add_fields(&report, own);
    else if (context) /* Its history could not be read, which was said. */
        buf_text(&report, own_start + 1);
    else
        buf_text(&report, "\"context\":null");
    buf_printf(&report, ",\"children\":[%s],", children.size ? children.data : "");
    add_fields(&report, line);
    buf_text(&report, "}\n");
    return report_file_write(file, &report);
}
