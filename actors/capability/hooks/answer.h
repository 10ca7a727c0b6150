/* What hooks have said, by their exit status and output as Claude Code defines them, and what that
 * adds up to. All of it is pure, and takes any bytes. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

/* The limits on one hook's reason or context, and on a message for the user. */
enum { ANSWER_TEXT_SIZE_MAX = 10000, ANSWER_NOTICE_SIZE_MAX = 2000 };

typedef struct {
    hook_decision_t decision;
    const char *reason; /* there is one for each decision but to allow */
    const char *context;
    json_object *input; /* for the call, in Claude Code's words */
    str_list_t notices;
} answer_t;

/* The hook whose answer is being read. */
typedef struct {
    arena_t *arena;
    hook_point_t point;
    const char *name;         /* to begin a sentence with */
    const secrets_t *secrets; /* whose keys are masked in all text; may be NULL */
} speaker_t;

/* The answer of a hook that has exited with this status. */
answer_t answer_read(const speaker_t *speaker, int status, bytes_t output, bytes_t errors);

/* The answer for a hook that has given none. `outcome` says why, such as "timed out". Before a call
 * that is a denial, and at any other point it is a notice. */
answer_t answer_missing(const speaker_t *speaker, const char *outcome, bytes_t errors);

/* The same where the fault is the host's and not the hook's, as after `down` or on a full disk. The
 * hook might have blocked, so a prompt does not pass either. */
answer_t answer_prevented(const speaker_t *speaker, const char *outcome, bytes_t detail);

/* Adds a hook's answer to those of the hooks before it. The strictest decision holds, with the
 * reasons of all that made it, and so does the last input. */
void answer_join(answer_t *self, const answer_t *next, arena_t *arena);
