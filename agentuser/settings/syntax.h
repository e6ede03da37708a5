/* The formats of settings files. Comments are not kept: old keys are often left in them. */
#pragma once

#include "settings/value.h"

struct syntax {
    const char *name;
    /* Fills an empty table from UTF-8 that is not blank. No message quotes the text. */
    int (*read)(const char *text, struct value *ret);
    void (*write)(const struct value *table, struct buf *out);
    bool needs_variables; /* its programs may stop at a ${NAME} that is not set */
};
extern const struct syntax syntax_ini, syntax_json, syntax_toml, syntax_yaml;
