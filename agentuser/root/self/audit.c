#include "root/self/audit.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/record.h"
#include "base/text.h"
#include "format/audit.h"
#include "root/ledger/rights.h"

#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <syslog.h>
#include <unistd.h>

enum { MOST_OF_A_KIND = 1000, FULL_OF_REFUSALS = 64 << 20 };

/* Opened for each event, so that it can be rotated at any time. */
static int open_trail(uid_t owner)
{
    const int flags = O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
    AUTO_FREE char *directory = xprintf(LOG_DIR "/%u", owner);
    AUTO_FREE char *path = xprintf("%s/" AUDIT_NAME, directory);
    int fd = or_errno(open(path, flags, 0644));
    if (fd != -ENOENT)
        return fd;

    if (mkdir(directory, 0700) < 0 && errno != EEXIST)
        return or_errno(-1);
    struct named_entry reader = {.id = owner, .may = MAY_READ | MAY_EXEC};
    const struct rights rights = {
        .owner = MAY_ALL, .mask = reader.may, .masked = true, .named = &reader, .count = 1};
    AUTO_BUF struct buf acl = {0};
    rights_encode(&rights, &acl);
    setxattr(directory, ACL_XATTR, acl.data, acl.size, 0); /* Without it, only root can read. */
    return or_errno(open(path, flags, 0644));
}

/* A line that a full disk cut short must not swallow the next one. */
static int append(int trail, const struct buf *record)
{
    char last;
    const off_t size = lseek(trail, 0, SEEK_END);
    if (size > 0 && pread(trail, &last, 1, size - 1) == 1 && last != '\n')
        TRY(write_all(trail, "\n", 1));
    return write_all(trail, record->data, record->size);
}

int audit(const struct account *account, const char *event, const char *subject, const char *detail,
          ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, detail);
    vsnprintf(text, sizeof text, detail, arguments);
    va_end(arguments);
    AUTO_FREE char *line = xprintf("owner=%u context=%s %s %.1024s: %s", account->owner,
                                   account->context, event, subject, text);
    AUTO_FREE char *escaped = text_escape(line);
    openlog("agentuser", LOG_PID, LOG_AUTHPRIV); /* A PAM module may have changed it. */
    syslog(LOG_AUTHPRIV | LOG_INFO, "%s", escaped);

    AUTO_BUF struct buf record = {0};
    record_add(&record, AUDIT_FORMAT, "ilssss", AUDIT_VERSION, time_now(), account->context, event,
               subject, text);
    AUTO_CLOSE int trail = open_trail(account->owner);
    /* Anyone can be refused at will, and is not to fill the disk that way. */
    if (trail >= 0 && strcmp(event, "refuse") == 0 && lseek(trail, 0, SEEK_END) > FULL_OF_REFUSALS)
        return 0;
    int result = trail < 0 ? trail : append(trail, &record);
    return result < 0 ? fail(result, "cannot write the audit trail in " LOG_DIR ": %m") : 0;
}

int audit_limited(const struct account *account, const char *event, const char *subject,
                  const char *detail)
{
    static struct map counts = {.value_size = sizeof(unsigned)};
    unsigned *count = map_put(&counts, hash_text(event));
    if (*count == MOST_OF_A_KIND)
        audit(account, "dropped", event, "more than %d in this run", MOST_OF_A_KIND);
    *count += *count <= MOST_OF_A_KIND;
    return *count > MOST_OF_A_KIND ? -EDQUOT : audit(account, event, subject, "%s", detail);
}
