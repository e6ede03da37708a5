#include "root/warden/versions.h"

#include "base/error.h"
#include "base/file.h"
#include "base/journal.h"
#include "base/path.h"
#include "base/text.h"
#include "base/walk.h"
#include "root/reach.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static int saved = -1;
static int64_t used, last_blob;
static bool unsynced;

struct blob_name {
    char text[32];
};

static struct blob_name blob_name(int64_t blob, const char *suffix)
{
    struct blob_name name;
    snprintf(name.text, sizeof name.text, "%" PRId64 "%s", blob, suffix);
    return name;
}

void versions_recount(void)
{
    close_at(&saved);
}

int versions_sync(const struct live *live)
{
    if (!TAKE(unsynced, false))
        return 0;
    if (syncfs(live->journal) < 0)
        return fail(errno, "cannot write the saved versions in %s to the disk: %m",
                    live->plan->store);
    return 1;
}

static int add_size(const struct walk_entry *entry, void *data)
{
    struct node node;
    (void)data;
    if (!strchr(entry->name, '.') && node_stat(entry->dirfd, entry->name, &node) == 0)
        used += node.size;
    return 0;
}

static int open_saved(const struct live *live)
{
    if (saved >= 0)
        return 0;
    mkdirat(live->store, SAVED_NAME, 0700);
    saved = path_open(live->store, SAVED_NAME, O_PATH | O_DIRECTORY);
    if (saved < 0)
        return fail(saved, "cannot open %s/" SAVED_NAME ": %m", live->plan->store);
    used = 0;
    return walk_tree(saved, live->plan->store, &(struct walk){.visit = add_size});
}

static int copy_to(int dirfd, const char *source, const char *name)
{
    struct node node;
    AUTO_CLOSE int held = reach(dirfd, source, O_PATH);
    TRY(held);
    TRY(node_stat(held, "", &node));
    AUTO_CLOSE int from = S_ISREG(node.mode) ? reach_reopen(held, O_RDONLY) : -EAGAIN;
    TRY(from);
    AUTO_CLOSE int to =
        or_errno(openat(saved, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    TRY(to);
    int result = copy_content(from, to);
    if (result < 0)
        unlinkat(saved, name, 0);
    return result;
}

static int link_to(const struct live *live, const struct spot *spot, const char *name)
{
    /* A file of the agent's in the store would be out of the sweep's sight. */
    if (spot->node.uid == live->account.uid)
        return -EPERM;
    return or_errno(linkat(spot->directory->fd, spot->name, saved, name, 0));
}

int version_save(const struct live *live, const struct spot *spot, bool *linked, int64_t *ret_blob)
{
    TRY(open_saved(live));
    const int64_t limit = live->plan->saved_limit;
    if (spot->node.size > limit - used)
        return fail(EDQUOT,
                    "its old version would take this context past its limit of %" PRId64
                    " bytes (agentuser keep frees room; see saved-limit and no-undo in "
                    "agentuser-profile(5))",
                    limit);
    int64_t now = time_now();
    *ret_blob = last_blob = now > last_blob ? now : last_blob + 1;
    const struct blob_name name = blob_name(last_blob, "");
    /* Through another name the file could still be written, by anyone. */
    *linked = *linked && spot->node.links == 1 && link_to(live, spot, name.text) == 0;
    int result = *linked ? 0 : copy_to(spot->directory->fd, spot->name, name.text);
    if (result < 0)
        return fail(result, "cannot save its old version in %s: %m", live->plan->store);
    if (spot->node.links > 1)
        link_to(live, spot, blob_name(last_blob, LINK_SUFFIX).text);
    used += spot->node.size;
    unsynced = true;
    return 0;
}

int version_detach(const struct live *live, const struct node *file, int64_t blob)
{
    TRY(open_saved(live));
    const struct blob_name name = blob_name(blob, ""), copy = blob_name(blob, ".new");
    struct node node;
    /* A revert may have taken it back out. */
    if (node_stat(saved, name.text, &node) == 0 && node.inode != file->inode)
        return 0;
    unsynced = true;
    int result = copy_to(saved, name.text, copy.text);
    if (result == 0)
        result = or_errno(renameat(saved, copy.text, saved, name.text));
    return result < 0 ? fail(result, "cannot save its old version in %s: %m", live->plan->store)
                      : 0;
}
