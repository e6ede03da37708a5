/* The calls that are drawn, and how often. */
#include "call.h"

#include <sys/syscall.h>

/* Newer than some of the headers that we build with. The numbers are the same everywhere. */
enum { FCHMODAT2 = 452, SETXATTRAT = 463, GETXATTRAT, LISTXATTRAT, REMOVEXATTRAT };

#define CALL(name) #name, SYS_##name

/* clang-format off */
const struct form forms[] = {
    {CALL(openat), 24, OPENS | FOLLOWS, {DIRECTORY, ANY_PATH, OPEN_FLAGS, MODE}},
    {CALL(openat2), 16, OPENS | FOLLOWS, {DIRECTORY, ANY_PATH, HOW, SIZE}},
    {CALL(mkdirat), 4, CHANGES_NAME, {DIRECTORY, NEW_PATH, MODE}},
    {CALL(mknodat), 2, CHANGES_NAME, {DIRECTORY, NEW_PATH, NODE_MODE, ZERO}},
    {CALL(symlinkat), 3, CHANGES_NAME, {TARGET, DIRECTORY, NEW_PATH}},
    {CALL(bind), 2, CHANGES_NAME, {SOCKET, ADDRESS, SIZE}},
    {CALL(linkat), 8, CHANGES_NAME, {DIRECTORY, OLD_PATH, DIRECTORY, NEW_PATH, LINK_FLAGS}},
    {CALL(renameat2), 10, CHANGES_NAME, {DIRECTORY, OLD_PATH, DIRECTORY, ANY_PATH, RENAME_FLAGS}},
    {CALL(unlinkat), 6, CHANGES_NAME, {DIRECTORY, OLD_PATH, UNLINK_FLAGS}},
    {CALL(truncate), 3, FOLLOWS, {OLD_PATH, LENGTH}},
    {CALL(ftruncate), 3, 0, {DESCRIPTOR, LENGTH}},
    {CALL(write), 8, 0, {DESCRIPTOR, BYTES, SIZE}},
    {CALL(fallocate), 3, 0, {DESCRIPTOR, SPACE_FLAGS, LENGTH, LENGTH}},
    {CALL(fchmod), 3, SETS_MODE, {DESCRIPTOR, MODE}},
    {CALL(fchmodat), 2, SETS_MODE | FOLLOWS, {DIRECTORY, OLD_PATH, MODE}},
    {"fchmodat2", FCHMODAT2, 3, SETS_MODE | FOLLOWS, {DIRECTORY, OLD_PATH, MODE, AT_FLAGS}},
    {CALL(fchown), 2, 0, {DESCRIPTOR, USER, GROUP}},
    {CALL(fchownat), 3, FOLLOWS, {DIRECTORY, OLD_PATH, USER, GROUP, AT_FLAGS}},
    {CALL(utimensat), 5, FOLLOWS, {DIRECTORY, OLD_PATH, TIMESPECS, AT_FLAGS}},
    {"futimens", SYS_utimensat, 4, 0, {DESCRIPTOR, ZERO, TIMESPECS, ZERO}},
    {CALL(setxattr), 2, FOLLOWS, {OLD_PATH, XATTR_NAME, BYTES, SIZE, XATTR_FLAGS}},
    {CALL(lsetxattr), 1, 0, {OLD_PATH, XATTR_NAME, BYTES, SIZE, XATTR_FLAGS}},
    {CALL(fsetxattr), 2, 0, {DESCRIPTOR, XATTR_NAME, BYTES, SIZE, XATTR_FLAGS}},
    {"setxattrat", SETXATTRAT, 3, FOLLOWS,
     {DIRECTORY, OLD_PATH, AT_FLAGS, XATTR_NAME, XATTR_ARGUMENTS, SIZE}},
    {CALL(removexattr), 1, FOLLOWS, {OLD_PATH, XATTR_NAME}},
    {CALL(lremovexattr), 1, 0, {OLD_PATH, XATTR_NAME}},
    {CALL(fremovexattr), 1, 0, {DESCRIPTOR, XATTR_NAME}},
    {"removexattrat", REMOVEXATTRAT, 2, FOLLOWS, {DIRECTORY, OLD_PATH, AT_FLAGS, XATTR_NAME}},
    {CALL(getxattr), 1, ONLY_READS | FOLLOWS, {OLD_PATH, XATTR_NAME, ROOM, SIZE}},
    {"getxattrat", GETXATTRAT, 1, ONLY_READS | FOLLOWS,
     {DIRECTORY, OLD_PATH, AT_FLAGS, XATTR_NAME, XATTR_ARGUMENTS, SIZE}},
    {"listxattrat", LISTXATTRAT, 1, ONLY_READS | FOLLOWS | SIZE_VARIES,
     {DIRECTORY, OLD_PATH, AT_FLAGS, ZERO, ZERO}},
    {CALL(faccessat), 1, ONLY_READS | FOLLOWS, {DIRECTORY, OLD_PATH, RIGHTS}},
    {CALL(faccessat2), 3, ONLY_READS | FOLLOWS, {DIRECTORY, OLD_PATH, RIGHTS, ACCESS_FLAGS}},
    {CALL(umask), 1, ONLY_READS, {MASK}},
    {CALL(chdir), 2, ONLY_READS | FOLLOWS, {OLD_PATH}},
    {CALL(fchdir), 1, ONLY_READS, {DESCRIPTOR}},
    {CALL(close), 3, ONLY_READS, {DESCRIPTOR}},
    {CALL(close), 1, ONLY_READS, {SPARE}},
    {CALL(dup3), 2, ONLY_READS, {ZERO, SPARE, ZERO}},
    /* The warden looks at a change about a millisecond later. */
    {CALL(nanosleep), 2, ONLY_READS, {PAUSE, ZERO}},
#ifdef SYS_renameat
    {CALL(renameat), 1, CHANGES_NAME, {DIRECTORY, OLD_PATH, DIRECTORY, ANY_PATH}},
#endif
#ifdef SYS_open /* Younger architectures have none of these. */
    {CALL(open), 8, OPENS | FOLLOWS, {ANY_PATH, OPEN_FLAGS, MODE}},
    {CALL(creat), 3, OPENS | FOLLOWS, {ANY_PATH, MODE}},
    {CALL(mkdir), 2, CHANGES_NAME, {NEW_PATH, MODE}},
    {CALL(mknod), 1, CHANGES_NAME, {NEW_PATH, NODE_MODE, ZERO}},
    {CALL(symlink), 1, CHANGES_NAME, {TARGET, NEW_PATH}},
    {CALL(link), 2, CHANGES_NAME, {OLD_PATH, NEW_PATH}},
    {CALL(rename), 3, CHANGES_NAME, {OLD_PATH, ANY_PATH}},
    {CALL(unlink), 2, CHANGES_NAME, {OLD_PATH}},
    {CALL(rmdir), 2, CHANGES_NAME, {OLD_PATH}},
    {CALL(chmod), 2, SETS_MODE | FOLLOWS, {OLD_PATH, MODE}},
    {CALL(chown), 1, FOLLOWS, {OLD_PATH, USER, GROUP}},
    {CALL(lchown), 1, 0, {OLD_PATH, USER, GROUP}},
    {CALL(utime), 1, FOLLOWS, {OLD_PATH, UTIMBUF}},
    {CALL(utimes), 1, FOLLOWS, {OLD_PATH, TIMEVALS}},
    {CALL(futimesat), 1, FOLLOWS, {DIRECTORY, OLD_PATH, TIMEVALS}},
    {CALL(access), 1, ONLY_READS | FOLLOWS, {OLD_PATH, RIGHTS}},
#endif
};
/* clang-format on */
const size_t form_count = COUNT(forms);
