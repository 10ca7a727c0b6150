/* What the hooks of one occasion need in order to run, and the input that they are given. The
 * context is a copy of the log's state, so a worker thread may use it. */
#pragma once

#include "proto/policy/policy.h"

typedef struct {
    const session_t *session;
    const hook_work_t *work;
    const secrets_t *secrets;
    policy_t policy;  /* with no rules */
    retouch_t file;   /* as `hook.started` has it */
    int64_t ended_ms; /* when the last of the hooks ended; 0 if none is known to have */
} hook_context_t;

/* The occasion's first event of this type, or an empty one. */
NEVER_NULL const event_t *hook_context_event(const hook_context_t *self, event_type_t type);

/* The JSON for a hook's stdin. It blocks on the file system. */
bytes_t hook_context_input(const hook_context_t *self, const char *transcript_path, arena_t *arena);

/* The message that the occasion is about, if any, as a line of Claude Code's transcripts. */
bytes_t hook_context_transcript(const hook_context_t *self, arena_t *arena);
