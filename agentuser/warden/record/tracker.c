#include "warden/record/tracker.h"

#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "warden/access/files.h"
#include "warden/access/notes.h"
#include "warden/record/dates.h"
#include "warden/record/log.h"
#include "warden/record/names.h"
#include "xattr-tools/tag.h"

#include <fnmatch.h>
#include <string.h>

struct path_state {
    uint64_t holds;         /* the inode that it was last seen with; 0 for none */
    unsigned noted : 30;    /* the epoch of its last BEFORE */
    unsigned is_new : 1;    /* the user had no file here */
    unsigned as_parent : 1; /* that BEFORE was only a parent's */
};

struct inode_state {
    uint64_t fingerprint;
    int64_t seen;        /* when an AFTER last gave that */
    int64_t linked_blob; /* its saved version, while that is only a hard link */
    int64_t copy, ahead; /* its latest saved copy; the one for a checkpoint that is under way */
    int64_t shared;      /* the latest blob whose entry shows other names */
    uint32_t shape;      /* that fingerprint, but for the time */
    unsigned saved : 28; /* the epoch in which it was saved or made */
    unsigned own : 1, open : 1;
    unsigned has_link : 1; /* beside `shared` */
    unsigned
        precious : 1; /* it had a name that is not exempt, so no move into a cache makes it so */
};

static struct warden *warden;
static struct map paths = {.value_size = sizeof(struct path_state)};
static struct map inodes = {.value_size = sizeof(struct inode_state)};
static unsigned epoch = 1;
static struct buf extra;
static uint64_t *saved_ahead; /* keys of `inodes` */
static size_t saved_ahead_count;

void tracker_start(struct warden *context)
{
    warden = context;
}

void tracker_new_epoch(void)
{
    epoch++;
}

bool tracker_knows(const char *path)
{
    const struct path_state *state = map_get(&paths, hash_text(path));
    return state && state->noted && !state->as_parent;
}

bool tracker_is_own(const struct node *node)
{
    const struct inode_state *inode = map_get(&inodes, node_identity(node));
    return node->mode && inode && inode->own;
}

/* Reads the file whole, as a plain run would have left it. */
static int capture(int dirfd, const char *name, const char *path, struct node *node)
{
    AUTO_CLOSE int fd = node->mode ? reach_to_examine(dirfd, name, node) : -1;
    int result = !node->mode ? 0 : fd < 0 ? fd : reach_extra(fd, node, &extra);
    if (result == 0)
        result = node_make_plain(fd, node, &extra);
    return result < 0 ? fail(result, "cannot examine %s: %m", path) : 0;
}

bool tracker_has_noted(const char *path)
{
    const struct path_state *state = map_get(&paths, hash_text(path));
    return state && state->noted == epoch;
}

int tracker_parent(struct directory *directory, const struct node *arrival)
{
    if (directory->noted == epoch)
        return 0;
    struct path_state *state = map_put(&paths, hash_text(directory->path));
    if (state->noted != epoch && zone_is_shown(zones_at(&warden->zones, directory->path))) {
        struct entry entry = {ENTRY_BEFORE, .flags = ENTRY_PARENT, .path = directory->path};
        node_stat(directory->fd, "", &entry.node);
        TRY(capture(directory->fd, ".", directory->path, &entry.node));
        if (arrival)
            dates_recall(directory->fd, &entry.node, arrival);
        log_add(&entry);
        state->as_parent = true;
        state->noted = epoch;
    }
    directory->noted = epoch;
    return 0;
}

/* A warden that follows a dead one has no plan, and only tidies. */
static bool saves_versions(void)
{
    return warden->plan && warden->plan->undo;
}

