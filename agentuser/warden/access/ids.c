#include "warden/access/ids.h"

#include "base/acting.h"
#include "base/error.h"
#include "filter/load.h"

#include <limits.h>
#include <linux/capability.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct identity *ids;

static struct {
    pthread_mutex_t lock;
    sem_t asked, done;
    int (*job)(void *data);
    void *data;
    int result;
} stand_in = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *run_jobs(void *unused)
{
    while (TEMP_FAILURE_RETRY(sem_wait(&stand_in.asked)) == 0) {
        stand_in.result = stand_in.job(stand_in.data);
        sem_post(&stand_in.done);
    }
    return unused;
}

int as_agent(int (*job)(void *data), void *data)
{
    pthread_mutex_lock(&stand_in.lock);
    stand_in.job = job;
    stand_in.data = data;
    sem_post(&stand_in.asked);
    TEMP_FAILURE_RETRY(sem_wait(&stand_in.done));
    const int result = stand_in.result;
    pthread_mutex_unlock(&stand_in.lock);
    return result;
}

/* These calls report no error, but cannot fail for ids that the thread has. */
bool enter_account(void)
{
    setfsgid(ids->account.uid);
    return (uid_t)setfsuid(ids->account.uid) == ids->account.uid;
}

void leave_account(const bool *was)
{
    const int saved = errno;
    if (!*was) {
        setfsuid(ids->owner.uid);
        setfsgid(ids->owner.gid);
    }
    errno = saved;
}

static pthread_mutex_t umask_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned umask_now = UINT_MAX;

unsigned enter_umask(unsigned mask)
{
    pthread_mutex_lock(&umask_lock);
    if (TAKE(umask_now, mask) != mask)
        umask(mask);
    return mask;
}

/* Our own files are for the user alone, so any mask that spares the owner can stay. */
void leave_umask(const unsigned *mask)
{
    const int saved = errno;
    if (*mask & S_IRWXU)
        umask(umask_now = S_IRWXG | S_IRWXO);
    pthread_mutex_unlock(&umask_lock);
    errno = saved;
}

/* Not by glibc's functions, which would change every thread's. */
static int take_ids(uid_t real, gid_t real_group, uid_t uid, gid_t gid)
{
    const uint32_t over_files = CAP_TO_MASK(CAP_CHOWN) | CAP_TO_MASK(CAP_DAC_OVERRIDE) |
                                CAP_TO_MASK(CAP_DAC_READ_SEARCH) | CAP_TO_MASK(CAP_FOWNER) |
                                CAP_TO_MASK(CAP_FSETID);
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct had[_LINUX_CAPABILITY_U32S_3],
        kept[_LINUX_CAPABILITY_U32S_3] = {{0}};
    TRY(or_errno(syscall(SYS_setresgid, real_group, gid, gid)));
    TRY(or_errno(syscall(SYS_setresuid, real, uid, uid)));
    TRY(or_errno(syscall(SYS_capget, &header, had)));
    if (uid == ROOT)
        kept[0].permitted = kept[0].effective = had[0].permitted & over_files;
    TRY(or_errno(syscall(SYS_capset, &header, kept)));
    if (uid != ROOT && syscall(SYS_setresuid, -1, ROOT, -1) == 0)
        abort();
    return 0;
}

static int become_agent(void *unused)
{
    const uid_t account = ids->account.uid;
    (void)unused;
    TRY(or_errno(syscall(SYS_setgroups, ids->view_group_count, ids->view_groups)));
    return take_ids(account, account, account, account);
}

static sem_t confined;
static void *(*main_work)(void *unused);

static void *start_work(void *unused)
{
    return TEMP_FAILURE_RETRY(sem_wait(&confined)) == 0 ? main_work(unused) : unused;
}

static int start_threads(void)
{
    const struct user *owner = &ids->owner;
    pthread_t thread;
    /* Without CAP_SETPCAP this fails, but no_new_privs makes the bounding set moot. */
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0; capability++)
        continue;
    TRY(-pthread_create(&thread, NULL, run_jobs, NULL));
    TRY(as_agent(become_agent, NULL));
    TRY(or_errno(syscall(SYS_setgroups, owner->group_count, owner->groups)));
    TRY(take_ids(ids->account.uid, ids->account.uid, owner->uid, owner->gid));
    TRY(-pthread_create(&thread, NULL, start_work, NULL));
    /* Signals to the process go by this thread's ids, so the account's kill(-1) passes us by. */
    TRY(take_ids(owner->uid, owner->gid, owner->uid, owner->gid));
    /* Its ids never change again, so this lasts: no thread outlives the keeper with that uid. */
    return or_errno(prctl(PR_SET_PDEATHSIG, SIGKILL));
}

int ids_drop(const struct identity *who, void *(*work)(void *unused))
{
    ids = who;
    main_work = work;
    sem_init(&stand_in.asked, 0, 0);
    sem_init(&stand_in.done, 0, 0);
    sem_init(&confined, 0, 0);
    const int result = start_threads();
    if (result < 0)
        return fail(result, "the warden cannot give up root: %m");
    TRY(filter_warden());
    sem_post(&confined);
    for (sem_t never = {0}; sem_init(&never, 0, 0) == 0;)
        sem_wait(&never);
    return fail(errno, "the warden cannot wait: %m");
}
