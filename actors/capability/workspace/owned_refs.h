/* What a session owns: its restore points, and perhaps a worktree and a branch. A file notes that
 * before any of them is made, so that they can be found when the session is gone. */
#pragma once

#include "actors/capability/workspace/points/shadow.h"

/* For the job's session. */
int owned_refs_note(git_job_t *job);

/* Points of format 1 are refs in the user's repository. If the session's are, this moves them. */
int owned_refs_import(git_job_t *job, const session_t *session, const shadow_t *shadow);

/* The sessions that have a note; and one's note, as a session with no more than its place. */
str_list_t owned_refs_sessions(arena_t *arena, const home_t *home);
bool owned_refs_read(arena_t *arena, const home_t *home, const char *id, session_t *session);

/* A job's work, in the session's root. A worktree that is `in_use` stays, with its branch and
 * the note. So does one with unmerged work unless the session is `deleted`, and then it fails. */
int owned_refs_clear(git_job_t *job);

/* A job's work, in the checkout of a session that stays: imports its points, and unless the
 * checkout has been `pruned`, gives back the space that no point there needs. */
int owned_refs_tidy(git_job_t *job);
