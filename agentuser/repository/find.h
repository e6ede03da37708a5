/* Finds the repositories among a review's changes, by their shape: now, or as they were. */
#pragma once

#include "repository/repository.h"

/* In path order. Marks their own files as `folded`. */
void repositories_find(struct review *review, struct repository **ret, size_t *ret_count);
