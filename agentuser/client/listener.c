#include "client/listener.h"

#include "base/file.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The filter and no_new_privs are this thread's alone, and end with it. */
static void *try_listener(void *ret_works)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const struct sock_fprog program = {1, &allow};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    AUTO_CLOSE int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                           SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
    *(bool *)ret_works = listener >= 0;
    return NULL;
}

bool listener_is_available(void)
{
    bool works = prctl(PR_GET_SECCOMP) == 0;
    pthread_t thread;
    if (!works && pthread_create(&thread, NULL, try_listener, &works) == 0)
        pthread_join(thread, NULL);
    return works;
}