/* A pattern with no slash matches any one part of the path below the zone. */
static bool is_exempt(const struct resolved_name *spot)
{
    if (!warden->plan)
        return false;
    const struct strings *patterns = &warden->plan->no_undo;
    const char *below = path_below(spot->zone->path, spot->path);
    for (size_t i = 0; i < patterns->count; i++) {
        const char *pattern = patterns->item[i];
        for (const char *tail = *pattern == '/' ? spot->path : below; tail;) {
            if (fnmatch(pattern, tail, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
                return true;
            tail = strchr(pattern, '/') ? NULL : strchr(tail, '/');
            tail += tail != NULL;
        }
    }
    return false;
}

/* Whether the path is as the agent last left it. */
static bool is_unchanged(const struct path_state *state, const struct node *node)
{
    const struct inode_state *inode = map_get(&inodes, node_identity(node));
    return state->holds == node_identity(node) &&
           (!node->mode ||
            (inode && (inode->open || inode->fingerprint == node_fingerprint(node))));
}

/* Were we killed before its AFTER, the change would else pass for the user's. */
static int note_again(const struct resolved_name *spot)
{
    log_add(&(struct entry){ENTRY_BEFORE, .flags = ENTRY_AGAIN, .path = spot->path});
    return 0;
}

static uint32_t shape_of(const struct node *node)
{
    struct node timeless = *node;
    timeless.mtime = 0;
    return (uint32_t)node_fingerprint(&timeless);
}

static void note_result(struct inode_state *inode, const struct node *node, bool open)
{
    inode->fingerprint = node_fingerprint(node);
    inode->shape = shape_of(node);
    inode->seen = time_now();
    inode->open = open;
}

/* We hear of no futimens. Later than this, the checksum of what the agent left tells that it was no
 * edit of the user's. */
static int note_dating(const struct resolved_name *spot)
{
    const struct inode_state *inode = map_get(&inodes, node_identity(&spot->node));
    struct node node = spot->node;
    if (!(warden->watch & WATCH_LETS_TIMES) || !inode || inode->open ||
        node.changed > inode->seen + NANOSECONDS || !node_was_dated(&node, inode->seen) ||
        inode->fingerprint == node_fingerprint(&node) || inode->shape != shape_of(&node))
        return 0;
    TRY(capture(spot->directory->fd, spot->name, spot->path, &node));
    tracker_after_nameless(&node, false);
    return 0;
}

int tracker_before(const struct resolved_name *spot, bool name_changes)
{
    if (name_changes)
        TRY(tracker_parent(spot->directory, NULL));
    TRY(note_dating(spot));
    tracker_drop_link(&spot->node);
    struct path_state *state = map_put(&paths, hash_text(spot->path));
    const bool current = state->noted == epoch && !state->as_parent;
    if (current && is_unchanged(state, &spot->node))
        return note_again(spot);
    struct entry entry = {ENTRY_BEFORE, .path = spot->path, .node = spot->node};
    TRY(capture(spot->directory->fd, spot->name, spot->path, &entry.node));
    if (current && is_unchanged(state, &entry.node))
        return note_again(spot); /* Only a grant made it look different. */
    log_add(&entry);
    names_note(spot->path, &entry.node);

    const struct node *node = &entry.node;
    const bool own = node_has_own_tag(node) || tracker_is_own(node);
    if (!state->holds && (!state->noted || state->as_parent))
        state->is_new = !node->mode || own;
    else if (node->mode && !own)
        state->is_new = false;
    if (!state->is_new && spot->zone->method != METHOD_VIEW)
        notes_add(NOTE_NAME, spot->path);
    *state = (struct path_state){node_identity(node), epoch, state->is_new, false};
    if (node->mode) {
        struct inode_state *inode = map_put(&inodes, state->holds);
        /* The user has written to it since: that version is worth saving too. */
        if (inode->fingerprint != node_fingerprint(node) && !inode->open)
            inode->saved = 0;
        inode->fingerprint = node_fingerprint(node);
        inode->own = own;
        inode->precious |= !is_exempt(spot);
    }
    return 0;
}

int tracker_unshare(const struct node *node)
{
    struct inode_state *inode = map_get(&inodes, node_identity(node));
    if (inode && inode->linked_blob) {
        TRY(version_detach(warden, node, inode->linked_blob));
        inode->linked_blob = 0;
    }
    return 0;
}

int tracker_save(const struct resolved_name *spot, bool loses_name, struct long_save *aside)
{
    if (!S_ISREG(spot->node.mode))
        return 0;
    TRY(tracker_unshare(&spot->node));
    struct inode_state *inode = map_put(&inodes, node_identity(&spot->node));
    if (inode->saved == epoch)
        return 0;
    const bool exempt = !inode->precious && is_exempt(spot);
    const bool saves = !exempt && saves_versions();
    int64_t blob = !saves ? 0 : inode->ahead ? inode->ahead : inode->copy;
    bool linked = loses_name;
    if (saves && !inode->ahead)
        TRY(version_save(warden, spot, &linked, &blob, aside));
    log_add(&(struct entry){ENTRY_SAVED, .flags = exempt ? ENTRY_EXEMPT : 0, .path = spot->path,
                            .node = spot->node, .blob = blob});
    inode->saved = epoch;
    inode->linked_blob = linked ? blob : 0;
    inode->copy = linked ? 0 : blob;
    inode->shared = spot->node.links > 1 ? blob : 0;
    return 0;
}

void tracker_keep_link(const struct resolved_name *spot)
{
    const struct node *node = &spot->node;
    if (!saves_versions() || node->links < 2 || S_ISDIR(node->mode) || names_known(node) > 1)
        return;
    struct inode_state *inode = map_put(&inodes, node_identity(node));
    if (S_ISREG(node->mode) && !inode->shared)
        return;
    const int64_t blob = version_link(warden, spot, inode->shared);
    inode->has_link = blob != 0;
    if (!blob || inode->shared)
        return;
    inode->shared = blob;
    struct entry entry = {ENTRY_SAVED, .path = spot->path, .node = *node, .blob = blob};
    capture(spot->directory->fd, spot->name, spot->path, &entry.node);
    log_add(&entry);
}

void tracker_drop_link(const struct node *node)
{
    struct inode_state *inode = node->links > 1 ? map_get(&inodes, node_identity(node)) : NULL;
    if (inode && inode->has_link) {
        version_unlink(warden, inode->shared);
        inode->has_link = false;
    }
}

int tracker_save_ahead(const struct resolved_name *spot)
{
    struct inode_state *inode = map_put(&inodes, node_identity(&spot->node));
    if (!S_ISREG(spot->node.mode) || inode->ahead || !saves_versions() ||
        (!inode->precious && is_exempt(spot)))
        return 0;
    int64_t blob = inode->copy;
    int result = tracker_unshare(&spot->node);
    if (result == 0)
        result = version_save(warden, spot, &(bool){false}, &blob, NULL);
    if (result < 0)
        return fail(result, "cannot set a checkpoint while %s is open for writing: %s", spot->path,
                    failure());
    inode->ahead = blob;
    *PUSH(saved_ahead, saved_ahead_count) = node_identity(&spot->node);
    return 0;
}

void tracker_drop_ahead(void)
{
    while (saved_ahead_count > 0) {
        struct inode_state *inode = map_put(&inodes, saved_ahead[--saved_ahead_count]);
        if (inode->ahead != inode->copy)
            version_drop(warden, inode->ahead);
        inode->ahead = 0;
    }
    free_at(&saved_ahead);
}

int tracker_carry_over(const struct resolved_name *spot)
{
    TRY(tracker_before(spot, false));
    return tracker_save(spot, false, NULL);
}

void tracker_made(const struct node *node)
{
    *(struct inode_state *)map_put(&inodes, node_identity(node)) =
        (struct inode_state){.saved = epoch, .own = true};
}

void tracker_after(const char *path, const struct node *node, bool created, bool open)
{
    struct path_state *state = map_get(&paths, hash_text(path));
    if (!state || !state->noted || state->as_parent)
        return;
    /* A directory's rename may have been refused before all in it was noted. */
    const struct inode_state *known = map_get(&inodes, node_identity(node));
    if (state->noted != epoch && !(known && known->open))
        return;
    state->holds = node_identity(node);
    names_note(path, node);
    if (node->mode) {
        if (created)
            tracker_made(node);
        note_result(map_put(&inodes, state->holds), node, open);
    }
    log_add(
        &(struct entry){ENTRY_AFTER, .flags = open ? ENTRY_OPEN : 0, .path = path, .node = *node});
}

void tracker_expect_more(const struct node *node)
{
    struct inode_state *inode = map_get(&inodes, node_identity(node));
    if (inode)
        inode->open = true;
}

bool tracker_heard_since(const struct node *node, int64_t time)
{
    const struct inode_state *inode = map_get(&inodes, node_identity(node));
    return inode && inode->seen >= time;
}

bool tracker_knows_inode(const struct node *node)
{
    return map_get(&inodes, node_identity(node)) != NULL;
}

void tracker_after_nameless(const struct node *node, bool open)
{
    struct inode_state *inode = map_get(&inodes, node_identity(node));
    if (!inode)
        return;
    note_result(inode, node, open);
    if (node->links > 0)
        log_add(&(struct entry){ENTRY_AFTER, .flags = ENTRY_NAMELESS, .path = "/", .node = *node});
}

enum tagging tracker_tagging(const char *path, const struct node *node)
{
    const struct path_state *state = map_get(&paths, hash_text(path));
    if (!node)
        return state && state->is_new ? TAG_SET : TAG_LEAVE;
    if (!state || !tracker_is_own(node))
        return TAG_LEAVE;
    return state->is_new ? TAG_SET : TAG_CLEAR;
}

void tracker_retag(int fd, const struct node *node, enum tagging tagging)
{
    /* What cannot hold a tag is still in the journal. */
    if (tagging != TAG_LEAVE)
        file_label(fd, node, TAG_XATTR, tagging == TAG_SET ? warden->who.account.context : "");
}
