#include "survey/machine.h"

#include "base/path.h"

#include <mntent.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WSL_SOCKETS "/run/WSL"
#define WINDOWS "WSL's way to Windows"

/* A path that is missing costs one call. SECURITY.md lists these. */
static const struct {
    enum zone_kind kind;
    const char *what;
    const char *paths; /* or variables that hold one */
} places[] = {
    {ZONE_HIDE, "the homes", "/home /root"},
    {ZONE_HIDE, "removable media", "/media /mnt /run/media"},
    {ZONE_HIDE, "your sockets",
     "/run/user /run/docker.sock /var/run/docker.sock /run/podman /tmp/.X11-unix "
     "XDG_RUNTIME_DIR SSH_AUTH_SOCK DOCKER_HOST"},
    {ZONE_HIDE, "the system bus, whose services would run programs outside", "/run/dbus"},
    /* Each release has more sockets there, so all is hidden but what is known to be needed. */
    {ZONE_HIDE, "systemd's services, which would act outside", "/run/systemd"},
    {ZONE_READ, "name lookups", "/run/systemd/resolve /run/systemd/userdb"},
    {ZONE_READ, "the system log", "/run/systemd/journal/dev-log"},
    /* The C library then asks the sources itself. */
    {ZONE_HIDE, "nscd, which does not know the context's own home and groups", "/run/nscd"},
    {ZONE_HIDE, "a way to log in", "/run/ssh-unix-local /run/polkit"},
    {ZONE_HIDE, "a service that installs programs", "/run/snapd.socket /run/snapd-snap.socket"},
    {ZONE_HIDE, "a service that runs containers or machines",
     "/run/containerd /run/docker /run/crio /run/k3s /run/libvirt /var/lib/lxd /var/snap/lxd "
     "/var/lib/incus /run/incus /var/snap/multipass /run/multipass_socket"},
    {ZONE_HIDE, "a container's way to its host", "/dev/lxd /dev/incus /run/host/run"},
    {ZONE_HIDE, "jobs that would run later", "/var/spool/cron /var/spool/at /var/spool/atd"},
    {ZONE_HIDE, "mail",
     "/var/spool/postfix /var/spool/exim4 /var/spool/exim /var/spool/clientmqueue "
     "/run/smtpd.sock /run/dovecot"},
    {ZONE_HIDE, "printing", "/run/cups /var/spool/cups /var/spool/samba /var/snap/cups"},
    {ZONE_HIDE, "a network service", "/run/tailscale /run/rpcbind.sock"},
    {ZONE_HIDE, "smart cards and sound", "/run/pcscd /run/pulse /run/pipewire"},
    {ZONE_SCRATCH, "temporary files", "/tmp /var/tmp /dev/shm"},
};

/* Returns whether it is there. */
static bool claim(struct claims *claims, enum zone_kind kind, const char *path, const char *what)
{
    AUTO_FOUND struct found found = disk_find("/", path);
    if (found.error || !found.path[1] || S_ISCHR(found.mode))
        return false;
    AUTO_FREE char *rule = xprintf(BUILT_IN "%s", what);
    claims_add(claims, ROLE_BASE, kind, found.path, 0, rule);
    return true;
}

static void claim_homes(const char *home, struct claims *claims)
{
    claim(claims, ZONE_HIDE, home, "your home");
    /* Only by its name can a parent be told from one like /var/lib, which programs need. */
    AUTO_FREE char *parent = path_parent(home);
    if (strncasecmp(path_name(parent), "home", 4) == 0 || !strcasecmp(path_name(parent), "users"))
        claim(claims, ZONE_HIDE, parent, "the homes");
    /* HOME may have been pointed elsewhere. A service's home, such as /bin, is not its own. */
    const struct passwd *user = getpwuid(getuid());
    AUTO_FOUND struct found listed = disk_find("/", user ? user->pw_dir : "/");
    if (listed.owner == getuid())
        claim(claims, ZONE_HIDE, listed.path, "your home");
}

static void claim_places(struct claims *claims)
{
    for (size_t i = 0; i < COUNT(places); i++) {
        AUTO_FREE char *words = xstrdup(places[i].paths);
        for (char *rest = words, *word; (word = strsep(&rest, " "));) {
            const char *path = *word == '/' ? word : getenv(word);
            if (path && strncmp(path, "unix://", 7) == 0)
                path += 7;
            if (path && *path == '/')
                claim(claims, places[i].kind, path, places[i].what);
        }
    }
}

/* wsl.conf can move the drives out of /mnt, and with them the folders of WSLg and of what the
 * distributions share. */
static void claim_windows(struct claims *claims)
{
    claim(claims, ZONE_HIDE, "/init", WINDOWS);
    AUTO_FCLOSE FILE *table = fopen("/proc/self/mounts", "re");
    for (const struct mntent *entry; table && (entry = getmntent(table));) {
        if (strncmp(entry->mnt_fsname, "drvfs", 5) != 0 && strcmp(entry->mnt_type, "drvfs") != 0 &&
            !strstr(entry->mnt_opts, "aname=drvfs"))
            continue;
        AUTO_FREE char *root = path_parent(entry->mnt_dir);
        AUTO_FREE char *desktop = path_join(root, "wslg"), *shared = path_join(root, "wsl");
        claim(claims, ZONE_HIDE, entry->mnt_dir, WINDOWS);
        claim(claims, ZONE_HIDE, desktop, WINDOWS);
        claim(claims, ZONE_HIDE, shared, WINDOWS);
    }
}

/* WSL keeps that file in a place that is hidden. */
static void claim_resolver(struct claims *claims)
{
    AUTO_FOUND struct found resolver = disk_find("/", "/etc/resolv.conf");
    const struct claim *ruling = NULL;
    for (const struct claim *it = claims->item; it < claims->item + claims->count; it++)
        if (path_below(it->path, resolver.path) && (!ruling || path_below(ruling->path, it->path)))
            ruling = it;
    if (ruling && ruling->kind == ZONE_HIDE)
        claim(claims, ZONE_READ, resolver.path, "the resolver's settings");
}

void machine_claim(const struct user_dirs *user, struct claims *claims)
{
    claim_homes(user->home, claims);
    claim_places(claims);
    if (claim(claims, ZONE_HIDE, WSL_SOCKETS, WINDOWS))
        claim_windows(claims);
    claim_resolver(claims);
}
