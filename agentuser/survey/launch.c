#include "survey/launch.h"

#include "policy/profile.h"

void request_free(struct request *request)
{
    if (request->rules)
        profile_free(request->rules);
    free_at(&request->rules);
    terms_free(&request->earlier_terms);
}

void launch_free(struct launch *launch)
{
    for (size_t i = 0; i < launch->seed_count; i++) {
        free(launch->seeds[i].name);
        free(launch->seeds[i].content);
    }
    free(launch->seeds);
    cargo_free(&launch->cargo);
    free(launch->profile);
    free(launch->directory);
    plan_free(&launch->plan);
    terms_free(&launch->terms);
    claims_free(&launch->claims);
    secrets_free(&launch->secrets);
    terms_free(&launch->tools);
    strings_free(&launch->environment);
    strings_free(&launch->git_ignores);
    strings_free(&launch->git_attributes);
    strings_free(&launch->notices);
    strings_free(&launch->warnings);
    strings_free(&launch->guarded);
    strings_free(&launch->guard_patterns);
    strings_free(&launch->credential_files);
    strings_free(&launch->skipped);
    *launch = (struct launch){0};
}
