/* A repository, a submodule or a linked work tree that the agent made goes whole or stays whole. */
#pragma once

#include "repository/repository.h"

/* Before choose_revertible. Where git finds all as the agent left it, what git itself has rewritten
 * or added since is no obstacle: a refreshed index, packs, another context's objects. */
void made_prepare(struct repository *repository);
/* The work tree that is part of it: NULL if the agent only ran git init among the user's files. */
const char *made_top(const struct repository *repository, const struct checkout *checkout);
/* Leaves all of each one of which some part is left, or that the user has `built_on`. Returns
 * whether there was a new one. */
bool made_settle(struct repository *repository, bool built_on);
/* Leaves all of a git directory, and of a work tree that came with it. */
void made_hold(struct repository *repository, struct checkout *checkout, const char *why);
/* One that is left counts as the user's from here on, if the agent has since displaced a commit, a
 * stash or a staged change of theirs in it: those go back, and nothing is removed. */
void made_adopt(struct repository *repository);
/* Adds a line for each that goes, stays or comes back. */
void made_say(struct repository *repository);
