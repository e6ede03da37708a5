/* What is said to nscd(8), which keeps the answers to name lookups, "not found" among them. */
#pragma once

/* Has it forget all users and groups, and waits until it has. It obeys only root. Where none runs,
 * this costs one failed connect. */
void nscd_forget_accounts(void);
