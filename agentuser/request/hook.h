/* Runs the repository's pre-push hook and git's check of the submodules as the agent, for a push
 * that runs as the user. */
#pragma once

struct hook {
    const char *directory;
    int question, verdict; /* as in broker/run/commands.h, or -1 */
    int runs_pre_push, checks_submodules;
};

void hook_close(struct hook *hook);
/* Reads one question and answers it. Any failure stops the push. */
void hook_answer(const struct hook *hook);
