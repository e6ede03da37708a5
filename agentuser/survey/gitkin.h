/* What a repository has outside its work tree: other work trees, and the repositories whose objects
 * it borrows. It names both in files that an agent can write, so each needs some other proof. */
#pragma once

#include "survey/gitshow.h"

/* Claims the objects that the repository borrows, if it was the user who made it borrow them. */
void gitkin_claim_alternates(struct gitshow *show);
/* Git takes a work tree whose .git file is missing for deleted. So this adds that one file of each
 * hidden work tree to a plan that is decided. It also tells of the borrowed objects there. */
void gitkin_finish(const struct user_dirs *user, struct plan *plan, struct strings *notices);
