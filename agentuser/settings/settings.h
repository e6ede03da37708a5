/* Reads a settings file in any of the formats. */
#pragma once

#include "settings/syntax.h"

/* By its name, or by a file's. NULL stands for plain text. */
const struct syntax *settings_syntax(const char *name);
const struct syntax *settings_syntax_of(const char *file);
/* Makes a table or a list of an empty table, which a failure leaves empty. Fails with a message. */
int settings_read(const struct syntax *syntax, const char *bytes, size_t size, struct value *ret);
