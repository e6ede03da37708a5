#include "format/nscd.h"

#include "base/mem.h"

#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

enum { PROTOCOL = 2, INVALIDATE = 10, PATIENCE_SECONDS = 5 };

static bool forget(const char *database)
{
    static const struct sockaddr_un address = {AF_UNIX, "/var/run/nscd/socket"};
    static const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    struct {
        int32_t version, type, key_size;
        char key[8];
    } request = {PROTOCOL, INVALIDATE, (int32_t)strlen(database) + 1, ""};
    memcpy(request.key, database, (size_t)request.key_size);
    const size_t size = sizeof request - sizeof request.key + (size_t)request.key_size;
    int32_t answer;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
           setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
           connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
           send(fd, &request, size, MSG_NOSIGNAL) > 0 && recv(fd, &answer, sizeof answer, 0) >= 0;
}

void nscd_forget_accounts(void)
{
    if (forget("passwd"))
        forget("group");
}
