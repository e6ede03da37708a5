/* The public record of a live account. Root writes it; the NSS module and anyone else read it.
 *
 *     STATE_DIR/accounts/UID, and the same file as accounts/NAME
 *     STATE_DIR/live/NAME/keeper   socket: see format/helper.h
 *     STATE_DIR/live/NAME/usher    socket: starts commands inside the context
 *     STATE_DIR/live/NAME/broker   socket: see format/broker.h
 *     STATE_DIR/live/NAME/home     the temporary home
 */
#pragma once

#include "format/plan.h"

#include <sys/types.h>

#define ACCOUNTS_DIR STATE_DIR "/accounts"
#define LIVE_DIR STATE_DIR "/live"
#define ACCOUNT_PREFIX "agent-"
#define ACCOUNT_SHELL LIBEXEC_DIR "/agentuser-shell"
enum { ACCOUNT_NAME_SIZE = sizeof ACCOUNT_PREFIX + 8 };

struct account {
    char name[ACCOUNT_NAME_SIZE];
    char context[UUID_SIZE];
    uid_t uid; /* and its gid */
    uid_t owner;
    int64_t expires; /* seconds since 1970 */
};

/* "agent-" and the first eight digits of the UUID. */
void account_name(const char *context, char ret[ACCOUNT_NAME_SIZE]);
bool account_name_is_valid(const char *name);
/* 0, -ENOENT if there is none, or another -errno. These allocate nothing and set no message, so
 * that they are safe inside any program. */
int account_by_name(const char *name, struct account *ret);
int account_by_uid(uid_t uid, struct account *ret);
/* The record's text. Returns its length. */
enum { ACCOUNT_TEXT_SIZE = 160 };
size_t account_format(const struct account *account, char ret[ACCOUNT_TEXT_SIZE]);
