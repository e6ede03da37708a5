#include "survey/carry/carry.h"

#include "base/error.h"
#include "base/ini.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/environment.h"
#include "survey/carry/admit.h"
#include "survey/carry/clean.h"
#include "survey/carry/gather.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

enum { NAMED_IN_NOTICE = 6, HEIRLOOM_BYTES = 32 << 10 };

struct jobs {
    struct carrier carrier;
    struct job *item;
    size_t count;
};

static void jobs_free(struct jobs *jobs)
{
    for (struct job *job = jobs->item; job < jobs->item + jobs->count; job++) {
        for (size_t i = 0; i < job->pending_count; i++) {
            free(job->pending[i].source);
            free(job->pending[i].target);
        }
        free(job->pending);
        free(job->source);
        free(job->moved);
        free(job->usual);
        carry_line_free(&job->line);
        strings_free(&job->adds);
        strings_free(&job->seeds);
        strings_free(&job->left_out);
    }
    free(jobs->item);
    strings_free(&jobs->carrier.secrecy.names);
    strings_free(&jobs->carrier.secrecy.prefixes);
    strings_free(&jobs->carrier.variables);
    for (size_t i = 0; i < jobs->carrier.pattern_count; i++)
        wildcard_free(&jobs->carrier.patterns[i].wildcard);
    free(jobs->carrier.patterns);
}

static struct job *job_for(struct jobs *jobs, const char *target)
{
    for (size_t i = 0; i < jobs->count; i++)
        if (strcmp(jobs->item[i].line.target, target) == 0)
            return &jobs->item[i];
    struct job *job = PUSH(jobs->item, jobs->count);
    *job = (struct job){.carrier = &jobs->carrier, .line.target = xstrdup(target)};
    return job;
}

static char *expanded(const char *home, const char *path)
{
    char *whole = *path == '~' ? xprintf("%s%s", home, path + 1) : xstrdup(path);
    for (size_t end = strlen(whole); end > 1 && whole[end - 1] == '/'; end--)
        whole[end - 1] = '\0';
    return whole;
}

/* Where the line's variable points, or else its usual path. To be freed. */
static char *top_of(const char *home, const struct carry_line *line)
{
    const char *value = line->variable ? getenv(line->variable) : NULL;
    const bool set = value && (*value == '/' || strncmp(value, "~/", 2) == 0);
    return expanded(home, set ? value : line->usual);
}

static void find_source(struct job *job, const struct carry_line *line, const char *name)
{
    const char *home = job->carrier->survey->user->home;
    AUTO_FREE char *top = top_of(home, line);
    AUTO_FREE char *source = xprintf("%s%s%s%s", top, line->tail, *name ? "/" : "", name);
    struct stat status;
    if (lstat(source, &status) < 0 && (errno == ENOENT || errno == ENOTDIR))
        return;
    free(job->source);
    free(job->usual);
    free_at(&job->moved);
    job->source = TAKE_PTR(source);
    job->usual = expanded(home, line->usual);
    if ((*line->tail || *name) && strcmp(top, job->usual) != 0 && strcmp(job->usual, home) != 0)
        job->moved = TAKE_PTR(top);
}

/* `name` is one of the line's, or "". */
static void take_source(struct jobs *jobs, const struct carry_line *line, const char *name)
{
    AUTO_FREE char *target =
        xprintf("%s%s%s", line->target, *line->target && *name ? "/" : "", name);
    struct job *job = job_for(jobs, target);
    for (size_t list = 0; list < CARRY_LISTS; list++)
        for (size_t i = 0; i < line->list[list].count; i++)
            strings_add(&job->line.list[list], line->list[list].item[i]);
    if (line->format) {
        free(job->line.format);
        job->line.format = xstrdup(line->format);
    }
    job->line.imports |= line->imports;
    if (line->off)
        free_at(&job->source);
    else
        find_source(job, line, name);
}

/* With those that earlier starts carried, since their originals may be gone. */
static void take_matches(struct jobs *jobs, const struct carry_line *line, const char *pattern)
{
    const struct cargo *cargo = &jobs->carrier.launch->cargo;
    AUTO_FREE char *top = top_of(jobs->carrier.survey->user->home, line);
    AUTO_FREE char *folder = xprintf("%s%s", top, line->tail);
    CLEANUP(strings_free) struct strings names = {0};
    (void)disk_list(folder, DT_UNKNOWN, &names);
    for (size_t i = 0; i < cargo->memo_count; i++) {
        const char *owner = cargo->memos[i].owner;
        const char *name = *line->target ? path_below(line->target, owner) : owner;
        if (name && *name && !strchr(name, '/') && !strings_has(&names, name))
            strings_add(&names, name);
    }
    for (size_t i = 0; i < names.count; i++)
        if (fnmatch(pattern, names.item[i], FNM_PERIOD) == 0)
            take_source(jobs, line, names.item[i]);
}

