/* What the model knows of its situation, and the notes that keep that true.
 *
 * The system prompt has the situation in which the conversation began, or went on from a summary.
 * Each later change is a `note`. Whatever is told is logged in the same step as a `situation`, so
 * this state is a function of the log, and each thing is told once on any executor. If a turn is
 * rewound, what it was told is due again. */
#pragma once

#include "proto/wire/types.h"

typedef struct notes notes_t;

NEVER_NULL notes_t *notes_new(void);
void notes_destroy(notes_t **self_p);

/* Call it with each event that the transcript gets, and with those of rewound turns too. */
void notes_apply(notes_t *self, const event_t *event, bool is_rewound);

/* The situation as of this state. Its day is the user's, by the host's clock. */
situation_event_t notes_situation(const notes_t *self, arena_t *arena, const session_t *state,
                                  const settings_t *settings);

/* The situation for the system prompt, which is `now` if the model has been told of none. */
NEVER_NULL const situation_event_t *notes_opening(const notes_t *self,
                                                  const situation_event_t *now);

/* The end of this turn's system prompt, on its MCP servers. It may be empty. */
NEVER_NULL const char *notes_on_servers(const notes_t *self, arena_t *arena, int64_t turn);

/* The events to log before the next request; none if there is nothing to tell. */
event_list_t notes_due(const notes_t *self, arena_t *arena, const session_t *state,
                       const situation_event_t *now);
