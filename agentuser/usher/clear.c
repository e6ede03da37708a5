#include "usher/clear.h"

#include "base/error.h"
#include "base/node.h"
#include "base/path.h"
#include "base/text.h"
#include "base/walk.h"
#include "format/account.h"

#include <fcntl.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <unistd.h>

static int visit_scratch(const struct walk_entry *entry, void *data)
{
    struct node node;
    (void)data;
    if (node_stat(entry->dirfd, entry->name, &node) < 0 || !node.mode)
        return 0;
    if (node.uid != getuid())
        return S_ISDIR(node.mode) ? WALK_ENTER : 0;
    const int result = remove_tree(entry->dirfd, entry->name);
    return result < 0 ? fail(result, "cannot remove %s: %m", entry->path) : 0;
}

static int pass_unreadable(const char *path, int error, void *data)
{
    (void)data;
    return error == -EACCES ? 0 : fail(error, "cannot read the directory %s: %m", path);
}

/* Each line of these files has an object's id second. Only its owner may remove it. */
static void remove_ipc_objects(void)
{
    static const char *const tables[] = {"/proc/sysvipc/shm", "/proc/sysvipc/sem",
                                         "/proc/sysvipc/msg"};
    for (size_t i = 0; i < COUNT(tables); i++) {
        AUTO_FCLOSE FILE *table = fopen(tables[i], "re");
        char word[16];
        int64_t id;
        while (table && fscanf(table, "%*s %15s%*[^\n]", word) == 1) {
            if (parse_count(word, &id) < 0)
                continue;
            if (i == 0)
                shmctl((int)id, IPC_RMID, NULL);
            else if (i == 1)
                semctl((int)id, 0, IPC_RMID);
            else
                msgctl((int)id, IPC_RMID, NULL);
        }
    }
}

int clear_leavings(char *const *directories)
{
    const struct walk walk = {.visit = visit_scratch, .unreadable = pass_unreadable};
    /* Run by a person, this would remove all of theirs. */
    if (account_by_uid(getuid(), &(struct account){0}) < 0)
        return fail(EPERM, "only agentuser starts this program (try agentuser gc)");
    remove_ipc_objects();
    for (; *directories; directories++) {
        AUTO_CLOSE int fd = path_open(AT_FDCWD, *directories, O_PATH | O_DIRECTORY);
        if (fd >= 0)
            TRY(walk_tree(fd, *directories, &walk));
    }
    return 0;
}
