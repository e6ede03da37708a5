/* Runs the repository's pre-push hook as the agent, for a push that runs as the user. */
#pragma once

struct hook {
    const char *directory;
    int question, verdict; /* as in broker/run/commands.h, or -1 */
};

void hook_close(struct hook *hook);
/* Reads one question and answers it. Any failure stops the push. */
void hook_answer(const struct hook *hook);
