/* The system calls that can change a file: one table, from which the filter is built and by which
 * a trapped call is decoded. */
#pragma once

#include "base/mem.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS /* Linux 6.6 */
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

/* With any other, an open is judged as if it wrote, and an empty path as the descriptor's file. The
 * kernel's O_LARGEFILE, which glibc gives as 0, is one of the bits below O_CLOEXEC. */
#define KNOWN_OPEN_FLAGS                                                                           \
    ((uint32_t)(O_ACCMODE | (O_CLOEXEC * 2 - O_CREAT) | O_SYNC | O_PATH | O_TMPFILE))

/* Newer than some of the headers that we build with. The numbers are the same everywhere. */
enum { CALL_FCHMODAT2 = 452, CALL_SETXATTRAT = 463, CALL_REMOVEXATTRAT = 466 };

enum operation {
    OP_OPEN,   /* for writing, creating or truncating */
    OP_CREATE, /* mkdir, mknod, symlink */
    OP_BIND,
    OP_REMOVE,
    OP_RENAME,
    OP_LINK,
    OP_TRUNCATE,
    OP_CHMOD,
    OP_ATTRIBUTES, /* owner and times */
    OP_XATTR,
    OP_ACCESS,  /* a question about write access, which the warden may yet give */
    OP_EXEC,    /* only where the plan has the user asked about new programs */
    OP_CONFINE, /* from then on, nothing may be done in the caller's place */
};

/* Arguments are counted from 1; 0 means that the call has none such. */
struct name_arguments {
    uint8_t fd, path; /* with no path, the descriptor is the file itself */
};

struct call_form {
    int number;
    enum operation operation;
    struct name_arguments name, second;
    uint8_t flags, value; /* the value is a mode, an xattr's name or an address's size */
    bool follows;         /* a final symlink, unless the flags say otherwise */
    bool makes_directory; /* whose mode cannot make it setuid or setgid */
    bool flags_in_memory; /* its flags and mode, where no filter can see them */
};

extern const struct call_form call_forms[];
extern const size_t call_form_count;
const struct call_form *call_form_of(int number);
