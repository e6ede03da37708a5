/* The commands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

#include <stdbool.h>

/* In place of a status: the command found --help among its options. */
enum { WANTS_HELP = -1 };

int command_run(int argc, char **argv);
/* In its place, for a run that cannot begin: tells of failure() as those words ask. A report is
 * written only if `may_write`, and its path is absolute. */
int refuse_run(int argc, char **argv, bool may_write);
int command_create(int argc, char **argv);
int command_destroy(int argc, char **argv);
int command_gc(int argc, char **argv);
int command_list(int argc, char **argv);
int command_files(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_turns(int argc, char **argv);
int command_turns_inside(int argc, char **argv);
int command_blame(int argc, char **argv);
int command_checkpoint(int argc, char **argv);
int command_grant(int argc, char **argv);
int command_revoke(int argc, char **argv);
int command_approve(int argc, char **argv);
int command_revert(int argc, char **argv);
int command_redo(int argc, char **argv);
int command_keep(int argc, char **argv);
int command_log(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_profile(int argc, char **argv);
int command_doctor(int argc, char **argv);
