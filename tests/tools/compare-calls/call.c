#include "call.h"

#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

bool type_is_path(enum type type)
{
    return type == OLD_PATH || type == NEW_PATH || type == ANY_PATH;
}

bool type_is_text(enum type type)
{
    return type >= OLD_PATH && type <= XATTR_NAME;
}

bool type_is_pointer(enum type type)
{
    return type >= OLD_PATH;
}

const struct argument *call_argument(const struct call *call, enum type type)
{
    for (size_t i = 0; i < ARGUMENTS; i++)
        if (forms[call->form].types[i] == type)
            return &call->arguments[i];
    return NULL;
}

int64_t call_number(const struct call *call, enum type type)
{
    const struct argument *argument = call_argument(call, type);
    return argument ? argument->number : 0;
}

int64_t call_open_flags(const struct call *call)
{
    const struct argument *how = call_argument(call, HOW);
    if (how)
        return (int64_t)how->how.flags;
    if (forms[call->form].traits & OPENS && !call_argument(call, OPEN_FLAGS))
        return O_WRONLY | O_CREAT | O_TRUNC;
    return call_number(call, OPEN_FLAGS);
}

int64_t call_mode(const struct call *call)
{
    const struct argument *how = call_argument(call, HOW);
    return how ? (int64_t)how->how.mode : call_number(call, MODE) | call_number(call, NODE_MODE);
}

static void repeat(struct buf *out, const char *text, int times)
{
    while (times-- > 0)
        buf_text(out, text);
}

char *call_expand(const char *text, const char *tree)
{
    AUTO_BUF struct buf out = {0};
    for (; *text; text++) {
        if (*text == '@')
            buf_text(&out, tree);
        else if (*text == '#')
            repeat(&out, "n", NAME_MAX);
        else if (*text == '$')
            repeat(&out, "./", 2000);
        else
            buf_add(&out, text, 1);
    }
    return xstrdup(out.size ? out.data : "");
}

static void describe_open_flags(struct buf *out, uint64_t flags)
{
#define FLAG(name)                                                                                 \
    {                                                                                              \
        name, #name                                                                                \
    }
    static const struct {
        uint64_t bits;
        const char *name;
    } names[] = {
        FLAG(O_WRONLY), FLAG(O_RDWR),    FLAG(O_CREAT),   FLAG(O_EXCL),      FLAG(O_TRUNC),
        FLAG(O_APPEND), FLAG(O_PATH),    FLAG(O_TMPFILE), FLAG(O_DIRECTORY), FLAG(O_NOFOLLOW),
        FLAG(O_DIRECT), FLAG(O_NOATIME), FLAG(O_CLOEXEC), FLAG(O_NONBLOCK),
    };
    for (size_t i = 0; i < COUNT(names); i++) {
        if ((flags & names[i].bits) == names[i].bits) {
            buf_printf(out, "%s|", names[i].name);
            flags &= ~names[i].bits;
        }
    }
    buf_printf(out, "%#" PRIo64, flags);
}

static void describe_number(struct buf *out, enum type type, int64_t number)
{
    if (type == OPEN_FLAGS)
        describe_open_flags(out, (uint64_t)number);
    else if (type == SOCKET || ((type == USER || type == GROUP) && number == 0))
        buf_text(out, type == SOCKET ? "socket" : "own");
    else if (type == DIRECTORY && number == AT_FDCWD)
        buf_text(out, "AT_FDCWD");
    else if (type >= MODE && type <= MASK)
        buf_printf(out, "%#" PRIo64, number);
    else if (type >= AT_FLAGS && type <= SPACE_FLAGS)
        buf_printf(out, "%#" PRIx64, number);
    else
        buf_printf(out, "%" PRId64, number);
}

static void describe_data(struct buf *out, enum type type, const struct argument *it)
{
    if (type_is_text(type) || type == ADDRESS) {
        AUTO_FREE char *text = text_escape(it->text);
        buf_printf(out, "\"%s\"", text);
    } else if (type == HOW) {
        buf_text(out, "{");
        describe_open_flags(out, it->how.flags);
        buf_printf(out, ", %#" PRIo64 ", %#" PRIx64 ", %" PRId64 "}", it->words[1], it->words[2],
                   it->words[3]);
    } else if (type == BYTES || type == ROOM) {
        buf_text(out, "bytes");
    } else {
        buf_printf(out, "{%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "}", it->words[0],
                   it->words[1], it->words[2], it->words[3]);
    }
}

char *call_describe(const struct call *call)
{
    static const char *const pointers[] = {"", "NULL", "wild", "cut "};
    const struct form *form = &forms[call->form];
    struct buf out = {0};
    buf_printf(&out, "%s(", form->name);
    for (size_t i = 0; i < ARGUMENTS && form->types[i]; i++) {
        const struct argument *it = &call->arguments[i];
        buf_printf(&out, "%s%s", i ? ", " : "", pointers[it->pointer]);
        if (!type_is_pointer(form->types[i]))
            describe_number(&out, form->types[i], it->number);
        else if (it->pointer == POINTER_SOUND || it->pointer == POINTER_CUT)
            describe_data(&out, form->types[i], it);
    }
    buf_text(&out, call->table_full ? ") with no descriptor free" : ")");
    if (form->traits & OPENS)
        buf_printf(&out, " as %d", call->slot);
    return out.data;
}
