#include "survey/forwards.h"

#include "base/error.h"
#include "base/path.h"
#include "format/account.h"
#include "format/mask.h"
#include "policy/environment.h"
#include "policy/services.h"
#include "policy/zones.h"

#include <dirent.h>
#include <fnmatch.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_PORT = 1024, LAST_PORT = 65535 };

#define RULE BUILT_IN "a forwarded socket"
#define POSTGRESQL_STEM ".s.PGSQL."
#define POSTGRESQL_SOCKET POSTGRESQL_STEM "*"
#define POSTGRESQL_FOLDERS "/run/postgresql /tmp"
#define POSTGRESQL_PORT "5432"
#define MYSQL_SOCKETS "/run/mysqld/mysqld.sock /var/lib/mysql/mysql.sock /tmp/mysql.sock"
#define MYSQL_PORT "3306"

/* Services that run whatever they are told to, by their port or the end of their socket's path. */
static const struct {
    const char *name, *patterns;
} runners[] = {
    {"Docker", "docker*.sock cri-dockerd.sock buildkitd.sock 2375 2376"},
    {"Podman", "podman*.sock"},
    {"a container runtime", "containerd*.sock crio.sock"},
    {"LXD or Incus", "lxd*/unix.socket* incus/unix.socket*"},
    {"libvirt", "libvirt*-sock virt*d-sock"},
    {"snapd", "snapd.socket"},
    {"systemd", "systemd/private systemd/io.systemd.*"},
    {"D-Bus", "system_bus_socket user/*/bus"},
    {"tmux", "tmux-*/*"},
    {"X11", ".X11-unix/*"},
    {"WSL", "WSL/*_interop"},
};

static int resolve_port(const char *typed, char **ret)
{
    int64_t port;
    if (parse_count(typed, &port) < 0 || !port || port > LAST_PORT)
        return fail(EINVAL, "\"%s\" is not one port or a socket's path (write 5432, or ./db.sock)",
                    typed);
    *ret = xprintf("%d", (int)port);
    return 0;
}

static int refuse_other_file(const struct found *found)
{
    CLEANUP(strings_free) struct strings names = {0};
    if (S_ISDIR(found->mode))
        (void)disk_list(found->path, DT_SOCK, &names);
    return names.count ? fail(ENOTSOCK, "%s is a folder (name the socket, such as %s/%s)",
                              found->path, found->path, names.item[0])
                       : fail(ENOTSOCK, "%s is not a socket", found->path);
}

int forwards_resolve(const struct user_dirs *user, const struct plan *plan, const char *typed,
                     char **ret)
{
    if (!strchr(typed, '/'))
        return resolve_port(typed, ret);
    AUTO_FOUND struct found found = user_dirs_resolve(user, user->here, typed);
    if (found.error)
        return fail(found.error, "%s: %m%s", found.path,
                    found.error == -ENOENT ? " (start its server first)" : "");
    /* An earlier agent may have left it there, leading to a better socket. */
    for (size_t i = 0; i < found.links.count; i++)
        if (zone_lets_create(plan_zone_at(plan, found.links.item[i])))
            return fail(EPERM, "an agent can replace the symlink %s (if you mean %s, name that)",
                        found.links.item[i], found.path);
    if (!S_ISSOCK(found.mode))
        return refuse_other_file(&found);
    /* There the agent would pass for its owner, and answer its own questions. */
    if (path_below(STATE_DIR, found.path))
        return fail(EPERM, "%s is agentuser's own", found.path);
    if (!disk_allows(found.path, W_OK))
        return fail(EACCES, "you may not connect to %s yourself", found.path);
    *ret = TAKE_PTR(found.path);
    return 0;
}

static bool ends_like(const char *address, const char *pattern)
{
    if (*address != '/')
        return strcmp(address, pattern) == 0;
    for (const char *slash = address; slash; slash = strchr(slash + 1, '/'))
        if (fnmatch(pattern, slash + 1, FNM_PATHNAME) == 0)
            return true;
    return false;
}

static bool is_named_by(const char *variable, const char *address)
{
    const char *url = getenv(variable), *rest = url ? strstr(url, "://") : NULL;
    if (!rest)
        return false;
    AUTO_FREE char *path = realpath(rest + strlen("://"), NULL);
    return strcmp(address, path ? path : strrchr(url, ':') + 1) == 0;
}

static const char *runner_at(const char *address)
{
    for (size_t i = 0; i < COUNT(runners); i++) {
        CLEANUP(strings_free) struct strings patterns = {0};
        split_words(runners[i].patterns, &patterns);
        for (size_t j = 0; j < patterns.count; j++)
            if (ends_like(address, patterns.item[j]))
                return runners[i].name;
    }
    return is_named_by("DOCKER_HOST", address)      ? "Docker"
           : is_named_by("CONTAINER_HOST", address) ? "Podman"
                                                    : NULL;
}

/* Frees the text. */
static void warn(struct launch *launch, char *text)
{
    strings_add(&launch->notices, text);
    strings_add(&launch->warnings, text);
    free(text);
}

