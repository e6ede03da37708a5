#include "survey/amend.h"

#include "base/error.h"
#include "base/file.h"
#include "base/ini.h"
#include "base/path.h"
#include "survey/disk.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct amend_reading {
    const struct amendment *line;
    bool in_section, is_last; /* of the last line that was read */
};

static int compare_line(const struct ini_line *read, void *data)
{
    struct amend_reading *it = data;
    const struct amendment *line = it->line;
    it->in_section = strcmp(read->section, line->section) == 0 &&
                     strcmp(read->label, line->label ? line->label : "") == 0;
    it->is_last = it->in_section && read->key && strcmp(read->key, line->key) == 0 &&
                  strcmp(read->value, line->value) == 0;
    return 0;
}

/* The syntax has no escapes: a value with both kinds of quote can only stand bare. */
static int add_value(struct buf *text, const char *value)
{
    for (const char *at = value; *at; at++)
        if ((unsigned char)*at < ' ')
            return fail(EINVAL, "it holds a control character");
    const char *quote = !strchr(value, '"') ? "\"" : !strchr(value, '\'') ? "'" : "";
    buf_printf(text, "%s%s%s", quote, value, quote);
    return 0;
}

/* Appends it to `text`, and checks that it reads back as it was meant. Pure. */
static int amend_text(struct buf *text, const struct amendment *line)
{
    struct amend_reading reading = {.line = line};
    if (text->size && memchr(text->data, '\0', text->size))
        return fail(EILSEQ, "the file is not in UTF-8");
    buf_text(text, text->size && text->data[text->size - 1] != '\n' ? "\n" : "");
    TRY(ini_read(text, "the file", compare_line, &reading));
    if (!reading.in_section) {
        buf_printf(text, "%s[%s%s", text->size ? "\n" : "", line->section, line->label ? " " : "");
        if (line->label)
            TRY(add_value(text, line->label));
        buf_text(text, "]\n");
    }
    buf_printf(text, "%s = ", line->key);
    TRY(add_value(text, line->value));
    buf_text(text, "\n");
    if (ini_read(text, "", compare_line, &reading) < 0 || !reading.is_last)
        return fail(EINVAL, "it cannot be quoted, or the file is full");
    return 0;
}

static int open_directory(const char *path)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *part = xmemdup(path, (size_t)(end - path));
        mkdir(part, 0700); /* What matters of a failure shows below. */
    }
    return path_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
}

static int replace(int directory, const char *name, const struct buf *text, mode_t mode)
{
    AUTO_FREE char *draft = xprintf(".%s.new", name);
    unlinkat(directory, draft, 0);
    AUTO_CLOSE int fd =
        or_errno(openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    TRY(fd);
    int result = write_all(fd, text->data, text->size);
    if (result == 0 &&
        (fchmod(fd, mode) < 0 || fsync(fd) < 0 || renameat(directory, draft, directory, name) < 0))
        result = -errno;
    if (result < 0)
        unlinkat(directory, draft, 0);
    return result;
}

int amend_file(const char *file, const char *preamble, const struct amendment *line)
{
    AUTO_FOUND struct found found = disk_find("/", file);
    AUTO_FREE char *parent = path_parent(found.path);
    AUTO_CLOSE int directory = open_directory(parent);
    /* Another context's broker may be at the same file. */
    if (directory < 0 || flock(directory, LOCK_EX) < 0)
        return fail(directory < 0 ? directory : errno, "cannot use %s: %m", parent);
    AUTO_BUF struct buf text = {0};
    int result = disk_read("/", found.path, INI_FILE_LIMIT, &text);
    if (result == -ENOENT)
        buf_text(&text, preamble);
    else if (result < 0)
        return fail(result, "cannot read %s: %m", file);
    TRY(amend_text(&text, line));
    result = replace(directory, path_name(found.path), &text,
                     found.error ? S_IRUSR | S_IWUSR : found.mode & ACCESSPERMS);
    return result < 0 ? fail(result, "cannot write %s: %m", file) : 0;
}
