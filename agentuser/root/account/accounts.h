/* Gives out accounts and withdraws them. */
#pragma once

#include "root/keeper.h"

/* Picks the next free uid, makes its ledger, and publishes the account with an empty home. Once
 * the ledger is open, context_end cleans up after any failure. Fails with a message. */
int account_allocate(struct keeper *keeper);
/* Removes the home, the public record and, at the basic level, what the account left in shared
 * places. Its processes must be dead. Fails with a message. */
int account_withdraw(const struct account *account, const struct ledger_content *content);

/* The uids that have a ledger, to be freed. Fails with a message. */
int accounts_list(uid_t **ret, size_t *ret_count);