static int take_carry(struct jobs *jobs, const char *value)
{
    AUTO_CARRY_LINE struct carry_line line = {0};
    TRY(carry_line_parse(value, &line));
    if (!line.names.count)
        take_source(jobs, &line, "");
    for (size_t i = 0; i < line.names.count; i++) {
        if (strchr(line.names.item[i], '*'))
            take_matches(jobs, &line, line.names.item[i]);
        else
            take_source(jobs, &line, line.names.item[i]);
    }
    return 0;
}

static int take_add(struct jobs *jobs, const struct profile_setting *setting)
{
    AUTO_FREE char *target = NULL;
    AUTO_BUF struct buf content = {0};
    const char *text;
    TRY(carry_line_split(setting->value, &target, &text));
    if (strcmp(setting->key, "add-file") == 0) {
        buf_cut(&content, 0);
        AUTO_FOUND struct found found =
            user_dirs_resolve(jobs->carrier.survey->user, DATA_DIR, text);
        const int error = disk_read("/", found.path, INI_FILE_LIMIT, &content);
        if (error < 0)
            return fail(error, "%s: cannot read %s: %m", setting->origin, found.path);
        text = content.data;
    }
    strings_add(&job_for(jobs, target)->adds, text);
    return 0;
}

/* FNV-1a, which unlike hash_bytes is the same in every process. */
static void add_to_sum(uint64_t *sum, const char *text)
{
    for (; *text; text++)
        *sum = (*sum ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
}

void carry_read_secrecy(const struct profile *profile, struct secrecy *ret)
{
    for (size_t i = 0; i < profile->setting_count; i++) {
        const struct profile_setting *setting = &profile->settings[i];
        if (strcmp(setting->key, "secret-names") == 0)
            split_words(setting->value, &ret->names);
        else if (strcmp(setting->key, "secret-prefixes") == 0)
            split_words(setting->value, &ret->prefixes);
    }
}

static int read_profile(struct jobs *jobs)
{
    struct carrier *carrier = &jobs->carrier;
    const struct profile *profile = carrier->survey->profile;
    carry_read_secrecy(profile, &carrier->secrecy);
    add_to_sum(&carrier->rules, VERSION);
    for (size_t i = 0; i < profile->setting_count; i++) {
        const struct profile_setting *setting = &profile->settings[i];
        if (strcmp(setting->key, "carry") == 0)
            TRY(take_carry(jobs, setting->value));
        else if (strcmp(setting->key, "add") == 0 || strcmp(setting->key, "add-file") == 0)
            TRY(take_add(jobs, setting));
        else if (strcmp(setting->key, "secret-names") != 0 &&
                 strcmp(setting->key, "secret-prefixes") != 0)
            continue;
        add_to_sum(&carrier->rules, setting->value);
    }
    for (size_t i = 0; i < profile->seed_line_count; i++) {
        const struct seed_line *line = &profile->seed_lines[i];
        const char *value = line->variable ? getenv(line->variable) : "always";
        if (!value || !*value)
            continue;
        struct strings *seeds = &job_for(jobs, line->file)->seeds;
        strings_add(seeds, line->text);
    }
    return 0;
}

static void list_variables(struct carrier *carrier)
{
    const struct launch *launch = carrier->launch;
    strings_add(&carrier->variables, "HOME");
    for (size_t i = 0; i < launch->environment.count + launch->terms.count; i++) {
        const struct term *term = i < launch->terms.count ? &launch->terms.item[i] : NULL;
        if (term && (strcmp(term->section, "credentials") != 0 || !strcmp(term->key, "deny")))
            continue;
        const char *entry = term ? term->value : launch->environment.item[i - launch->terms.count];
        AUTO_FREE char *name = xmemdup(entry, strcspn(entry, "= \t"));
        strings_add(&carrier->variables, name);
    }
}

/* A file that a lasting home has already is the agent's to keep, and so is one behind a link. */
static void sow(const struct job *job)
{
    struct launch *launch = job->carrier->launch;
    const char *home = launch->plan.home, *target = job->line.target;
    if (!job->seeds.count || cargo_memo(&launch->cargo, target)->fresh)
        return;
    AUTO_FOUND struct found found = disk_find(home ? home : "/", home ? target : "/");
    if (home && (found.error != -ENOENT || found.links.count))
        return;
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < job->seeds.count; i++)
        buf_printf(&text, "%s\n", job->seeds.item[i]);
    cargo_add(&launch->cargo, target, CARRIED_FILE, text.data, text.size);
}

