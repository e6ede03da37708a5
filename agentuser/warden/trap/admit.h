/* The steps by which a change to one name is let through. Each returns the agent's -errno. */
#pragma once

#include "warden/record/changes.h"
#include "warden/trap/call.h"

enum loss { LOSES_NOTHING, LOSES_NAME, LOSES_CONTENT };

/* All of the steps for `call->spot`. `flags` are change_flags, and `error` is what the kernel says
 * to this call on a protected file. JUDGE_CONTINUE if it may go on. */
int admit(struct trapped_call *call, unsigned flags, enum loss loss, int error);

/* Whether the zone allows it. In an ask zone this may put a question, and set `call->waits`. */
int admit_check(struct trapped_call *call, const struct resolved_name *spot, bool loses_name,
                int error);
/* Journals the spot, saves what it is to lose, and opens up its directory. */
int admit_prepare(struct trapped_call *call, struct resolved_name *spot, unsigned flags,
                  enum loss loss);
/* Lends the file for this call, where ACL grants rule. */
int admit_borrow(struct trapped_call *call, const struct resolved_name *spot, int *ret_loan);
/* Has the outcome looked at later. */
void admit_expect(const struct trapped_call *call, const struct resolved_name *spot,
                  struct expected expected);
/* The same for all that a refused call has journaled. With no outcome, the user's next change there
 * would pass for the agent's. */
void admit_withdraw(const struct trapped_call *call);

/* In an ACL zone, gives the agent the right to change the names in a directory. */
int admit_to_directory(struct trapped_call *call, struct open_zone *zone, int fd, const char *path);
/* Tells the user why we refuse, as the agent only gets an errno. */
int admit_refusal(const struct trapped_call *call, const struct resolved_name *spot, int error);
#define OR_REFUSE(call, spot, step)                                                                \
    do {                                                                                           \
        int step_ = (step);                                                                        \
        if (step_ < 0)                                                                             \
            return admit_refusal((call), (spot), step_);                                           \
    } while (0)

bool is_agents(const struct trapped_call *call, const struct node *node);
/* A sticky directory lets only a file's owner take its name away. */
bool needs_loan_to_leave(const struct resolved_name *spot);
