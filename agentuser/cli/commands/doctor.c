/* agentuser doctor: what this machine supports, and how to mend the rest. It leaves nothing. */
#include "base/error.h"
#include "base/file.h"
#include "base/landlock.h"
#include "base/path.h"
#include "cli/commands/commands.h"
#include "cli/flags.h"
#include "cli/trial.h"
#include "client/keeper.h"
#include "client/listener.h"
#include "format/helper.h"
#include "store/store.h"
#include "terminal/output.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <regex.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#define NSSWITCH "/etc/nsswitch.conf"
#define NSS_MODULE "libnss_agentuser.so.2"
#define PAM_SERVICE "/etc/pam.d/agentuser"
#define REINSTALL "install agentuser again, as root"
enum { NSSWITCH_BYTES = 1 << 20 };

enum health { VERDICT_OK, VERDICT_LIMITED, VERDICT_BROKEN };

struct report {
    bool json, broken;
};

static void note(struct report *report, const char *name, enum health verdict, const char *detail)
{
    static const char *const words[] = {"ok", "limited", "broken"};
    report->broken |= verdict == VERDICT_BROKEN;
    if (!report->json) {
        print_line("%-8s %-16s %s", words[verdict], name, detail);
        return;
    }
    json_open(NULL, '{');
    json_text("name", name);
    json_text("status", words[verdict]);
    json_text("detail", detail);
    json_close('}');
}

/* `result` is that of a check, which fails with the cause and the remedy. */
static bool judge(struct report *report, const char *name, int result, enum health if_failed,
                  const char *if_well)
{
    note(report, name, result < 0 ? if_failed : VERDICT_OK, result < 0 ? failure() : if_well);
    return result >= 0;
}

static int check_program(const char *path)
{
    return access(path, X_OK) < 0 ? fail(errno, "cannot run %s: %m (" REINSTALL ")", path) : 0;
}

static int check_helper(void)
{
    TRY(check_program(HELPER_PATH));
    struct stat status;
    struct statvfs system;
    if (stat(HELPER_PATH, &status) < 0 || statvfs(HELPER_PATH, &system) < 0)
        return fail(errno, "cannot examine %s: %m (" REINSTALL ")", HELPER_PATH);
    if (geteuid() == 0)
        return 0;
    if (status.st_uid != 0 || !(status.st_mode & S_ISUID))
        return fail(EPERM, "%s is not setuid root (" REINSTALL ")", HELPER_PATH);
    if (system.f_flag & ST_NOSUID)
        return fail(EPERM, "%s is on a nosuid mount (install under another PREFIX)", HELPER_PATH);
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return fail(EPERM, "no_new_privs is set, so setuid has no effect (leave this sandbox)");
    return 0;
}

