/* A profile's settings: what is accepted can be repeated, and the broker can read its terms. */
#include "policy/profile.h"
#include "base/ini.h"
#include "fuzz.h"
#include "policy/credentials.h"
#include "policy/hosts.h"

static int take(const struct ini_line *line, void *profile)
{
    if (!line->key)
        return profile_check_section(line->section);
    return profile_set(profile, line->section, line->key, line->value,
                       &(struct source){.origin = "file"});
}

static void fuzz(struct buf *input)
{
    AUTO_PROFILE struct profile profile = {0}, again = {0};
    if (ini_read(input, "file", take, &profile) < 0)
        return;
    CHECK(profile.ttl >= 0 && profile.saved_limit >= 0 && profile.limits.memory >= 0);
    for (size_t i = 0; i < profile.path_count; i++)
        CHECK(*profile.paths[i].path);
    CHECK(profile_add(&again, &profile, NULL, false) == 0);
    CHECK(again.path_count == profile.path_count && again.ttl == profile.ttl);
    AUTO_BUF struct buf text = {0};
    AUTO_TERMS struct terms terms = {0};
    AUTO_CREDENTIALS struct credentials credentials = {0};
    terms_write(&profile.terms, &text);
    CHECK(terms_read(&text, &terms) == 0 && terms.count == profile.terms.count);
    CHECK(credentials_read(&terms, &credentials) < 0 || credentials.count <= MOST_CREDENTIALS);
    CHECK(hosts_within(&terms, &terms) == 0);
}
