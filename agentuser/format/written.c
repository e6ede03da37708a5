#include "format/written.h"

#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>

void written_add(struct buf *out, int fd, bool closed)
{
    static int own = -1; /* Walking there each time would cost as much as all the rest. */
    struct node node;
    if (node_stat(fd, "", &node) < 0 || !S_ISREG(node.mode) || node.links == 0)
        return;
    if (own < 0)
        own = open("/proc/self/fd", O_PATH | O_CLOEXEC);
    AUTO_FREE char *path = read_link(own, path_name(FD_NAME(fd)));
    record_add(out, "written", "sllli", path, node.device, node.inode, node.birth, closed);
}

int written_get(const struct record *record, struct written *ret)
{
    struct node *node = &ret->node;
    *node = (struct node){.mode = S_IFREG};
    return record_get(record, 0, "sllli", &ret->path, &node->device, &node->inode, &node->birth,
                      &ret->closed);
}
