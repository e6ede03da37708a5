#include "format/written.h"

#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>

void written_add(struct buf *out, int own, int fd, bool closed)
{
    struct node node;
    if (node_stat(fd, "", &node) < 0 || !S_ISREG(node.mode) || node.links == 0)
        return;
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