static int check_source(const char *text, const char *database)
{
    AUTO_FREE char *pattern =
        xprintf("^[ \t]*%s[ \t]*:([^#]*[] \t])?agentuser([[:space:]#[]|$)", database);
    regex_t line;
    if (regcomp(&line, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
        return fail(ENOMEM, "cannot search " NSSWITCH ": %m");
    bool found = regexec(&line, text, 0, NULL, 0) == 0;
    regfree(&line);
    return found ? 0
                 : fail(ENOENT, "accounts have no names (add agentuser to the %s line of %s)",
                        database, NSSWITCH);
}

static int check_nss(void)
{
    void *module = dlopen(NSS_MODULE, RTLD_NOW);
    if (!module)
        return fail(ENOENT, "accounts have no names: %s (" REINSTALL ")", dlerror());
    dlclose(module);
    AUTO_BUF struct buf text = {0};
    int result = read_file(AT_FDCWD, NSSWITCH, NSSWITCH_BYTES, &text);
    if (result < 0)
        return fail(result, "cannot read " NSSWITCH ": %m (" REINSTALL ")");
    buf_text(&text, "\n");
    TRY(check_source(text.data, "passwd"));
    return check_source(text.data, "group");
}

static int check_pam(void)
{
    if (access(PAM_SERVICE, F_OK) == 0)
        return 0;
    return fail(errno, PAM_SERVICE ": %m, so PAM's service \"other\" decides (" REINSTALL ")");
}

static void note_feature(struct report *report, const char *name, bool works, const char *trouble)
{
    static const struct {
        const char *name, *if_well;
        enum health if_failed;
        const char *outcome; /* follows the trouble */
    } features[] = {
        {"config", CONFIG_DIR "/agentuser.conf is sound", VERDICT_BROKEN, ""},
        {"access", "you may run agents", VERDICT_BROKEN, ""},
        {"namespaces", "contexts run at the full level", VERDICT_LIMITED,
         ": contexts run at the basic level (the full one needs Linux 5.12, and in a container "
         "CAP_SYS_ADMIN)"},
        {"fanotify", "private zones cover files that arrive later", VERDICT_LIMITED,
         ": private zones get an ACL entry on each file instead, and new files are slower to make"},
        {"warden", "every change can be reverted", VERDICT_LIMITED, ""},
        {"landlock", "abstract sockets are out of reach", VERDICT_LIMITED, ""},
    };
    for (size_t i = 0; i < COUNT(features); i++) {
        AUTO_FREE char *if_ill = xprintf("%s%s", trouble, features[i].outcome);
        if (strcmp(features[i].name, name) == 0)
            note(report, name, works ? VERDICT_OK : features[i].if_failed,
                 works ? features[i].if_well : if_ill);
    }
}

static int ask_features(struct report *report)
{
    AUTO_CLOSE int helper = keeper_spawn();
    TRY(helper);
    TRY(keeper_send(helper, "probe", NULL, NULL));
    AUTO_MESSAGE struct message message = {0};
    const char *name, *detail;
    int works, result;
    while ((result = keeper_next(helper, &message)) > 0)
        if (record_is(&message.record, "feature") &&
            record_get(&message.record, 0, "sis", &name, &works, &detail) >= 0)
            note_feature(report, name, works, detail);
    note_feature(report, "warden", listener_is_available(),
                 "seccomp notification is not to be had: only new files can be reverted");
    note_feature(report, "landlock", scope_is_supported(),
                 "agents can reach abstract sockets (needs Linux 6.12 with Landlock)");
    return result;
}

/* A file system that has the attribute's kind says only that this one is not set. */
static int check_attribute(const char *path, const char *attribute, const char *trouble)
{
    if (getxattr(path, attribute, NULL, 0) >= 0 || errno == ENODATA)
        return 0;
    if (errno == ENOTSUP)
        return fail(ENOTSUP, "the file system of %s has %s", path, trouble);
    return fail(errno, "cannot examine %s: %m (try from a directory that you can read)", path);
}

static void check_file_system(struct report *report, const char *label, const char *path)
{
    AUTO_FREE char *acls = xprintf("%s-acls", label);
    AUTO_FREE char *tags = xprintf("%s-tags", label);
    judge(report, acls,
          check_attribute(path, "system.posix_acl_access",
                          "no ACLs, so an agent cannot be given files there (mount it with acl)"),
          VERDICT_LIMITED, path);
    judge(report, tags,
          check_attribute(path, "user.agentuser.id",
                          "no user xattrs, so files there get no tags (mount it with user_xattr)"),
          VERDICT_LIMITED, path);
}

/* Linux lets no one but root try, so this goes by the file system's type. */
static int check_view(const char *path)
{
    enum { ZFS_MAGIC = 0x2fc12fc1 };
    static const struct {
        uint32_t magic;
        long major, minor;
    } known[] = {{EXT4_SUPER_MAGIC, 5, 12}, {XFS_SUPER_MAGIC, 5, 12}, {BTRFS_SUPER_MAGIC, 5, 15},
                 {F2FS_SUPER_MAGIC, 5, 18}, {TMPFS_MAGIC, 6, 3},      {ZFS_MAGIC, 5, 12}};
    struct statfs system;
    struct utsname kernel;
    if (statfs(path, &system) < 0 || uname(&kernel) < 0)
        return fail(errno, "cannot examine %s: %m", path);
    char *rest;
    long major = strtol(kernel.release, &rest, 10), minor = *rest ? strtol(rest + 1, NULL, 10) : 0;
    for (size_t i = 0; i < COUNT(known); i++)
        if ((uint32_t)system.f_type == known[i].magic &&
            (major > known[i].major || (major == known[i].major && minor >= known[i].minor)))
            return 0;
    return fail(ENOTSUP,
                "the file system of %s is not known to take the view under this kernel, so zones "
                "there may get ACL grants, which start slower (ext4, XFS and Btrfs take it)",
                path);
}

/* Gives the store, or the directory in which it would be made. */
static int check_store(char **ret)
{
    TRY(context_stores_path(ret));
    while (access(*ret, F_OK) < 0 && errno == ENOENT && (*ret)[1]) {
        AUTO_FREE char *missing = *ret;
        *ret = path_parent(missing);
    }
    AUTO_FREE char *inside = path_join(*ret, ".");
    if (access(inside, W_OK | X_OK) < 0)
        return fail(errno, "cannot keep records in %s: %m (set XDG_STATE_HOME)", *ret);
    return 0;
}

/* On the store's file system, but not among the contexts. */
static void try_run(struct report *report, const char *store)
{
    AUTO_FREE char *contexts = NULL, *above = path_parent(store);
    const bool exists = context_stores_path(&contexts) == 0 && strcmp(contexts, store) == 0;
    const int result = trial_run(exists ? above : store);
    if (result == 0)
        note(report, "trial", VERDICT_LIMITED,
             "a run worked, but only its new file was reverted (see the line warden, and undo in "
             "your profile)");
    else
        judge(report, "trial", result, VERDICT_BROKEN, "a run changed a file, and was reverted");
}

static void examine(struct report *report)
{
    bool has_helper = judge(report, "helper", check_helper(), VERDICT_BROKEN, HELPER_PATH);
    judge(report, "usher", check_program(USHER_PATH), VERDICT_BROKEN, USHER_PATH);
    judge(report, "nss", check_nss(), VERDICT_BROKEN, NSS_MODULE);
    judge(report, "pam", check_pam(), VERDICT_LIMITED, PAM_SERVICE);
    if (has_helper && ask_features(report) < 0)
        note(report, "probe", VERDICT_BROKEN, failure());

    AUTO_FREE char *here = getcwd(NULL, 0);
    check_file_system(report, "directory", here ? here : ".");
    judge(report, "directory-view", check_view(here ? here : "."), VERDICT_LIMITED,
          "its type of file system takes the view");
    AUTO_FREE char *store = NULL;
    int result = check_store(&store);
    if (judge(report, "store", result, VERDICT_BROKEN, store))
        check_file_system(report, "store", store);
    if (!report->broken)
        try_run(report, store);
}

int command_doctor(int argc, char **argv)
{
    (void)argc;
    struct flags flags;
    if (!flags_parse(argv, 0, &flags))
        return EXIT_USAGE;
    struct report report = {.json = flags.json};
    if (flags.json) {
        json_open(NULL, '{');
        json_open("checks", '[');
    }
    examine(&report);
    if (flags.json) {
        json_close(']');
        json_bool("can_run", !report.broken);
        json_close('}');
    }
    return report.broken ? EXIT_FAILURE : EXIT_SUCCESS;
}
