/* A chmod with a setgid bit. The kernel must not see the call, whose path may lead to another file
 * by then: we make it ourselves, on a descriptor, with the owner's rights. The bit is harmless on a
 * directory. A file may keep it, if no more can run it than before. */
#pragma once

#include "warden/trap/call.h"

int judge_setgid(struct trapped_call *call);
