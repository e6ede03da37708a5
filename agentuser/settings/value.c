#include "settings/value.h"

#include <string.h>

struct value *value_add(struct value *parent, const char *key)
{
    struct value *item = PUSH(parent->item, parent->count);
    *item = (struct value){.key = key ? xstrdup(key) : NULL};
    return item;
}

void value_set(struct value *value, enum value_kind kind, const char *text, size_t size)
{
    struct buf copy = {0};
    buf_cut(&copy, 0);
    for (const char *nul; (nul = memchr(text, '\0', size)); text = nul + 1) {
        buf_printf(&copy, "%s" VALUE_NUL, text);
        size -= (size_t)(nul + 1 - text);
    }
    buf_add(&copy, text, size);
    free(value->text);
    value->text = copy.data;
    value->kind = kind;
}

struct value *value_find(const struct value *table, const char *key)
{
    for (size_t i = 0; table && table->kind == VALUE_TABLE && i < table->count; i++)
        if (strcmp(table->item[i].key, key) == 0)
            return &table->item[i];
    return NULL;
}

void value_sift(struct value *parent, bool (*goes)(struct value *item, void *data), void *data)
{
    size_t kept = 0;
    for (size_t i = 0; i < parent->count; i++) {
        if (goes(&parent->item[i], data))
            value_free(&parent->item[i]);
        else
            parent->item[kept++] = parent->item[i];
    }
    parent->count = kept;
}

static void assign(struct value *to, const struct value *from)
{
    char *key = TAKE_PTR(to->key);
    value_free(to);
    *to = (struct value){.kind = from->kind, .key = key, .glue = from->glue};
    to->text = from->text ? xstrdup(from->text) : NULL;
    for (size_t i = 0; i < from->count; i++)
        assign(value_add(to, from->item[i].key), &from->item[i]);
}

static bool are_equal(const struct value *a, const struct value *b)
{
    if (a->kind != b->kind || a->count != b->count || (a->text && strcmp(a->text, b->text) != 0))
        return false;
    for (size_t i = 0; i < a->count; i++) {
        const struct value *other = a->item[i].key ? value_find(b, a->item[i].key) : &b->item[i];
        if (!other || !are_equal(&a->item[i], other))
            return false;
    }
    return true;
}

static bool is_listed(struct value *item, void *data)
{
    const struct value *list = data;
    for (size_t i = 0; i < list->count; i++)
        if (are_equal(&list->item[i], item))
            return true;
    return false;
}

static bool both_are(enum value_kind kind, const struct value *a, const struct value *b)
{
    return a->kind == kind && b->kind == kind;
}

/* Of one item, or of none where YAML has a key with nothing behind it. */
static void make_list(struct value *value)
{
    AUTO_FREE char *text = TAKE_PTR(value->text);
    if (*text)
        value_set(value_add(value, NULL), value->kind, text, strlen(text));
    value->kind = VALUE_LIST;
}

void value_merge(struct value *table, const struct value *more, enum merging how)
{
    /* An INI file may repeat a key, so what is added here is not looked at again. */
    const size_t before = table->count;
    for (size_t i = 0; i < more->count; i++) {
        const struct value *from = &more->item[i];
        struct value *to = value_find(table, from->key);
        if (!to || to >= table->item + before) {
            assign(value_add(table, from->key), from);
        } else if (both_are(VALUE_TABLE, to, from)) {
            value_merge(to, from, how);
        } else if (how == MERGE_APPEND && from->kind == VALUE_LIST && to->kind != VALUE_TABLE) {
            if (to->text)
                make_list(to);
            for (size_t j = 0; j < from->count; j++)
                if (!is_listed(&from->item[j], to))
                    assign(value_add(to, NULL), &from->item[j]);
        } else if (how != MERGE_FILL) {
            assign(to, from);
        }
    }
}

static bool is_outdated(struct value *item, void *data)
{
    const struct value *const *pair = data;
    struct value *old = value_find(pair[0], item->key);
    const struct value *now = value_find(pair[1], item->key);
    if (!old)
        return false;
    if (both_are(VALUE_TABLE, item, old))
        value_subtract(item, old, now);
    else if (both_are(VALUE_LIST, item, old))
        value_sift(item, is_listed, old);
    return !now && !item->count;
}

void value_subtract(struct value *table, const struct value *old, const struct value *now)
{
    const struct value *pair[] = {old, now};
    value_sift(table, is_outdated, (void *)pair);
}

void value_replace(struct value *value, const char *piece, const char *with)
{
    for (size_t i = 0; i < value->count; i++)
        value_replace(&value->item[i], piece, with);
    if (!value->text)
        return;
    AUTO_BUF struct buf text = {0};
    const char *rest = value->text;
    for (const char *at; (at = strstr(rest, piece)); rest = at + strlen(piece))
        buf_printf(&text, "%.*s%s", (int)(at - rest), rest, with);
    buf_text(&text, rest);
    value_set(value, value->kind, text.data, text.size);
}

void value_quote(struct buf *out, const char *text)
{
    buf_text(out, "\"");
    for (const char *at = text; *at; at++) {
        if (at[0] == VALUE_NUL[0] && at[1] == VALUE_NUL[1]) {
            buf_text(out, "\\u0000");
            at++;
        } else if (*at == '"' || *at == '\\' || *at == '\n') {
            buf_printf(out, "\\%c", *at == '\n' ? 'n' : *at);
        } else if ((unsigned char)*at < ' ' || *at == '\x7f') {
            buf_printf(out, "\\u%04x", *at);
        } else {
            buf_add(out, at, 1);
        }
    }
    buf_text(out, "\"");
}

void value_free(struct value *value)
{
    for (size_t i = 0; i < value->count; i++)
        value_free(&value->item[i]);
    free(value->item);
    free(value->key);
    free(value->text);
    *value = (struct value){0};
}