/* Its clients would log in under the account's name, which no database knows. */
static void pass_postgresql_settings(struct strings *environment)
{
    static const char *const names[] = {"PGHOST", "PGPORT", "PGDATABASE", "PGUSER"};
    const struct passwd *user = getpwuid(getuid());
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (!value && user && strcmp(names[i], "PGUSER") == 0)
            value = user->pw_name;
        AUTO_FREE char *entry = value ? xprintf("%s=%s", names[i], value) : NULL;
        if (entry && !environment_get(environment, names[i]))
            strings_add(environment, entry);
    }
}

static bool is_postgresql(const char *address)
{
    const char *port = getenv("PGPORT");
    return ends_like(address, POSTGRESQL_SOCKET) || strcmp(address, POSTGRESQL_PORT) == 0 ||
           (port && strcmp(address, port) == 0);
}

static int place_socket(struct plan *plan, const char *path)
{
    const struct zone *relays = plan_zone_at(plan, RELAY_DIR);
    if (!relays || relays->kind != ZONE_SCRATCH)
        return fail(EINVAL,
                    "cannot forward %s: the agent needs its own " RELAY_DIR
                    " (leave out the rule that names it)",
                    path);
    /* The agent is to pass through a folder that is closed to others, and find nothing else. */
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *above = xmemdup(path, (size_t)(slash - path));
        struct stat status;
        if (!plan_zone_at(plan, above) && stat(above, &status) == 0 && !(status.st_mode & S_IXOTH))
            plan_set_zone(plan, ZONE_HIDE, above, 0, RULE);
    }
    /* A mount falls off when the server removes its socket, unless it is on a name of our own. */
    AUTO_FREE char *folder = path_parent(path);
    const char *below = path_below("/run", folder);
    if (below && *below && !plan_zone_at(plan, folder))
        plan_set_zone(plan, ZONE_HIDE, folder, 0, RULE);
    plan_set_zone(plan, ZONE_HIDE, path, ZONE_FORWARDED, RULE);
    return 0;
}

/* The socket that a database's client takes in place of that port, to be freed, or NULL. */
static char *usual_socket(const char *port, const char **ret_client)
{
    const char *host = getenv("PGHOST");
    CLEANUP(strings_free) struct strings folders = {0};
    CLEANUP(strings_free) struct strings paths = {0};
    *ret_client = strcmp(port, MYSQL_PORT) == 0 ? "mysql" : "psql";
    if (strcmp(port, MYSQL_PORT) == 0)
        split_words(MYSQL_SOCKETS, &paths);
    else if (!host || !*host)
        split_words(POSTGRESQL_FOLDERS, &folders);
    else if (*host == '/')
        strings_add(&folders, host);
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FREE char *path = xprintf("%s/" POSTGRESQL_STEM "%s", folders.item[i], port);
        strings_add(&paths, path);
    }
    for (size_t i = 0; i < paths.count; i++) {
        AUTO_FOUND struct found found = disk_find("/", paths.item[i]);
        if (!found.error && S_ISSOCK(found.mode))
            return TAKE_PTR(found.path);
    }
    return NULL;
}

/* The socket may log in as the user where the port wants a password, so it is only named. */
static void name_usual_socket(struct launch *launch, const char *port)
{
    const char *client;
    AUTO_FREE char *path = usual_socket(port, &client);
    if (!path)
        return;
    if (ends_like(path, POSTGRESQL_SOCKET))
        pass_postgresql_settings(&launch->environment);
    AUTO_FREE char *name = xconcat("forward ", path);
    AUTO_FREE char *notice =
        xprintf("%s without -h does not use port %s, but a socket that is not forwarded (to let "
                "the agent log in there as you, add --forward %s)",
                client, port, path);
    if (!services_find(&launch->terms, name))
        strings_add(&launch->notices, notice);
}

static int check_port(struct launch *launch, const char *name, const char *port)
{
    if (launch->plan.own_network && strtol(port, NULL, 10) < FIRST_PORT)
        return fail(EACCES,
                    "cannot forward port %s: only root can listen below %d (use the proxy, with "
                    "--net localhost:%s)",
                    port, FIRST_PORT, port);
    if (!launch->plan.own_network && services_ruling(&launch->terms, name) == RULING_ASK)
        warn(launch, xprintf("you will not be asked about port %s: the agent shares your network, "
                             "and reaches it anyway (restrict that with --net)",
                             port));
    name_usual_socket(launch, port);
    return 0;
}

int forwards_launch(struct launch *launch)
{
    for (size_t i = 0; i < launch->plan.services.count; i++) {
        const char *name = launch->plan.services.item[i];
        const char *address = service_argument(name, "forward");
        if (!address)
            continue;
        TRY(*address == '/' ? place_socket(&launch->plan, address)
                            : check_port(launch, name, address));
        const char *runner = runner_at(address);
        if (runner)
            warn(launch, xprintf("forwarding %s gives away the machine: through %s the agent can "
                                 "run anything outside its context, as you or as root",
                                 address, runner));
        if (is_postgresql(address))
            pass_postgresql_settings(&launch->environment);
    }
    return 0;
}
