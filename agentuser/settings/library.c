#include "settings/library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <string.h>

int library_load(const char *file, const struct library_function *functions, size_t count)
{
    void *library = dlopen(file, RTLD_NOW);
    for (size_t i = 0; i < count; i++) {
        void *address = library ? dlsym(library, functions[i].name) : NULL;
        if (!address)
            return fail(ELIBACC, "%s (install %s)", dlerror(), file);
        memcpy(functions[i].pointer, &address, sizeof address);
    }
    return 0;
}
