#include "player.h"

#include "base/file.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { AREA = 1 << 17, MOST_DESCRIPTORS = 32, WILD = 8 };

/* For each argument, where its memory ends. */
static char *edges[ARGUMENTS];

void player_start(void)
{
    for (size_t i = 0; i < ARGUMENTS; i++) {
        char *area = mmap(NULL, 2 * AREA, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (area == MAP_FAILED || mprotect(area, AREA, PROT_READ | PROT_WRITE) < 0)
            err(2, "mmap");
        edges[i] = area + AREA;
    }
    closefrom(FIRST_SPARE);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_DESCRIPTORS, MOST_DESCRIPTORS}) < 0)
        err(2, "setrlimit");
    signal(SIGPIPE, SIG_IGN);
    umask(022);
}

static void add_data(struct buf *out, enum type type, const struct argument *it, const char *tree)
{
    static char value[64] = "a value";
    if (type_is_text(type)) {
        AUTO_FREE char *text = call_expand(it->text, tree);
        buf_add(out, text, strlen(text) + 1);
        return;
    }
    struct argument copy = *it;
    if (type == XATTR_ARGUMENTS)
        copy.words[0] = it->words[0] ? (intptr_t)value : WILD;
    if (type == ADDRESS)
        buf_add(out, &(sa_family_t){AF_UNIX}, sizeof(sa_family_t));
    buf_add(out, copy.text, sizeof copy.text);
    while (out->size < it->size)
        buf_add(out, "", 1);
    buf_cut(out, it->size);
}

static long place(char *edge, enum type type, const struct argument *it, const char *tree)
{
    if (it->pointer == POINTER_NULL || it->pointer == POINTER_WILD)
        return it->pointer == POINTER_WILD ? WILD : 0;
    AUTO_BUF struct buf data = {0};
    add_data(&data, type, it, tree);
    const size_t size = data.size - (it->pointer == POINTER_CUT && data.size > 0);
    return (long)memcpy(edge - size, data.data, size);
}

/* Returns the descriptors that it took, as bits. */
static uint64_t fill_table(void)
{
    uint64_t taken = 0;
    for (int fd; (fd = dup(STDIN_FILENO)) >= 0;)
        taken |= UINT64_C(1) << fd;
    return taken;
}

static void close_all(uint64_t descriptors)
{
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        if (descriptors >> fd & 1)
            close(fd);
}

static void keep_descriptor(struct outcome *outcome, int slot)
{
    const int fd = (int)outcome->result;
    struct stat status = {0};
    fstat(fd, &status);
    outcome->status_flags = fcntl(fd, F_GETFL);
    outcome->descriptor_flags = fcntl(fd, F_GETFD);
    outcome->type = status.st_mode & S_IFMT;
    outcome->size = S_ISREG(status.st_mode) ? status.st_size : 0;
    dup2(fd, slot);
    close(fd);
}

struct outcome player_make(const struct call *call, const char *tree)
{
    const struct form *form = &forms[call->form];
    AUTO_CLOSE int unbound = -1;
    long words[ARGUMENTS];
    for (size_t i = 0; i < ARGUMENTS; i++) {
        const enum type type = form->types[i];
        words[i] = call->arguments[i].number;
        if (type_is_pointer(type))
            words[i] = place(edges[i], type, &call->arguments[i], tree);
        else if (type == SOCKET)
            words[i] = unbound = socket(AF_UNIX, SOCK_STREAM, 0);
        else if ((type == USER || type == GROUP) && words[i] == 0)
            words[i] = type == USER ? getuid() : getgid();
    }
    const uint64_t fillers = call->table_full ? fill_table() : 0;
    const long result =
        syscall(form->number, words[0], words[1], words[2], words[3], words[4], words[5]);
    struct outcome outcome = {.result = result < 0 ? -errno : result};
    close_all(fillers);
    if (result >= 0 && form->traits & OPENS)
        keep_descriptor(&outcome, call->slot);
    if (result >= 0 && form->traits & SIZE_VARIES)
        outcome.result = 0;
    return outcome;
}

void player_serve(const char *tree)
{
    player_start();
    for (struct call call; fread(&call, sizeof call, 1, stdin) == 1;) {
        const struct outcome outcome = player_make(&call, tree);
        if (write_all(STDOUT_FILENO, &outcome, sizeof outcome) < 0)
            return;
    }
}

char *outcome_describe(const struct outcome *it)
{
    if (it->result < 0)
        return xprintf("%s", strerrorname_np((int)-it->result) ?: "an unknown error");
    if (!it->type)
        return xprintf("%" PRId64, it->result);
    return xprintf("%" PRId64 " (F_GETFL %#" PRIo64 ", F_GETFD %" PRId64 ", type %#" PRIo64
                   ", size %" PRId64 ")",
                   it->result, it->status_flags, it->descriptor_flags, it->type, it->size);
}
