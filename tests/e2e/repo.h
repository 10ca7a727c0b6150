/* The workspace as a git repository, and a git that kills the actor which runs it. */
#pragma once

#include "tests/support/host.h"

#define ASSERT_REFUSED(command, reason) ASSERT_HAS(ASSERT_EXIT(command, 1)->err, reason)

/* Gives git a name and an address for all later commits. */
void repo_name_user(void);

/* Runs a line of sh, and commits what it leaves on the branch `main`. */
void repo_make(const char *script);

/* Runs a command as the one turn of a new session, whose id it gives; and as a session's next. */
NEVER_NULL const char *repo_session(const char *command);
void repo_turn(const char *session, const char *command);

/* Runs a command as the one turn of a new session with this name, in a worktree, which it gives. */
NEVER_NULL const char *repo_worktree(const char *name, const char *command);

/* Every name, kind, mode, link and byte of the files, but for what is in .git. */
NEVER_NULL const char *repo_files(void);

/* What troupe must never change: the index's bytes, HEAD, the stash and the branches. */
NEVER_NULL const char *repo_state(void);

/* The lines that `troupe diff` added and removed, with | between. */
NEVER_NULL const char *repo_changes(const char *diff);

/* For the .env of a command: a PATH on which git first runs this line of sh. */
NEVER_NULL const char *repo_path_with(const char *script);

/* Such a PATH for each `step` from 0: git kills the workspace actor at its first call and goes on,
 * then at its first and does nothing, then at its second, and so on. */
NEVER_NULL const char *repo_path_killing(int step);

/* Whether git has killed the actor since the latest repo_path_killing. If so, ~/killed has the
 * GIT_DIR of that call. */
bool repo_killed(void);
