/* A revert's moves, in git's terms. Each adds a line to the repository. `item` is of `work`. */
#pragma once

#include "repository/repository.h"

/* These two only give a name, to be freed. */
NEVER_NULL char *words_name_item(const struct repository *repository, const struct git_item *item);
NEVER_NULL char *words_name_value(const char *value);

void words_say_move(struct repository *repository, const struct git_item *item);
void words_say_left(struct repository *repository, const struct git_item *item,
                    enum problem problem, const char *why);
void words_say_rescue(struct repository *repository, const struct git_item *item, const char *ref,
                      const char *object);
/* For a merge, a rebase or the like that a due change ends or brings back; else nothing. */
void words_say_operation(struct repository *repository, const struct part *part);
