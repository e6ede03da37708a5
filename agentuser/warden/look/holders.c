#include "warden/look/holders.h"

#include "base/text.h"
#include "format/written.h"
#include "warden/access/ids.h"
#include "warden/access/monitor.h"
#include "warden/look/tracee.h"

#include <dirent.h>
#include <fcntl.h>

struct listing {
    const struct warden *warden;
    bool (*wanted)(const struct node *node);
    struct buf *out;
    int own;
    pid_t process;
};

static void add_descriptor(const struct listing *listing, int number)
{
    struct node node;
    AUTO_CLOSE int fd = tracee_open(listing->process, number, false);
    if (fd >= 0 && node_stat(fd, "", &node) == 0 && node.uid == listing->warden->who.account.uid &&
        listing->wanted(&node) && tracee_flags(listing->process, number) & O_ACCMODE)
        written_add(listing->out, listing->own, fd, false);
}

static int add_process(void *data)
{
    const struct listing *listing = data;
    AUTO_CLOSE int fd = tracee_open_name(listing->process, "fd", O_RDONLY);
    DIR *descriptors = fd < 0 ? NULL : fdopendir(fd);
    if (!descriptors)
        return 0;
    fd = -1;
    int64_t number;
    for (const struct dirent *entry; (entry = readdir(descriptors));)
        if (parse_count(entry->d_name, &number) == 0)
            add_descriptor(listing, (int)number);
    return closedir(descriptors);
}

void holders_list(const struct warden *warden, bool (*wanted)(const struct node *node),
                  struct buf *out)
{
    AUTO_BUF struct buf processes = {0};
    AUTO_CLOSE int own = openat(proc_fd(), "self/fd", O_PATH | O_CLOEXEC);
    struct listing listing = {warden, wanted, out, own, 0};
    if (ASK("processes", .answer = &processes) < 0)
        return;
    struct record_reader reader = record_reader(&processes, false);
    struct record record;
    while (record_next(&reader, &record) > 0 && record_get(&record, 0, "i", &listing.process) == 0)
        if (listing.process != warden->gate && listing.process != warden->usher)
            as_agent(add_process, &listing);
}
