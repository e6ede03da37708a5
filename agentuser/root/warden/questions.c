#include "root/warden/questions.h"

#include "base/channel.h"
#include "base/error.h"
#include "root/audit.h"
#include "root/programs.h"

#include <string.h>

enum { MOST_WAITING = 64, LONGEST_MARK = 1024 };

static struct waiting {
    int64_t number; /* 0 if the slot is free */
    struct trap trap;
    char *path;
} waiting[MOST_WAITING];

bool trap_is_approved(const struct trap *trap, const char *path)
{
    const uint64_t key = hash_text(path);
    return trap->approved[0] == key || trap->approved[1] == key;
}

static struct waiting *find(int64_t number, bool any)
{
    for (struct waiting *it = waiting; it < waiting + MOST_WAITING; it++)
        if (any ? it->number != 0 : it->number == number)
            return it;
    return NULL;
}

bool question_ask(const struct live *live, struct trap *trap, const char *act, const char *path)
{
    static int64_t last_number;
    struct waiting *slot = find(0, false);
    AUTO_BUF struct buf question = {0};
    record_add(&question, "question", "lss", ++last_number, act, path);
    if (!slot || trap->approved[1] || channel_offer(live->broker, &question, NULL, 0) < 0)
        return false;
    *slot = (struct waiting){last_number, *trap, xstrdup(path)};
    trap->program = -1;
    return true;
}

static int conclude(struct live *live, struct waiting *it, bool yes, struct trap *ret)
{
    AUTO_FREE char *path = TAKE_PTR(it->path);
    *ret = it->trap;
    it->number = 0;
    ret->approved[ret->approved[0] != 0] = hash_text(path);
    AUTO_CLOSE int program = TAKE_FD(ret->program);
    if (yes && program >= 0 && program_approve(live, program, &ret->program_node) < 0) {
        audit_limited(&live->account, "refuse", path, failure());
        yes = false;
    }
    return yes ? 1 : -EACCES;
}

int question_take(struct live *live, struct trap *ret)
{
    AUTO_MESSAGE struct message message = {0};
    const struct record *record = &message.record;
    struct waiting *it;
    const char *mark;
    int64_t number;
    int yes;
    if (live->broker < 0 || channel_receive(live->broker, &message) <= 0) {
        close_at(&live->broker);
        return (it = find(0, true)) ? conclude(live, it, false, ret) : 0;
    }
    if (record_is(record, "mark") && record_get(record, 0, "s", &mark) == 0 &&
        strlen(mark) <= LONGEST_MARK) {
        free(live->mark);
        live->mark = xstrdup(mark);
    } else if (record_is(record, "verdict") && record_get(record, 0, "li", &number, &yes) == 0 &&
               number && (it = find(number, false))) {
        return conclude(live, it, yes, ret);
    }
    return 0;
}
