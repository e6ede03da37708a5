/* cmocka, behind the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* We use this name for base/error.h's. */
#undef fail

#define TEST(name) static void name(__attribute__((unused)) void **state)
