/* Compiles our seccomp filters when agentuser is built, and prints them as C for filter/load.c. */
#include "base/error.h"
#include "base/file.h"
#include "filter/agent.h"
#include "filter/own.h"
#include "filter/rules.h"

#include <linux/filter.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { API_WITH_NOTIFY = 5, AS_A_TREE = 2 };

static void filter_free(scmp_filter_ctx *filter)
{
    seccomp_release(*filter);
}
#define AUTO_FILTER CLEANUP(filter_free)

/* Calls of another architecture fail with ENOSYS. */
static scmp_filter_ctx filter_new(uint32_t otherwise)
{
    scmp_filter_ctx filter = seccomp_init(otherwise);
    if (!filter || seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)) < 0 ||
        seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, AS_A_TREE) < 0)
        abort();
    return filter;
}

/* With `goes_on`, a call that it would allow is left to the instructions that follow. */
static int print_code(scmp_filter_ctx filter, bool goes_on)
{
    AUTO_BUF struct buf bytes = {0};
    AUTO_CLOSE int file = or_errno(memfd_create("filter", MFD_CLOEXEC));
    TRY(file);
    TRY(seccomp_export_bpf(filter, file));
    TRY(or_errno(lseek(file, 0, SEEK_SET)));
    TRY(read_all(file, 1 << 20, &bytes));
    const struct sock_filter *code = (void *)bytes.data;
    const size_t count = bytes.size / sizeof *code;
    for (size_t i = 0; i < count; i++) {
        struct sock_filter it = code[i];
        if (goes_on && it.code == (BPF_RET | BPF_K) && it.k == SCMP_ACT_ALLOW)
            it = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, count - i - 1);
        printf("    {%#x, %u, %u, %#x},\n", it.code, it.jt, it.jf, it.k);
    }
    return 0;
}

/* Each filter starts with the refusal of setuid modes, so that no trap can let one through. */
static int print_filter(const char *name, scmp_filter_ctx filter)
{
    AUTO_FILTER scmp_filter_ctx setuid = filter_new(SCMP_ACT_ALLOW);
    TRY(rules_forbid_setuid(setuid));
    printf("static const struct sock_filter %s[] = {\n", name);
    TRY(print_code(setuid, true));
    TRY(print_code(filter, false));
    puts("};");
    return 0;
}

static int print_own(const char *name, int (*add_rules)(scmp_filter_ctx filter))
{
    AUTO_FILTER scmp_filter_ctx filter = filter_new(SCMP_ACT_ERRNO(ENOSYS));
    TRY(add_rules(filter));
    return print_filter(name, filter);
}

static int print_agents(void)
{
    AUTO_BUF struct buf table = {0};
    for (unsigned watch = 0; watch <= WATCH_ALL; watch++) {
        for (enum exec_rule exec = EXEC_ALLOW; exec <= EXEC_DENY; exec++) {
            AUTO_FREE char *name = xprintf("for_agent_%u_%u", watch, exec);
            AUTO_FILTER scmp_filter_ctx filter = filter_new(SCMP_ACT_ALLOW);
            TRY(rules_for_agent(filter, watch, exec));
            TRY(print_filter(name, filter));
            buf_printf(&table, "    [%u][%u] = PROGRAM(%s),\n", watch, exec, name);
        }
    }
    printf("static const struct sock_fprog for_agent[][EXEC_DENY + 1] = {\n%s};\n", table.data);
    return 0;
}

static int print_all(void)
{
    TRY(seccomp_api_set(API_WITH_NOTIFY)); /* whatever the kernel that builds has */
    TRY(print_own("for_warden", rules_for_warden));
    TRY(print_own("for_gate", rules_for_gate));
    TRY(print_agents());
    return fflush(stdout) != 0 || ferror(stdout) ? -EIO : 0;
}

int main(void)
{
    const int result = print_all();
    if (result < 0)
        fprintf(stderr, "cannot compile the seccomp filters: %s\n", strerror(-result));
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
