#include "policy/terms.h"

#include "base/error.h"
#include "base/record.h"

#include <string.h>

#define TERMS_FORMAT "agentuser-terms"

static const char *const ruling_names[] = {"allow", "ask", "deny"};

const char *ruling_name(enum ruling ruling)
{
    return ruling_names[ruling];
}

int ruling_parse(const char *name)
{
    for (int ruling = 0; ruling <= RULING_DENY; ruling++)
        if (strcasecmp(name, ruling_names[ruling]) == 0)
            return ruling;
    return -1;
}

void terms_add(struct terms *terms, const char *section, const char *key, const char *value,
               const char *origin)
{
    *PUSH(terms->item, terms->count) =
        (struct term){xstrdup(section), xstrdup(key), xstrdup(value), xstrdup(origin)};
}

const struct term *terms_last(const struct terms *terms, const char *section, const char *key)
{
    for (size_t i = terms->count; i-- > 0;) {
        const struct term *it = &terms->item[i];
        if (strcmp(it->section, section) == 0 && (!key || strcmp(it->key, key) == 0))
            return it;
    }
    return NULL;
}

bool terms_have_section(const struct terms *terms, const char *section)
{
    return terms_last(terms, section, NULL) != NULL;
}

enum ruling terms_ruling(const struct terms *terms, const char *key, enum ruling otherwise)
{
    const struct term *term = terms_last(terms, "profile", key);
    int ruling = term ? ruling_parse(term->value) : (int)otherwise;
    return ruling < 0 ? RULING_DENY : (enum ruling)ruling;
}

void terms_write(const struct terms *terms, struct buf *out)
{
    record_add(out, TERMS_FORMAT, "i", 1);
    for (const struct term *it = terms->item; it < terms->item + terms->count; it++)
        record_add(out, "term", "ssss", it->section, it->key, it->value, it->origin);
}

int terms_read(struct buf *text, struct terms *ret)
{
    struct record_reader reader = record_reader(text, false);
    if (record_header(&reader, TERMS_FORMAT, 1) < 0)
        return fail(EBADMSG, "cannot read the context's terms: %s", failure());
    struct record record;
    const char *section, *key, *value, *origin;
    for (int got; (got = record_next(&reader, &record)) != 0;) {
        if (got < 0 || !record_is(&record, "term") ||
            record_get(&record, 0, "ssss", &section, &key, &value, &origin) < 0)
            return fail(EBADMSG, "cannot read the context's terms: line %zu is damaged",
                        reader.line);
        terms_add(ret, section, key, value, origin);
    }
    return 0;
}

void terms_free(struct terms *terms)
{
    for (size_t i = 0; i < terms->count; i++) {
        free(terms->item[i].section);
        free(terms->item[i].key);
        free(terms->item[i].value);
        free(terms->item[i].origin);
    }
    free(terms->item);
    *terms = (struct terms){0};
}
