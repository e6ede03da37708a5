#include "policy/services.h"

#include "base/error.h"

#include <string.h>

const struct term *services_find(const struct terms *terms, const char *name)
{
    for (size_t i = terms->count; i-- > 0;) {
        const struct term *it = &terms->item[i];
        if (strcmp(it->section, SERVICES) != 0)
            continue;
        if (ruling_parse(it->key) == RULING_DENY ? service_covers(it->value, name)
                                                 : strcmp(it->value, name) == 0)
            return it;
    }
    return NULL;
}

enum ruling services_ruling(const struct terms *terms, const char *name)
{
    const struct term *term = services_find(terms, name);
    const int ruling = term ? ruling_parse(term->key) : -1;
    return ruling < 0 ? RULING_DENY : (enum ruling)ruling;
}

void services_list(const struct terms *terms, struct strings *out)
{
    for (const struct term *it = terms->item; it < terms->item + terms->count; it++)
        if (strcmp(it->section, SERVICES) == 0 && !strings_has(out, it->value) &&
            services_ruling(terms, it->value) != RULING_DENY)
            strings_add(out, it->value);
}

int services_within(const struct terms *wished, const struct strings *held)
{
    CLEANUP(strings_free) struct strings names = {0};
    services_list(wished, &names);
    for (size_t i = 0; i < names.count; i++) {
        bool has = false;
        for (size_t j = 0; j < held->count; j++)
            has |= service_covers(names.item[i], held->item[j]);
        if (!has)
            return fail(EPERM, "--%s: the parent context does not have that to hand down",
                        names.item[i]);
    }
    return 0;
}
