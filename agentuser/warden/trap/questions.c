#include "warden/trap/questions.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/map.h"
#include "warden/access/monitor.h"
#include "warden/grant/programs.h"
#include "warden/record/refusals.h"

#include <string.h>

enum { MOST_WAITING = 64, LONGEST_MARK = 1024 };

static struct waiting {
    int64_t number; /* 0 if the slot is free */
    struct trap trap;
    char *path;
    const char *act;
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

bool question_ask(const struct warden *warden, struct trap *trap, const char *act, const char *path)
{
    static int64_t last_number;
    struct waiting *slot = find(0, false);
    AUTO_BUF struct buf question = {0};
    record_add(&question, "question", "lss", ++last_number, act, path);
    if (!slot || trap->approved[1] || channel_offer(warden->broker, &question, NULL, 0) < 0)
        return false;
    *slot = (struct waiting){last_number, *trap, xstrdup(path), act};
    trap->program = -1;
    return true;
}

static int conclude(const struct warden *warden, struct waiting *it, bool yes, struct trap *ret)
{
    AUTO_FREE char *path = TAKE_PTR(it->path);
    *ret = it->trap;
    it->number = 0;
    ret->approved[ret->approved[0] != 0] = hash_text(path);
    AUTO_CLOSE int program = TAKE_FD(ret->program);
    if (yes && program >= 0 && program_approve(program, &ret->program_node) < 0) {
        monitor_audit("refuse", path, failure());
        yes = false;
    }
    if (!yes && program < 0)
        refusals_add(warden, REFUSED_BY_ZONE, it->act, path, NULL);
    return yes ? 1 : -EACCES;
}

int question_take(struct warden *warden, struct trap *ret)
{
    AUTO_MESSAGE struct message message = {0};
    const struct record *record = &message.record;
    struct waiting *it;
    const char *mark;
    int64_t number;
    int yes;
    if (warden->broker < 0 || channel_receive(warden->broker, &message) <= 0) {
        close_at(&warden->broker);
        return (it = find(0, true)) ? conclude(warden, it, false, ret) : 0;
    }
    if (record_is(record, "mark") && record_get(record, 0, "s", &mark) == 0 &&
        strlen(mark) <= LONGEST_MARK) {
        free(warden->mark);
        warden->mark = xstrdup(mark);
    } else if (record_is(record, "verdict") && record_get(record, 0, "li", &number, &yes) == 0 &&
               number && (it = find(number, false))) {
        return conclude(warden, it, yes, ret);
    }
    return 0;
}