static void tell(const struct job *job)
{
    struct launch *launch = job->carrier->launch;
    struct memo *memo = cargo_memo(&launch->cargo, job->line.target);
    AUTO_BUF struct buf notice = {0};
    uint64_t sum = 0;
    if (!job->left_out.count) {
        cargo_note(&memo->said, "");
        return;
    }
    AUTO_FREE char *shown = job_shown(job, job->source);
    buf_printf(&notice, "left out of the agent's %s:", shown);
    for (size_t i = 0; i < job->left_out.count; i++) {
        add_to_sum(&sum, job->left_out.item[i]);
        if (i < NAMED_IN_NOTICE)
            buf_printf(&notice, "%s %s", i ? "," : "", job->left_out.item[i]);
    }
    if (job->left_out.count > NAMED_IN_NOTICE)
        buf_printf(&notice, " and %zu more", job->left_out.count - NAMED_IN_NOTICE);
    if (job->lost_keys)
        buf_printf(&notice, " (to hand one over, add to a profile: carry = ~/%s public=KEY)",
                   job->line.target);
    else if (job->left_out.count > job->overruled)
        buf_text(&notice, " (mend that, or show the original with --read)");
    AUTO_FREE char *said = xprintf("%jx", (uintmax_t)sum);
    memo->news = strcmp(memo->said, said) != 0;
    if (memo->news)
        strings_add(&launch->notices, notice.data);
    cargo_note(&memo->said, said);
}

/* What the user has removed since goes from the agent's home too. */
static void remove_outdated(const struct jobs *jobs, struct cargo *cargo)
{
    for (struct memo *memo = cargo->memos; memo < cargo->memos + cargo->memo_count; memo++) {
        for (size_t i = 0; *memo->owner && !memo->fresh && i < jobs->count; i++) {
            if (strcmp(jobs->item[i].line.target, memo->owner) != 0 ||
                admit_is_zoned(&jobs->item[i], memo->name))
                continue;
            cargo_add(cargo, memo->name, CARRIED_GONE, "", 0);
            cargo_note(&memo->owner, "");
            cargo_note(&memo->text, "");
        }
    }
}

static void name_for_children(const struct job *job, const char *target, struct buf *out)
{
    if (!strchr(target, ':') && out->size < HEIRLOOM_BYTES && !admit_is_zoned(job, target))
        buf_printf(out, "%s%s", out->size ? ":" : CARRIED_VARIABLE "=", target);
}

/* Not a file of which we bring only a part: the rest is the agent's, and may hold its login. */
static void list_for_children(const struct job *job, struct buf *out)
{
    if ((!job->source && !job->adds.count) || job->line.list[CARRY_ONLY].count)
        return;
    name_for_children(job, job->line.target, out);
    for (size_t i = 0; i < job->pending_count; i++)
        if (job->pending[i].how == PENDING_MENTIONED)
            name_for_children(job, job->pending[i].target, out);
}

int carry_prepare(const struct survey *survey, struct launch *launch)
{
    CLEANUP(jobs_free) struct jobs jobs = {.carrier = {.survey = survey, .launch = launch}};
    cargo_open(&launch->cargo, survey->user->own_state, launch->plan.home);
    TRY(read_profile(&jobs));
    list_variables(&jobs.carrier);
    AUTO_BUF struct buf carried = {0};
    for (struct job *job = jobs.item; job < jobs.item + jobs.count; job++) {
        TRY(gather(job));
        sow(job);
        if (!admit_is_zoned(job, job->line.target))
            tell(job);
        for (size_t i = 0; i < job->line.list[CARRY_INLINE].count; i++)
            clean_variable(job, job->line.list[CARRY_INLINE].item[i]);
        list_for_children(job, &carried);
    }
    if (carried.size)
        environment_put(&launch->environment, carried.data);
    remove_outdated(&jobs, &launch->cargo);
    return 0;
}
