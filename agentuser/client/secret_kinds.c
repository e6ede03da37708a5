#include "client/secret_kinds.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "history/lendable.h"
#include "survey/trust.h"
#include "xattr-tools/tag.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CONTENT_LIMIT = 4 << 20, INDEX_LIMIT = 256 << 20, LONGEST_SUM = 32 };

void makers_free(struct makers *makers)
{
    strings_free(&makers->contexts);
    strings_free(&makers->files);
}

static bool read_tag(const char *path, char ret[UUID_SIZE])
{
    AUTO_CLOSE int fd = path_open(AT_FDCWD, path, O_PATH);
    return fd >= 0 && tag_get(fd, ret) == 0;
}

bool secret_is_tagged(const char *path)
{
    char uuid[UUID_SIZE];
    return read_tag(path, uuid);
}

bool secret_is_agents(struct makers *makers, const char *path)
{
    char uuid[UUID_SIZE];
    if (!read_tag(path, uuid))
        return false;
    if (!strings_has(&makers->contexts, uuid)) {
        AUTO_FREE char *stores = NULL;
        AUTO_CONTEXT struct context context = {0};
        strings_add(&makers->contexts, uuid);
        if (stores_find(false, &stores) == 0 && store_load(stores, uuid, &context) == 0)
            (void)history_lendable(&context, &makers->files);
    }
    return strings_has(&makers->files, path);
}

static bool holds(const struct buf *content, const char *text)
{
    return content->size && memmem(content->data, content->size, text, strlen(text));
}

bool secret_is_public(const char *path)
{
    AUTO_BUF struct buf content = {0};
    return fnmatch("*.@(pem|key)", path, FNM_EXTMATCH) == 0 &&
           disk_read("/", path, CONTENT_LIMIT, &content) == 0 &&
           (holds(&content, "-----BEGIN CERTIFICATE") || holds(&content, " PUBLIC KEY") ||
            holds(&content, "-----BEGIN DH PARAMETERS")) &&
           !holds(&content, "PRIVATE KEY") && !holds(&content, "Static key");
}

/* Gives how many bytes the sum has. */
static size_t checksum(const char *program, const struct buf *text, unsigned char ret[LONGEST_SUM])
{
    int ends[2];
    AUTO_CLOSE int input = sealed_file_make(text);
    if (input < 0 || lseek(input, 0, SEEK_SET) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return 0;
    AUTO_CLOSE int from = ends[0], to = ends[1];
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return 0;
    pid_t child;
    const bool started = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) == 0 &&
                         posix_spawn_file_actions_adddup2(&actions, to, STDOUT_FILENO) == 0 &&
                         posix_spawn(&child, program, &actions, NULL,
                                     (char *[]){(char *)program, NULL}, (char *[]){NULL}) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close_at(&to);
    AUTO_BUF struct buf line = {0};
    (void)read_all(from, CONTENT_LIMIT, &line);
    if (started)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    const size_t size = line.data ? strspn(line.data, "0123456789abcdef") / 2 : 0;
    for (size_t i = 0; i < size && i < LONGEST_SUM; i++)
        ret[i] =
            (unsigned char)strtoul((char[]){line.data[2 * i], line.data[2 * i + 1], 0}, NULL, 16);
    return size <= LONGEST_SUM ? size : 0;
}

/* Git itself is not asked, since it would read a config that an agent may have written. */
bool secret_is_staged(const struct plan *plan, const struct git_dirs *repository, const char *path)
{
    static const char *const programs[] = {"sha1sum", "sha256sum"};
    AUTO_BUF struct buf content = {0}, blob = {0}, index = {0};
    if (!repository->git_dir || disk_read("/", path, CONTENT_LIMIT, &content) < 0 ||
        !content.size || disk_read(repository->git_dir, "index", INDEX_LIMIT, &index) < 0)
        return false;
    buf_printf(&blob, "blob %zu", content.size);
    buf_add(&blob, "", 1);
    buf_add(&blob, content.data, content.size);
    AUTO_TRUST struct trust trust = {0};
    trust_add(&trust, plan);
    const char *users = getenv("PATH");
    AUTO_FREE char *all = xprintf("/usr/bin:/bin:%s", users ? users : "");
    AUTO_FREE char *search = trust_search_path(&trust, all);
    for (size_t i = 0; i < COUNT(programs); i++) {
        unsigned char sum[LONGEST_SUM];
        AUTO_FREE char *program = trust_find_program(&trust, search, programs[i]);
        const size_t size = program ? checksum(program, &blob, sum) : 0;
        if (size && index.size && memmem(index.data, index.size, sum, size))
            return true;
    }
    return false;
}
