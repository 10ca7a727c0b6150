/* When a conversation is summarised, the requests for its summary, and what their replies mean.
 *
 * The first request is the conversation as it was last sent, with a note, so the provider's cache
 * serves it. If that does not fit or brings no summary, the conversation goes as plain text, in as
 * many parts as it takes, each with the summary of those before. Every reply is logged, so any
 * executor can go on from it. */
#pragma once

#include "actors/executor/transcript/transcript.h"

/* What a request for a summary was made of. It is kept for the reply, which may teach the executor
 * another size for the context. */
typedef struct {
    int64_t context;     /* in tokens; 0 if it was unknown */
    size_t prompt_room;  /* for the turn's prompt after the summary */
    size_t room;         /* for all else that then follows the system prompt and the tools */
    size_t kept_from;    /* the first entry that outlives the summary */
    size_t kept_room;    /* to which the texts of those are cut; 0 if they stay whole */
    size_t shown_count;  /* of the entries that the summariser gets */
    size_t request_size; /* estimated */
    size_t part_size;    /* of the text in this request; 0 if it is not sent as text */
    size_t through;      /* where that part ends; 0 if no other follows */
} compaction_t;

/* Whether the turn's next request is for a summary: the user asked for one, the model has refused
 * the conversation as too long, or the context is nearly full. */
bool compaction_is_due(const transcript_t *transcript, const session_t *state,
                       const settings_t *settings);

/* Why the turn cannot go on in a context of this size, with the way out; NULL if it may. Some
 * servers would take the request, and drop its oldest messages with no error. */
const char *compaction_misfit(arena_t *arena, const transcript_t *transcript,
                              const session_t *state, const settings_t *settings);

/* Fills in `self`, and returns the next request for the summary. The caller destroys that before
 * `transcript` changes. */
NEVER_NULL transcript_t *compaction_request(compaction_t *self, const transcript_t *transcript,
                                            const session_t *state, const settings_t *settings);

/* Appends the events that record the whole reply to that request, whose text is `summary`. Returns
 * why the turn must fail, or NULL. */
const char *compaction_conclude(const compaction_t *self, arena_t *arena, event_list_t *events,
                                const transcript_t *transcript, const session_t *state,
                                const settings_t *settings, const event_list_t *reply,
                                const char *summary);

/* Why the turn cannot go on after a request has overflowed; NULL if a summary may help. `self`
 * is NULL if the request was not for a summary. */
const char *compaction_obstacle(const compaction_t *self, const transcript_t *transcript);
