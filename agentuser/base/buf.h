/* A growable run of bytes. Zeroed, it is empty. Once anything was added, a NUL follows the end. */
#pragma once

#include "base/mem.h"

struct buf {
    char *data;
    size_t size, capacity;
};

/* Makes room for `more` bytes and a NUL, and returns where they go. The size stays. */
NEVER_NULL char *buf_reserve(struct buf *buf, size_t more);
void buf_add(struct buf *buf, const void *bytes, size_t size);
void buf_text(struct buf *buf, const char *text);
PRINTF(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
/* Shortens it to `size` bytes. */
void buf_cut(struct buf *buf, size_t size);
void buf_free(struct buf *buf);
#define AUTO_BUF CLEANUP(buf_free)
