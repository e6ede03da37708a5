/* Writes the audit trail (format/audit.h), and the same to syslog. */
#pragma once

#include "format/account.h"

/* Fails with a message if the file cannot be written; syslog gets the event all the same. */
PRINTF(4, 5)
int audit(const struct account *account, const char *event, const char *subject, const char *detail,
          ...);
/* For events that an agent can cause at will: after a thousand of a kind, says so, and from then on
 * gives -EDQUOT with no message. */
int audit_limited(const struct account *account, const char *event, const char *subject,
                  const char *detail);
