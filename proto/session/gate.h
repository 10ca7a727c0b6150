/* The gate: what every tool call passes before it starts, whether a capability, the registry or a
 * hosted agent runs it. It is pure.
 *
 *   1. The call waits while any step in gate.c says so. A step reads only the session's state, so
 *      a wait holds no thread or transaction, outlasts any crash, and is ended by an event.
 *   2. The call's owner gives a verdict, since only it knows what the call would touch. What the
 *      call's hooks have decided is then applied to it.
 *   3. gate_decide turns the verdict into the call's next event. If that is a request, the call
 *      goes back to 1 to wait for the answer.
 *
 * The fold refuses a `request.opened` or a `tool.started` for a call that is waiting, so no owner
 * can pass a step by. */
#pragma once

#include "proto/base/json.h"
#include "proto/session/ruling.h"

/* Why this open call must wait, or NULL if its owner may give a verdict now. */
const char *gate_wait(const session_t *session, const call_t *call);

/* What gate_decide needs of a call's session. It borrows nothing, since a verdict may take time. */
typedef struct {
    bool approved;   /* the user has allowed the call, or typed it */
    bool unattended; /* nobody could answer a request */
} gate_state_t;

gate_state_t gate_state(const session_t *session, const call_t *call);

/* Applies the hooks' decision to the owner's verdict on a call. Their `ask` holds in every mode.
 * Their `allow` frees only what the mode `ask` or `edit` would ask: it beats no rule, nor the
 * sandbox. */
void gate_heed_hooks(arena_t *arena, const hook_verdict_t *hooks, session_mode_t mode,
                     const char *tool, json_object *input, verdict_t *verdict);

/* The `request.opened` for a verdict that asks, without its `turn`. */
event_t gate_request(arena_t *arena, const char *call, const verdict_t *verdict);

/* The event that a verdict leads to, without its `turn`: a `tool.started` under this ledger, a
 * `request.opened`, or a `tool.finished` that refuses the call. */
event_t gate_decide(arena_t *arena, gate_state_t state, const char *call, const char *ledger,
                    const verdict_t *verdict);
