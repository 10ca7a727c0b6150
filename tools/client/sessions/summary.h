/* What a list of sessions says of each, in JSON and in words. */
#pragma once

#include "proto/wire/types.h"

/* Writes a session's JSON object, and leaves it open. summary_put_member adds a member to it. */
void summary_put_json(buf_t *out, arena_t *arena, const session_t *session);
void summary_put_member(buf_t *out, const char *key, const kind_t *kind, const void *value);

/* Why the session waits to ask its model again; NULL if it does not. */
const char *summary_retry_reason(const session_t *session);

/* A session's status. For one that is idle it is how its last turn ended, if that did not complete;
 * or else "review" if its worktree awaits review, or "merged" if that has been merged. */
NEVER_NULL const char *summary_state(const session_t *session);

/* The same, with its background commands: "idle, 2 tasks". */
NEVER_NULL const char *summary_status(arena_t *arena, const session_t *session);

/* "2 files +30 -4", or "no change"; NULL if the size is not known. */
const char *summary_changes(arena_t *arena, const session_t *session);

/* "passed" or "failed" for its latest check; NULL if no check has a verdict on its files. */
const char *summary_check(const session_t *session);

/* Why the session needs its user or stands still, or NULL. */
const char *summary_note(arena_t *arena, const session_t *session);

/* The sessions in the same order, but that each subagent follows its parent if that is there. */
session_list_t summary_nest(arena_t *arena, const session_list_t *sessions);
