#include "format/account.h"

#include "base/error.h"
#include "base/record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define ACCOUNT_FORMAT "agentuser-account"

void account_name(const char *context, char ret[ACCOUNT_NAME_SIZE])
{
    snprintf(ret, ACCOUNT_NAME_SIZE, ACCOUNT_PREFIX "%.8s", context);
}

size_t account_format(const struct account *account, char ret[ACCOUNT_TEXT_SIZE])
{
    return (size_t)snprintf(ret, ACCOUNT_TEXT_SIZE, ACCOUNT_FORMAT " 1 %s %u %u %" PRId64 "\n",
                            account->context, account->uid, account->owner, account->expires);
}

static int read_account(const char *file, struct account *ret)
{
    char path[sizeof ACCOUNTS_DIR + ACCOUNT_NAME_SIZE], text[ACCOUNT_TEXT_SIZE];
    snprintf(path, sizeof path, ACCOUNTS_DIR "/%s", file);
    AUTO_CLOSE int fd = or_errno(open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    TRY(fd);
    int size = or_errno(read(fd, text, sizeof text));
    TRY(size);
    struct record record;
    const char *context;
    int version;
    if (size == 0 || text[size - 1] != '\n')
        return -EBADMSG;
    TRY(record_parse(text, (size_t)size - 1, false, &record));
    TRY(record_get(&record, 0, "isuul", &version, &context, &ret->uid, &ret->owner, &ret->expires));
    if (!record_is(&record, ACCOUNT_FORMAT) || version != 1 || !is_uuid(context) || ret->uid == 0)
        return -EBADMSG;
    memcpy(ret->context, context, UUID_SIZE);
    account_name(context, ret->name);
    return 0;
}

bool account_name_is_valid(const char *name)
{
    const size_t prefix = strlen(ACCOUNT_PREFIX);
    return strlen(name) == ACCOUNT_NAME_SIZE - 1 && strncmp(name, ACCOUNT_PREFIX, prefix) == 0 &&
           !name[prefix + strspn(name + prefix, "0123456789abcdef")];
}

int account_by_name(const char *name, struct account *ret)
{
    if (!account_name_is_valid(name))
        return -ENOENT;
    TRY(read_account(name, ret));
    return strcmp(ret->name, name) == 0 ? 0 : -EBADMSG;
}

int account_by_uid(uid_t uid, struct account *ret)
{
    char file[12];
    snprintf(file, sizeof file, "%u", uid);
    TRY(read_account(file, ret));
    return ret->uid == uid ? 0 : -EBADMSG;
}
