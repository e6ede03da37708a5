#include "broker/net/libcurl.h"

#include "base/error.h"

#include <dlfcn.h>
#include <pthread.h>

#define LIBRARY "libcurl.so.4"

struct libcurl libcurl;
static char *trouble;

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function && !trouble)
        trouble = xstrdup(dlerror());
    return function;
}

static void load(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library) {
        trouble = xstrdup(dlerror());
        return;
    }
#define FIND(name) libcurl.name = find(library, "curl_" #name);
    LIBCURL_FUNCTIONS(FIND)
    if (!trouble && libcurl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        trouble = xstrdup("it does not start");
}

int libcurl_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return trouble ? fail(EIO, "cannot use libcurl: %s (install " LIBRARY ")", trouble) : 0;
}
