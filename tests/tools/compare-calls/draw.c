#include "draw.h"

#include "dice.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { TRIES = 30, UNKNOWN_FLAG = 1 << 30, CLOSED = 29 };

const char *const names[NAMES] = {"a",      "b",        "c",           "d", "e",
                                  "-f g\n", "\xff\\\"", "h (deleted)", "#"};

static int64_t maybe(unsigned odds, int64_t bits)
{
    return one_in(odds) ? bits : 0;
}

/* Each of `bits` by itself, and now and then one that no call knows. */
static int64_t draw_flags(unsigned odds, int64_t bits)
{
    int64_t flags = maybe(40, UNKNOWN_FLAG);
    for (int64_t bit = 1; bit <= bits; bit <<= 1)
        flags |= bits & bit ? maybe(odds, bit) : 0;
    return flags;
}

static int64_t draw_open_flags(void)
{
    int64_t flags = one_in(30) ? O_ACCMODE : ONE_OF(O_RDONLY, O_WRONLY, O_RDWR);
    if (one_in(6))
        flags = ONE_OF(O_PATH, O_DIRECTORY, O_PATH | O_NOFOLLOW);
    else
        flags |= ONE_OF(0, 0, O_CREAT, O_CREAT, O_CREAT | O_EXCL, O_TMPFILE);
    flags |= draw_flags(4, O_TRUNC | O_APPEND | O_NONBLOCK | O_CLOEXEC);
    flags |= draw_flags(10, O_NOFOLLOW | O_NOATIME);
    flags |= draw_flags(40, O_CREAT | O_EXCL | O_PATH | O_TMPFILE | O_NOCTTY | O_ASYNC | O_DIRECT);
    return flags | maybe(60, O_DSYNC) | maybe(60, INT64_C(1) << 40);
}

mode_t draw_permissions(bool directory)
{
    if (one_in(12))
        return below(01000);
    return directory ? ONE_OF(0755, 0755, 0755, 0700, 0775, 0777, 0750, 0555)
                     : ONE_OF(0644, 0644, 0600, 0664, 0666, 0755, 0640, 0444);
}

static int64_t draw_mode(void)
{
    int64_t mode = draw_permissions(!one_in(3));
    mode |= maybe(10, S_ISVTX);
    mode |= maybe(12, S_ISGID);
    mode |= maybe(40, S_ISUID);
    return mode | maybe(40, ONE_OF(S_IFDIR, 1 << 20));
}

static int draw_descriptor(bool directory)
{
    if (one_in(25))
        return ONE_OF(-1, CLOSED, 1 << 20, AT_FDCWD);
    int fd = -1;
    struct stat status;
    for (int i = 0; i < TRIES; i++) {
        fd = FIRST_SLOT + (int)below(SLOTS);
        if (fstat(fd, &status) == 0 && (!directory || S_ISDIR(status.st_mode)))
            return fd;
    }
    return directory && !one_in(8) ? AT_FDCWD : fd;
}

static void add_text(struct argument *it, const char *text)
{
    const size_t length = strlen(it->text);
    snprintf(it->text + length, sizeof it->text - length, "%s", text);
}

static void add_own_link(struct argument *it, bool directory)
{
    add_text(it,
             ONE_TEXT_OF("/proc/self/fd/", "/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"));
    AUTO_FREE char *number = xprintf("%d", draw_descriptor(directory));
    add_text(it, number);
}

static void add_names(struct argument *it)
{
    for (int64_t left = ONE_OF(1, 1, 2, 2, 3); left > 0; left--) {
        add_text(it, one_in(25) ? ONE_TEXT_OF(".", "..") : PICK(names));
        if (left > 1)
            add_text(it, one_in(20) ? "//" : "/");
    }
}

static void draw_any_path(struct argument *it)
{
    *it->text = '\0';
    if (one_in(12)) {
        add_own_link(it, true);
        add_text(it, "/");
    } else if (one_in(4)) {
        add_text(it, ONE_TEXT_OF("@/", "@/", "@/", "@/", "./", "../", "$", "/proc/self/cwd/"));
    }
    add_names(it);
}

