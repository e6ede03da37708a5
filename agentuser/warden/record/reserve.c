#include "warden/record/reserve.h"

#include "base/error.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEAST = 128 << 10, STEP = 128 << 10 };

static size_t room;

static int allocate(int journal, size_t size)
{
    struct stat status;
    TRY(or_errno(fstat(journal, &status)));
    int result = or_errno(
        TEMP_FAILURE_RETRY(fallocate(journal, FALLOC_FL_KEEP_SIZE, status.st_size, (off_t)size)));
    /* A file system that cannot allocate ahead goes without. */
    if (result == -ENOSPC || result == -EDQUOT)
        return result;
    room = size;
    return 0;
}

int reserve_check(int journal, size_t unwritten)
{
    const size_t needed = LEAST + 2 * unwritten;
    if (room >= needed || allocate(journal, needed + STEP) == 0)
        return 0;
    const int result = allocate(journal, needed);
    return result < 0 ? fail(result, "cannot make room for the journal: %m") : 0;
}

void reserve_spend(size_t bytes)
{
    room -= bytes < room ? bytes : room;
}

void reserve_release(int journal)
{
    struct stat status;
    if (fstat(journal, &status) == 0 &&
        status.st_blocks * S_BLKSIZE > status.st_size + status.st_blksize)
        (void)!ftruncate(journal, status.st_size);
}
