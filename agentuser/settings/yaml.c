/* YAML, read by libyaml. Aliases are written out. */
#include "base/error.h"
#include "settings/library.h"
#include "settings/syntax.h"

#include <string.h>
#include <yaml.h>

#define FUNCTIONS(EACH)                                                                            \
    EACH(parser_initialize)                                                                        \
    EACH(parser_set_input_string)                                                                  \
    EACH(parser_load) EACH(parser_delete) EACH(document_get_node) EACH(document_delete)
#define POINTER(name) __typeof__(yaml_##name) *(name);
#define ENTRY(name) {"yaml_" #name, &yaml.name},
#define PLAIN_KEY "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-<"

/* libyaml's time grows with the square of the depth, and aliases can multiply a file. */
enum { TEXT_LIMIT = 1 << 17, EXPANDED_LIMIT = 1 << 22, NODE_COST = 64 };

static struct {
    FUNCTIONS(POINTER)
} yaml;

static int convert(yaml_document_t *document, int id, int depth, size_t *cost, struct value *ret)
{
    const yaml_node_t *node = yaml.document_get_node(document, id);
    const size_t line = node->start_mark.line + 1;
    *cost += NODE_COST + (node->type == YAML_SCALAR_NODE ? node->data.scalar.length : 0);
    if (depth > VALUE_DEPTH || *cost > EXPANDED_LIMIT)
        return fail(E2BIG, "line %zu is nested too deeply", line);
    const char *tag = (const char *)node->tag;
    if (strcmp(tag, YAML_STR_TAG) != 0 && strcmp(tag, YAML_SEQ_TAG) != 0 &&
        strcmp(tag, YAML_MAP_TAG) != 0)
        return fail(EINVAL, "line %zu has a tag", line);
    if (node->type == YAML_SCALAR_NODE) {
        const char *text = (const char *)node->data.scalar.value;
        const bool bare = node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !strchr(text, '\n');
        value_set(ret, bare ? VALUE_BARE : VALUE_STRING, text, node->data.scalar.length);
        return 0;
    }
    if (node->type == YAML_SEQUENCE_NODE) {
        ret->kind = VALUE_LIST;
        for (const yaml_node_item_t *at = node->data.sequence.items.start;
             at < node->data.sequence.items.top; at++)
            TRY(convert(document, *at, depth + 1, cost, value_add(ret, NULL)));
        return 0;
    }
    for (const yaml_node_pair_t *at = node->data.mapping.pairs.start;
         at < node->data.mapping.pairs.top; at++) {
        AUTO_VALUE struct value key = {0};
        TRY(convert(document, at->key, depth + 1, cost, &key));
        if (!key.text)
            return fail(EINVAL, "a key below line %zu is not a word", line);
        TRY(convert(document, at->value, depth + 1, cost, value_add(ret, key.text)));
    }
    return 0;
}

/* 1 with a document, 0 at the end. Without `ret`, only the end may come. */
static int read_document(yaml_parser_t *parser, struct value *ret)
{
    yaml_document_t document;
    if (!yaml.parser_load(parser, &document))
        return fail(EINVAL, "line %zu is not YAML: %s", parser->problem_mark.line + 1,
                    parser->problem ? parser->problem : "it cannot be read");
    size_t cost = 0;
    int result = 0;
    if (yaml.document_get_node(&document, 1))
        result =
            ret ? convert(&document, 1, 0, &cost, ret) : fail(EINVAL, "it holds several documents");
    yaml.document_delete(&document);
    return result < 0 ? result : cost > 0;
}

static int read_yaml(const char *text, struct value *ret)
{
    static const struct library_function functions[] = {FUNCTIONS(ENTRY)};
    if (strlen(text) > TEXT_LIMIT)
        return fail(EFBIG, "it is larger than %d bytes", TEXT_LIMIT);
    if (!yaml.document_delete)
        TRY(library_load("libyaml-0.so.2", functions, COUNT(functions)));
    yaml_parser_t parser;
    if (!yaml.parser_initialize(&parser))
        return fail(ENOMEM, "%m");
    yaml.parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    int result = read_document(&parser, ret);
    if (result > 0)
        result = read_document(&parser, NULL);
    yaml.parser_delete(&parser);
    /* A lone "---" */
    if (ret->kind == VALUE_BARE && !*ret->text)
        value_free(ret);
    return result;
}

static void write_items(const struct value *parent, int indent, struct buf *out)
{
    for (const struct value *item = parent->item; item < parent->item + parent->count; item++) {
        buf_printf(out, "%*s", indent, "");
        if (item->key && *item->key && !item->key[strspn(item->key, PLAIN_KEY)])
            buf_text(out, item->key);
        else if (item->key)
            value_quote(out, item->key);
        buf_text(out, item->key ? ":" : "-");
        if (item->kind == VALUE_STRING) {
            buf_text(out, " ");
            value_quote(out, item->text);
        } else if (!item->count) {
            buf_printf(out, " %s",
                       item->text                 ? item->text
                       : item->kind == VALUE_LIST ? "[]"
                                                  : "{}");
        }
        buf_text(out, "\n");
        if (item->count)
            write_items(item, indent + 2, out);
    }
}

static void write_yaml(const struct value *table, struct buf *out)
{
    if (table->count)
        write_items(table, 0, out);
    else
        buf_text(out, table->kind == VALUE_LIST ? "[]\n" : "{}\n");
}

const struct syntax syntax_yaml = {"yaml", read_yaml, write_yaml, true};