static bool path_suits(const struct argument *it, int start, bool exists, const char *tree)
{
    AUTO_FREE char *path = call_expand(it->text, tree);
    struct stat status;
    if (fstatat(start, path, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return exists;
    if (exists || errno != ENOENT)
        return false;
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return !slash || fstatat(start, path, &status, 0) == 0;
}

static void draw_path(struct argument *it, int start, bool exists, const char *tree)
{
    if (one_in(exists ? 10 : 50)) {
        add_own_link(it, false);
    } else if (!one_in(exists && start != AT_FDCWD ? 4 : 50)) {
        int tries = one_in(12) ? 1 : TRIES;
        do
            draw_any_path(it);
        while (--tries > 0 && !path_suits(it, start, exists, tree));
    }
    if (*it->text && one_in(10))
        add_text(it, ONE_TEXT_OF("/", "/", "/", "//", "/.", "/..", "#", "/$$"));
}

void draw_target(struct argument *ret)
{
    if (one_in(4))
        add_text(ret, ONE_TEXT_OF("@/", "../"));
    add_names(ret);
    if (one_in(15))
        add_text(ret, "/");
}

static void draw_address(struct argument *it, const char *tree)
{
    do {
        *it = (struct argument){0};
        draw_path(it, AT_FDCWD, false, tree);
    } while (!*it->text || strpbrk(it->text, "@#$"));
    const int64_t least = (int64_t)(offsetof(struct sockaddr_un, sun_path) + strlen(it->text));
    const int64_t whole = sizeof(struct sockaddr_un);
    it->size = one_in(15) ? ONE_OF(0, whole + 1, 200) : ONE_OF(least, least + 1, whole);
}

/* For a structure that later kernels may extend. */
static void draw_extent(struct argument *it, int64_t known)
{
    it->size = one_in(8) ? ONE_OF(0, known - 1, known + 8, known + 8, 4096, 1 << 16 | 1) : known;
    it->words[known / 8] = one_in(3);
}

static void draw_how(struct argument *it)
{
    it->how.flags = draw_open_flags();
    if (it->how.flags & O_PATH && !one_in(4))
        it->how.flags &= O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC;
    const bool creates = it->how.flags & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY));
    it->how.mode = creates || one_in(20) ? draw_mode() : 0;
    it->how.resolve = draw_flags(6, RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS |
                                        RESOLVE_BENEATH | RESOLVE_IN_ROOT);
    /* Whether a name is cached is chance, but these opens never are. */
    if (creates || it->how.flags & O_TRUNC)
        it->how.resolve |= maybe(20, RESOLVE_CACHED);
    draw_extent(it, sizeof it->how);
}

static void draw_times(struct argument *it, enum type type)
{
    it->size = type == UTIMBUF ? 16 : 32;
    for (size_t i = 0; i < it->size / 8; i++) {
        if (type == UTIMBUF || i % 2 == 0)
            it->words[i] = one_in(20) ? ONE_OF(0, -1000) : 1000000000 + below(1000000);
        else if (type == TIMESPECS && one_in(3))
            it->words[i] = ONE_OF(UTIME_NOW, UTIME_OMIT, UTIME_OMIT);
        else
            it->words[i] = one_in(30) ? ONE_OF(-1, 1000000000) : below(1000000);
    }
    if (one_in(6))
        it->pointer = POINTER_NULL;
}

void acl_of_mode(mode_t mode, char ret[ACL_SIZE])
{
    const uint32_t version = htole32(POSIX_ACL_XATTR_VERSION);
    const struct posix_acl_xattr_entry entries[] = {
        {htole16(ACL_USER_OBJ), htole16(mode >> 6 & 7), ACL_UNDEFINED_ID},
        {htole16(ACL_GROUP_OBJ), htole16(mode >> 3 & 7), ACL_UNDEFINED_ID},
        {htole16(ACL_OTHER), htole16(mode & 7), ACL_UNDEFINED_ID},
    };
    memcpy(ret, &version, sizeof version);
    memcpy(ret + sizeof version, entries, sizeof entries);
}

static void draw_bytes(struct argument *it, const struct argument *before)
{
    if (strncmp(before->text, "system.", strlen("system.")) == 0) {
        acl_of_mode(draw_permissions(true), it->text);
        it->size = ACL_SIZE;
        return;
    }
    snprintf(it->text, sizeof it->text, "%u", below(1000000));
    it->size = one_in(30) ? 1 << 16 | 1 : ONE_OF(0, 1, 6, 6, 6, 40);
}

static const char *draw_xattr_name(const struct form *form)
{
    if (one_in(10))
        return ONE_TEXT_OF("", "user.", "user.#", "trusted.a", "security.a", "other.a");
    if (one_in(6) && !(form->traits & ONLY_READS))
        return ONE_TEXT_OF("system.posix_acl_access", "system.posix_acl_default");
    return ONE_TEXT_OF("user.a", "user.a", "user.b");
}

