/* The administrator's ceiling: CONFIG_DIR/agentuser.conf. */
#pragma once

#include "root/self/creds.h"

#define CONFIG_PATH CONFIG_DIR "/agentuser.conf"

/* So many gids below the uid range stand for the user's supplementary groups in the view. */
enum { VIEW_GROUPS = 64 };

struct admin_config {
    struct strings users, groups; /* who may run, besides root */
    bool groups_given, authenticate;
    uid_t first_uid, last_uid;
    int64_t per_user, longest_ttl;
    struct strings hidden, denied; /* paths, and patterns of services */
};

/* The defaults, if there is no file. Fails with a message. */
int admin_config_load(struct admin_config *ret, uid_t user);
/* Fails with a message unless the user may start contexts. */
int admin_config_admit(const struct admin_config *config, const struct user *user);
void admin_config_free(struct admin_config *config);

/* Whether that list of id ranges has `id`: 1, 0, or a failure. A missing file has none. */
int id_is_listed(const char *path, uid_t id);
