/* JSON, with comments and trailing commas, read by json-c. */
#include "base/error.h"
#include "settings/library.h"
#include "settings/syntax.h"

#include <json-c/json.h>
#include <string.h>

#define FUNCTIONS(EACH)                                                                            \
    EACH(tokener_new_ex)                                                                           \
    EACH(tokener_parse_ex)                                                                         \
    EACH(tokener_get_error)                                                                        \
    EACH(tokener_error_desc)                                                                       \
    EACH(tokener_get_parse_end)                                                                    \
    EACH(tokener_free)                                                                             \
    EACH(object_put)                                                                               \
    EACH(object_get_type)                                                                          \
    EACH(object_get_object)                                                                        \
    EACH(object_array_length)                                                                      \
    EACH(object_array_get_idx) EACH(object_get_string) EACH(object_get_string_len)
#define POINTER(name) __typeof__(json_##name) *(name);
#define ENTRY(name) {"json_" #name, &json.name},

static struct {
    FUNCTIONS(POINTER)
} json;

static void convert(struct json_object *object, struct value *ret)
{
    const enum json_type type = json.object_get_type(object);
    if (type == json_type_object) {
        for (struct lh_entry *at = json.object_get_object(object)->head; at; at = at->next)
            convert(lh_entry_v(at), value_add(ret, lh_entry_k(at)));
    } else if (type == json_type_array) {
        ret->kind = VALUE_LIST;
        for (size_t i = 0; i < json.object_array_length(object); i++)
            convert(json.object_array_get_idx(object, i), value_add(ret, NULL));
    } else if (type == json_type_string) {
        value_set(ret, VALUE_STRING, json.object_get_string(object),
                  (size_t)json.object_get_string_len(object));
    } else {
        const char *text = object ? json.object_get_string(object) : "null";
        value_set(ret, VALUE_BARE, text, strlen(text));
    }
}

static int read_json(const char *text, struct value *ret)
{
    static const struct library_function functions[] = {FUNCTIONS(ENTRY)};
    if (!json.object_get_string_len)
        TRY(library_load("libjson-c.so.5", functions, COUNT(functions)));
    struct json_tokener *tokener = json.tokener_new_ex(VALUE_DEPTH);
    if (!tokener)
        return fail(ENOMEM, "%m");
    /* The newline ends a last comment. */
    AUTO_FREE char *whole = xprintf("%s\n", text);
    struct json_object *object = json.tokener_parse_ex(tokener, whole, (int)strlen(whole) + 1);
    const enum json_tokener_error error = json.tokener_get_error(tokener);
    const size_t end = json.tokener_get_parse_end(tokener);
    const bool complete = error == json_tokener_success && end >= strlen(whole);
    if (complete)
        convert(object, ret);
    json.object_put(object);
    json.tokener_free(tokener);
    if (complete)
        return 0;
    size_t line = 1;
    for (size_t i = 0; i < end && text[i]; i++)
        line += text[i] == '\n';
    return fail(EINVAL, "line %zu is not JSON: %s", line,
                error ? json.tokener_error_desc(error) : "there is more after the end");
}

static void write_value(const struct value *value, int indent, struct buf *out)
{
    if (value->kind == VALUE_STRING) {
        value_quote(out, value->text);
        return;
    }
    if (value->kind == VALUE_BARE) {
        buf_text(out, value->text);
        return;
    }
    buf_text(out, value->kind == VALUE_LIST ? "[" : "{");
    for (size_t i = 0; i < value->count; i++) {
        buf_printf(out, "%s\n%*s", i ? "," : "", indent + 2, "");
        if (value->item[i].key) {
            value_quote(out, value->item[i].key);
            buf_text(out, ": ");
        }
        write_value(&value->item[i], indent + 2, out);
    }
    if (value->count)
        buf_printf(out, "\n%*s", indent, "");
    buf_text(out, value->kind == VALUE_LIST ? "]" : "}");
}

static void write_json(const struct value *table, struct buf *out)
{
    write_value(table, 0, out);
    buf_text(out, "\n");
}

const struct syntax syntax_json = {"json", read_json, write_json, false};
