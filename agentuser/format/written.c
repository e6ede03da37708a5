#include "format/written.h"

#include "base/file.h"

#include <fcntl.h>

void written_add(struct buf *out, int fd)
{
    struct node node;
    if (node_stat(fd, "", &node) < 0 || !S_ISREG(node.mode) || node.links == 0)
        return;
    AUTO_FREE char *path = read_link(AT_FDCWD, FD_NAME(fd));
    record_add(out, "written", "slll", path, node.device, node.inode, node.birth);
}

int written_get(const struct record *record, const char **ret_path, struct node *ret)
{
    *ret = (struct node){.mode = S_IFREG};
    return record_get(record, 0, "slll", ret_path, &ret->device, &ret->inode, &ret->birth);
}
