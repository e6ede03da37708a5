/* A store loads whatever its record, terms and index hold, and an audit trail gives each event
 * once. */
#include "base/record.h"
#include "format/audit.h"
#include "fuzz.h"
#include "store/active.h"
#include "store/audit_reader.h"
#include "store/index.h"
#include "store/lookup.h"
#include "survey/marked.h"

#define UUID "0123abcd-0000-4000-8000-000000000000"

static void check_context(const struct buf *input)
{
    AUTO_CONTEXT struct context context = {0};
    AUTO_TERMS struct terms terms = {0}, again = {0};
    put_file("agentuser/contexts/" UUID "/context", input);
    put_file("agentuser/contexts/" UUID "/" TERMS_NAME, input);
    const int result = context_find(UUID, &context);
    CHECK(result == 0 || result == -EPROTONOSUPPORT);
    if (result < 0)
        return;
    CHECK(context.directory && context.profile && strcmp(context.uuid, UUID) == 0);
    if (context_load_terms(&context, &terms) < 0)
        return;
    CHECK(context_save_terms(&context, &terms) == 0 && context_load_terms(&context, &again) == 0);
    CHECK(again.count == terms.count);
}

static void check_index(const struct buf *input)
{
    AUTO_FREE char *stores = NULL;
    struct index index = INDEX_INIT;
    struct context *active;
    size_t count;
    CHECK(stores_find(false, &stores) == 0 && index_lock(stores, &index) == 0);
    index_begin(&index);
    buf_add(&index.notes, input->data, input->size);
    record_seal(&index.notes);
    index_commit(&index);
    index_unlock(&index);
    CHECK(active_list(&active, &count) == 0 && count <= 1);
    context_list_free(active, count);
}

static void check_marked(const struct buf *input)
{
    AUTO_PLAN struct plan plan = {0};
    AUTO_LINES struct strings notices = {0};
    plan_set_zone(&plan, ZONE_WRITE, "/", 0, "rule");
    put_file("agentuser/marked", input);
    if (marked_watch(&plan, &notices) == 0)
        for (size_t i = 0; i < plan.zone_count; i++)
            CHECK(path_is_clean(plan.zones[i].path));
}

static void count_event(const struct audit_event *event, void *count)
{
    CHECK(event->context && event->name && event->subject && event->detail);
    ++*(size_t *)count;
}

static void check_skip(const char *path, size_t line, const char *why)
{
    CHECK(path && line > 0 && why);
}

static void check_trail(const struct buf *input)
{
    AUTO_FREE char *path = xprintf(LOG_DIR "/%u/" AUDIT_NAME, getuid());
    size_t events = 0;
    CLEANUP(audit_reader_free)
    struct audit_reader reader = {count_event, check_skip, .data = &events};
    put_file(path, input);
    CHECK(audit_reader_read(&reader, false) == 0);
    const size_t first = events;
    CHECK(audit_reader_read(&reader, true) == 0 && events == first);
}

static void fuzz(struct buf *input)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    setenv("XDG_STATE_HOME", here, 1);
    check_context(input);
    check_index(input);
    check_marked(input);
    check_trail(input);
}
