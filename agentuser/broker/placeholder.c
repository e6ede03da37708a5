#include "broker/placeholder.h"

#include "base/buf.h"
#include "base/error.h"

#include <string.h>
#include <sys/random.h>

enum { RANDOM_BYTES = 24 };

int placeholder_make(char **ret)
{
    unsigned char bytes[RANDOM_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return fail(EIO, "cannot make a placeholder: the kernel gives no random bytes");
    struct buf placeholder = {0};
    buf_text(&placeholder, "agentuser-");
    for (size_t i = 0; i < sizeof bytes; i++)
        buf_printf(&placeholder, "%02x", bytes[i]);
    /* Claude Code asks about each key whose last 20 characters it has not seen before. */
    buf_text(&placeholder, "-is-only-a-placeholder");
    *ret = placeholder.data;
    return 0;
}

bool placeholder_is(const char *given, const char *secret)
{
    const size_t length = strlen(secret);
    if (strlen(given) != length)
        return false;
    volatile unsigned char difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(given[i] ^ secret[i]);
    return difference == 0;
}
