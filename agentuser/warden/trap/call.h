/* One trapped call: its arguments, and the files that they name. */
#pragma once

#include "filter/forms.h"
#include "warden/look/locate.h"
#include "warden/record/versions.h"
#include "warden/trap/questions.h"

enum { JUDGE_CONTINUE = 1, JUDGE_WAITS, JUDGE_OPENS, JUDGE_UNGUARDED };

struct trapped_call {
    struct warden *warden;
    pid_t thread;
    const struct call_form *form;
    const __u64 *arguments;
    unsigned flags;
    uint64_t value, resolve;
    struct resolved_name spot, second;
    int loan, second_loan; /* files lent for this call, or -1 */
    struct trap *trap;
    struct long_save *save; /* NULL if the call is not to be set aside */
    struct opening *opening;
    bool waits;     /* for the user's answer, or for that save */
    bool forbidden; /* by its zone */
    bool moves;     /* what lies in a directory that it renames is in the journal */
};
/* Takes back the loans that no change has taken over. */
void call_free(struct trapped_call *call);

/* Positions count from 1; a form gives 0 for an argument that it lacks. */
uint64_t call_argument(const struct trapped_call *call, unsigned position);
/* The descriptor at which a path starts, or AT_FDCWD. */
int call_start(const struct trapped_call *call, struct name_arguments name);
/* Whether it is on a descriptor that must be open for reading or writing, as fchmod is. */
bool call_has_no_path(const struct trapped_call *call);
/* The walk along one of its paths. */
struct way call_way(const struct trapped_call *call, bool is_second, const char *path);
/* Sets `spot` and `second`, or returns the error that the kernel would. */
int call_locate(struct trapped_call *call);
/* CHANGE_WAY, if other paths can lead through the spot. */
unsigned spot_way_flag(const struct resolved_name *spot);
