/* Each whole line of a ledger is used or makes it count as damaged, and root gets only clean paths.
 * Input lines get a seal unless they begin with '!'. */
#include "root/ledger/ledger.h"
#include "fuzz.h"
#include "root/self/state.h"

static void fuzz(struct buf *input)
{
    AUTO_LINES struct strings lines = lines_of(input);
    AUTO_BUF struct buf text = {0};
    bool spoilt = false;
    for (size_t i = 0; i < lines.count; i++) {
        if (!*lines.item[i])
            continue;
        const bool sealed = *lines.item[i] != '!';
        buf_printf(&text, "%s%s\n", lines.item[i], sealed ? "" : "!");
        if (sealed)
            record_seal(&text);
        spoilt |= !sealed;
    }
    put_file(LEDGERS_DIR "/70000", &text);
    CLEANUP(ledger_close) struct ledger ledger;
    CLEANUP(ledger_content_free) struct ledger_content content = {0};
    struct account account;
    if (ledger_open(70000, &ledger, &account) < 0 || ledger_read(&ledger, &content) < 0)
        return;
    CHECK(!spoilt || content.damaged_line);
    CHECK(is_uuid(account.context) || (!*account.context && account.owner == ROOT));
    CHECK(content.store || !content.count || content.damaged_line);
    for (size_t i = 0; i < content.count; i++) {
        const struct item *item = &content.items[i];
        CHECK(path_is_clean(item->path) && item->handle_size <= MAX_HANDLE_SZ);
        CHECK(ledger_has(&ledger, item->kind, item->path));
    }
}
