/* What a session owns: its restore points, and perhaps a worktree and a branch. A row of the store,
 * `session/ID`, is committed before any of them is made, so that `gc` can find them when the
 * session is gone. A missing row is worked out again from the session's state. */
#pragma once

#include "actors/capability/workspace/points/shadow.h"

/* On the loop, which alone may touch the store. */

/* Earlier builds kept each row as a file. The first copies those files into the store; the second
 * deletes them, once that has been committed. */
void owned_refs_migrate(actor_t *actor);
void owned_refs_end_migration(actor_t *actor);

/* Before a job starts: tells it what the row of its session says. If the job `creates` a point or
 * a worktree, a missing row is written, and the job waits for the commit. */
void owned_refs_load(git_job_t *job, bool creates);

/* When a job is done: records what it has imported or cleared. */
void owned_refs_save(const git_job_t *job);

/* The sessions that have a row or a worktree; and one of them, as a session with only its id and
 * its folders. */
str_list_t owned_refs_sessions(actor_t *actor, arena_t *arena);
bool owned_refs_read(actor_t *actor, const char *id, session_t *session);

/* On a worker. */

/* Points of format 1 are refs in the user's repository. If the session's are, this moves them. */
int owned_refs_import(git_job_t *job, const shadow_t *shadow);

/* Removes all that a session owns, in a job on its root. A worktree that is `in_use` stays, with
 * its branch and the row. So does one with unmerged work unless the deletion was forced, and then
 * the job fails. */
int owned_refs_clear(git_job_t *job);

/* For a session that stays, in a job on its checkout: imports its points, and unless the
 * checkout has been `pruned`, frees the space that no point there needs. */
int owned_refs_tidy(git_job_t *job);
