#include "store/known_secrets.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "store/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define KNOWN_FORMAT "agentuser-secrets"
#define KNOWN_NAME "secrets"

void known_secrets_put(struct known_secrets *list, const char *name, const char *path)
{
    strings_add(&list->names, name);
    strings_add(&list->paths, path);
}

int known_secrets_load(struct known_secrets *ret)
{
    AUTO_FREE char *state = NULL;
    TRY(store_state_path(&state));
    AUTO_FREE char *file = path_join(state, KNOWN_NAME);
    AUTO_BUF struct buf text = {0};
    const int result = read_file(AT_FDCWD, file, PLAN_BYTES, &text);
    if (result == -ENOENT || result == -ENOTDIR)
        return 0;
    if (result < 0)
        return fail(result, "cannot read %s: %m", file);
    struct record_reader reader = record_reader(&text, false);
    if (record_header(&reader, KNOWN_FORMAT, 1) < 0)
        return fail(EBADMSG, "cannot read %s: %s (mend or remove it)", file, failure());
    struct record record;
    for (int got; (got = record_next(&reader, &record)) != 0;) {
        const char *name, *path;
        if (got < 0 || record_get(&record, 0, "ss", &name, &path) < 0 || !path_is_clean(name) ||
            !path_is_clean(path))
            return fail(EBADMSG, "cannot read %s: line %zu is damaged (mend or remove that line)",
                        file, reader.line);
        known_secrets_put(ret, name, path);
    }
    return 0;
}

int known_secrets_add(const struct known_secrets *more)
{
    AUTO_FREE char *state = NULL;
    CLEANUP(known_secrets_free) struct known_secrets list = {0};
    if (!more->paths.count)
        return 0;
    TRY(store_state_path(&state));
    AUTO_CLOSE int lock = or_errno(open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    const int result = lock < 0 ? lock : or_errno(flock(lock, LOCK_EX));
    if (result < 0)
        return fail(result, "cannot lock %s: %m", state);
    TRY(known_secrets_load(&list));
    for (size_t i = 0; i < more->paths.count; i++)
        if (!strings_has(&list.paths, more->paths.item[i]))
            known_secrets_put(&list, more->names.item[i], more->paths.item[i]);
    AUTO_BUF struct buf text = {0};
    record_add(&text, KNOWN_FORMAT, "i", 1);
    for (size_t i = 0; i < list.paths.count; i++)
        if (access(list.paths.item[i], F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR))
            record_add(&text, "secret", "ss", list.names.item[i], list.paths.item[i]);
    return store_replace_file(state, KNOWN_NAME, &text);
}

void known_secrets_free(struct known_secrets *list)
{
    strings_free(&list->names);
    strings_free(&list->paths);
}
