/* What the NSS module serves is never root, and is what was asked for. */
#include "format/account.h"
#include "fuzz.h"

static void fuzz(struct buf *input)
{
    struct account account, again;
    char text[ACCOUNT_TEXT_SIZE];
    put_file(ACCOUNTS_DIR "/70000", input);
    put_file(ACCOUNTS_DIR "/agent-0123abcd", input);
    if (account_by_name("agent-0123abcd", &account) < 0) {
        CHECK(account_by_uid(70000, &account) < 0 || strcmp(account.name, "agent-0123abcd") != 0);
        return;
    }
    CHECK(account.uid != 0 && is_uuid(account.context) && account_name_is_valid(account.name));
    put_file(ACCOUNTS_DIR "/agent-0123abcd",
             &(struct buf){.data = text, .size = account_format(&account, text)});
    CHECK(account_by_name(account.name, &again) == 0);
    CHECK(again.uid == account.uid && again.owner == account.owner &&
          again.expires == account.expires);
}
