/* The audit trail: LOG_DIR/UID/audit.log, for each user who has started a context. Root owns it,
 * and an ACL on the directory lets that user read it. Each line is a record that stands alone,
 * since the file is rotated:
 *
 *     agentuser-audit VERSION TIME CONTEXT EVENT SUBJECT DETAIL
 *
 * TIME is in nanoseconds since 1970.
 *
 *     event       subject                  detail
 *     start       the account              uid, level, warden and expiry; the program's name
 *     zone        its path                 its kind, and "view" or "acl"; at the start or a change
 *     grant       a zone's path            how many ACL entries were set
 *     enter       the uid that came in     "inside" or "direct"
 *     leave       the same                 the same
 *     checkpoint  its name
 *     freeze      (for a revert, a keep, a grant or a revoke)
 *     refuse      a path, or "start"       why
 *     end         the account              "destroyed", "expired", "failed" or "orphaned"
 *     quarantine  the account              why it could not be ended
 *     dropped     an event's name          says that no more of them are logged for this run
 *     broker-...  the owner's word, not root's: see agentuser-audit(5)
 *
 * The agent's arguments and environment are never logged: they may hold secrets. */
#pragma once

#define AUDIT_FORMAT "agentuser-audit"
#define AUDIT_NAME "audit.log"
enum { AUDIT_VERSION = 1 };
