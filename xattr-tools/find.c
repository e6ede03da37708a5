/* agentuser-tag find: the tagged files in a tree. It needs no journal. */
#include "base/error.h"
#include "base/node.h"
#include "base/text.h"
#include "base/walk.h"
#include "store/lookup.h"
#include "terminal/output.h"
#include "xattr-tools/tag.h"
#include "xattr-tools/tool.h"

#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

struct tag_search {
    const struct order *order;
    char prefix[UUID_SIZE];
    int64_t now;
    atomic_bool incomplete;
    pthread_mutex_t json_lock;
};

static int pass_over(struct tag_search *search)
{
    search->incomplete = true;
    report_failure();
    return 0;
}

static void print_match(struct tag_search *search, const char *path, const char *tag,
                        int64_t created)
{
    if (search->order->json) {
        pthread_mutex_lock(&search->json_lock);
        json_open(NULL, '{');
        json_text("path", path);
        json_text("context", tag);
        json_number("created", created / NANOSECONDS);
        json_close('}');
        pthread_mutex_unlock(&search->json_lock);
    } else if (search->order->null) {
        fwrite(path, 1, strlen(path) + 1, stdout);
    } else {
        print_line("%s", path);
    }
}

/* Prints a tagged file if it passes the filters. It is examined only if its age matters. */
static int consider(struct tag_search *search, const struct walk_entry *entry, const char *tag)
{
    const struct order *order = search->order;
    int64_t created = 0;
    if (strncmp(tag, search->prefix, strlen(search->prefix)) != 0)
        return 0;
    if (order->json || order->newer_than || order->older_than) {
        struct node node;
        TRY(node_stat(entry->dirfd, entry->name, &node));
        created = node.birth ? node.birth : node.mtime;
        if (!node.mode ||
            (order->newer_than && created <= search->now - order->newer_than * NANOSECONDS) ||
            (order->older_than && created > search->now - order->older_than * NANOSECONDS))
            return 0;
    }
    print_match(search, entry->path, tag, created);
    return 0;
}

/* `result` is that of reading the tag. */
static void judge(struct tag_search *search, const struct walk_entry *entry, int result,
                  const char *tag)
{
    if (result == 0)
        result = consider(search, entry, tag);
    if (result < 0 && result != -ENODATA && result != -ENOENT) {
        tool_fail_to_read(result, entry->path);
        pass_over(search);
    }
}

static int visit(const struct walk_entry *entry, void *search)
{
    char tag[UUID_SIZE];
    if (entry->type != DT_REG && entry->type != DT_DIR && entry->type != DT_UNKNOWN)
        return 0;
    int result = tag_get_at(entry->dirfd, entry->name, entry->path, tag);
    judge(search, entry, result, tag);
    return entry->type == DT_REG || result == -EACCES ? 0 : WALK_ENTER;
}

static int unreadable(const char *path, int error, void *search)
{
    fail_with(error, "cannot read the directory %s: %m", path);
    return pass_over(search);
}

static int search_tree(struct tag_search *search, const char *path)
{
    char tag[UUID_SIZE];
    AUTO_CLOSE int top = tool_open(path, 0);
    TRY(top);
    int result = tag_get(top, tag);
    judge(search, &(struct walk_entry){top, "", path, DT_UNKNOWN}, result, tag);
    struct stat status;
    if (result == -EACCES || (fstat(top, &status) == 0 && !S_ISDIR(status.st_mode)))
        return 0;
    const struct walk walk = {
        .visit = visit, .unreadable = unreadable, .data = search, .parallel = true};
    return walk_tree(top, path, &walk);
}

int tool_find(const struct order *order)
{
    static char *const here[] = {".", NULL};
    struct tag_search search = {
        .order = order, .now = time_now(), .json_lock = PTHREAD_MUTEX_INITIALIZER};
    if (order->context && context_prefix(order->context, search.prefix) < 0)
        return report_failure();
    if (order->json) {
        json_open(NULL, '{');
        json_open("files", '[');
    }
    for (char *const *path = *order->paths ? order->paths : here; *path; path++)
        if (search_tree(&search, *path) < 0)
            pass_over(&search);
    if (order->json) {
        json_close(']');
        json_close('}');
    }
    return search.incomplete ? EXIT_FAILURE : EXIT_SUCCESS;
}
