/* Replays the ledger: goes through every tree and file that it names, and finds by owner and by
 * ACL what is the account's. So it also finds what was moved or copied, and can be run again. */
#pragma once

#include "root/keeper.h"

/* Hands the agent's files back, and takes back each grant that only adds rights; `for_good`, every
 * grant. Lists in `ret_changed`, unless that is NULL, the files whose ctime this moved. Goes on
 * past a failure, and then fails with the first one's message. A read-only snapshot in a tree is
 * left as it is. */
int sweep(struct keeper *keeper, bool for_good, struct buf *ret_changed);
