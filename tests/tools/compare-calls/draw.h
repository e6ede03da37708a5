/* Draws calls, and the names and modes that they share with the planted tree. */
#pragma once

#include "call.h"

#include <sys/types.h>

enum { NAMES = 9, ACL_SIZE = 28 };
/* As call_expand takes them. */
extern const char *const names[NAMES];

/* It looks at this process's tree and descriptors, so that most calls name something. */
struct call draw_call(const char *tree);
mode_t draw_permissions(bool directory);
void draw_target(struct argument *ret);
/* The xattr of an ACL that says no more than that mode. */
void acl_of_mode(mode_t mode, char ret[ACL_SIZE]);
