#include "filter/rules.h"

#include "base/error.h"
#include "filter/forms.h"

#include <fcntl.h>

int filter_refuse_if_set(scmp_filter_ctx filter, int call, unsigned argument, uint64_t bit)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), call, 1,
                            SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, bit, bit));
}

/* Whoever kept a setuid program of the account's could become the next account with that uid. */
int rules_forbid_setuid(scmp_filter_ctx filter)
{
    static const unsigned creating[] = {O_CREAT, O_TMPFILE};
    for (const struct call_form *form = call_forms; form < call_forms + call_form_count; form++) {
        const enum operation operation = form->operation;
        if (!form->value || form->makes_directory ||
            (operation != OP_OPEN && operation != OP_CREATE && operation != OP_CHMOD))
            continue;
        const bool may_only_open = operation == OP_OPEN && form->flags;
        if (!may_only_open)
            TRY(filter_refuse_if_set(filter, form->number, form->value - 1, S_ISUID));
        for (size_t i = 0; may_only_open && i < COUNT(creating); i++)
            TRY(seccomp_rule_add(
                filter, SCMP_ACT_ERRNO(EPERM), form->number, 2,
                SCMP_CMP(form->flags - 1, SCMP_CMP_MASKED_EQ, creating[i], creating[i]),
                SCMP_CMP(form->value - 1, SCMP_CMP_MASKED_EQ, S_ISUID, S_ISUID)));
    }
    return 0;
}
