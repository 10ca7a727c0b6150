/* What hooks have to tell the model. It is gathered from the log, and is due until a `note` of the
 * log has it, so each thing is told once on any executor. */
#pragma once

#include "proto/base/buf.h"
#include "proto/wire/types.h"

/* Updates `untold`. Call it with each event that the transcript gets. */
void hook_notes_apply(buf_t *untold, const event_t *event);

/* Adds the note that is due before the next request, if there is one. */
void hook_notes_add(const buf_t *untold, arena_t *arena, const session_t *state,
                    event_list_t *events);