static int64_t draw_number(enum type type, const struct argument *before)
{
    switch (type) {
    case DIRECTORY:
        return one_in(2) ? AT_FDCWD : draw_descriptor(!one_in(3));
    case DESCRIPTOR:
        return draw_descriptor(false);
    case SPARE:
        return FIRST_SPARE + below(SPARES);
    case OPEN_FLAGS:
        return draw_open_flags();
    case AT_FLAGS:
        return draw_flags(2, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
    case LINK_FLAGS:
        return draw_flags(2, AT_SYMLINK_FOLLOW | AT_EMPTY_PATH);
    case UNLINK_FLAGS:
        return draw_flags(3, AT_REMOVEDIR);
    case RENAME_FLAGS:
        return one_in(6) ? draw_flags(2, RENAME_NOREPLACE | RENAME_EXCHANGE | RENAME_WHITEOUT)
                         : ONE_OF(0, RENAME_NOREPLACE, RENAME_EXCHANGE);
    case ACCESS_FLAGS:
        return draw_flags(3, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_EACCESS);
    case XATTR_FLAGS:
        return draw_flags(5, XATTR_CREATE | XATTR_REPLACE);
    case SPACE_FLAGS:
        return ONE_OF(0, 0, FALLOC_FL_KEEP_SIZE, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE,
                      FALLOC_FL_ZERO_RANGE, UNKNOWN_FLAG);
    case RIGHTS:
        return draw_flags(2, R_OK | W_OK | X_OK);
    case MODE:
        return draw_mode();
    case NODE_MODE: {
        const int64_t kind = ONE_OF(0, S_IFREG, S_IFIFO, S_IFIFO, S_IFSOCK, S_IFDIR, S_IFLNK);
        return kind | draw_mode();
    }
    case MASK:
        return ONE_OF(022, 022, 002, 0, 077, 027, 0222);
    case LENGTH:
        return one_in(20) ? -1 : ONE_OF(0, 1, 3, 100, 5000);
    case USER:
    case GROUP:
        return ONE_OF(-1, 0);
    case SIZE:
        return (int64_t)before->size;
    default:
        return 0;
    }
}

static void draw_data(struct call *call, size_t position, const char *tree)
{
    static const struct argument none;
    const struct form *form = &forms[call->form];
    const enum type type = form->types[position];
    struct argument *it = &call->arguments[position];
    const struct argument *before = position ? it - 1 : &none;
    if (type_is_path(type)) {
        const bool has_start = position && form->types[position - 1] == DIRECTORY;
        draw_path(it, has_start ? (int)before->number : AT_FDCWD,
                  type == ANY_PATH ? !one_in(3) : type == OLD_PATH, tree);
    } else if (type == TARGET) {
        if (!one_in(30))
            draw_target(it);
    } else if (type == XATTR_NAME) {
        add_text(it, draw_xattr_name(form));
    } else if (type == ADDRESS) {
        draw_address(it, tree);
    } else if (type == BYTES || type == ROOM) {
        draw_bytes(it, before);
    } else if (type == HOW) {
        draw_how(it);
    } else if (type == XATTR_ARGUMENTS) {
        const uint32_t size_and_flags[] = {below(8), form->traits & ONLY_READS ? 0 : below(3)};
        it->words[0] = !one_in(20);
        memcpy(&it->words[1], size_and_flags, sizeof size_and_flags);
        draw_extent(it, 16);
    } else if (type == PAUSE) {
        it->words[1] = 2000000;
        it->size = sizeof(struct timespec);
    } else {
        draw_times(it, type);
    }
    if (one_in(40))
        it->pointer = (enum pointer)ONE_OF(POINTER_NULL, POINTER_WILD, POINTER_CUT);
}

static size_t draw_form(void)
{
    unsigned total = 0;
    for (size_t i = 0; i < form_count; i++)
        total += forms[i].weight;
    size_t form = 0;
    for (unsigned left = below(total); left >= forms[form].weight; form++)
        left -= forms[form].weight;
    return form;
}

struct call draw_call(const char *tree)
{
    struct call call = {.form = draw_form()};
    const struct form *form = &forms[call.form];
    for (size_t i = 0; i < ARGUMENTS; i++) {
        if (type_is_pointer(form->types[i]))
            draw_data(&call, i, tree);
        else
            call.arguments[i].number = draw_number(form->types[i], &call.arguments[i ? i - 1 : 0]);
    }
    call.slot = FIRST_SLOT + (int)below(SLOTS);
    call.table_full = form->traits & OPENS && one_in(25);
    return call;
}
