/* Makes the account the owner of files of the user's, and notes paths in the ledger. These serve
 * the requests `lend` and `note` of format/monitor.h, and fail with a message. */
#pragma once

#include "format/monitor.h"
#include "root/keeper.h"

int loans_make(struct keeper *keeper, enum loan loan, struct buf *list, int *ret_last);
int loans_note(struct keeper *keeper, struct buf *list);
