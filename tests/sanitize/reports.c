/* Linked into each program and module of a SANITIZE=1 build, and into no other.
 *
 * A setuid program takes no options from its environment, and most of ours have no stderr. So the
 * options are built in, and each report is copied to a FIFO that tests/sandbox reads: unlike a
 * file, that can be written by any uid through a read-only mount. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REPORTS "/run/sanitizer-reports"
#define HOOK __attribute__((visibility("default"), used, no_sanitize("address", "undefined")))

HOOK const char *__asan_default_options(void);
HOOK const char *__ubsan_default_options(void);
HOOK void __sanitizer_on_print(const char *text);

/* The leak check needs ptrace, which a program that is not dumpable refuses. The fuzzers have it.
 */
const char *__asan_default_options(void)
{
    return "detect_leaks=0:handle_abort=1:verify_asan_link_order=0";
}

const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1";
}

/* By bare system calls, since the sanitizers intercept libc's. */
void __sanitizer_on_print(const char *text)
{
    const volatile char *end = text;
    while (*end)
        end++;
    long fd = syscall(SYS_openat, AT_FDCWD, REPORTS, O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        syscall(SYS_write, fd, text, end - text);
        syscall(SYS_close, fd);
    }
}
