/* What fills a session's context, and what the session has cost, for /context and /cost. It keeps
 * the size of each thing that the events put in the conversation, and none of their text. */
#pragma once

#include "tools/chat/term/page.h"
#include "tools/client/timeline.h"

typedef enum {
    SHARE_SYSTEM,
    SHARE_INSTRUCTIONS,
    SHARE_TOOLS,
    SHARE_SERVER_TOOLS,
    SHARE_SUMMARY,
    SHARE_PROMPTS,
    SHARE_ATTACHMENTS,
    SHARE_REPLIES,
    SHARE_RESULTS,
    SHARE_NOTES,
    SHARE_COUNT,
} share_t;

/* One thing in the conversation. */
typedef struct {
    share_t share;
    int64_t turn;
    size_t size;
    const char *name; /* of a result or an attachment */
    int64_t kept;     /* of a summary: how many of the messages before it stay */
} portion_t;
typedef LIST_OF(portion_t) portion_list_t;

/* A zeroed one is empty. */
typedef struct {
    arena_t *arena;
    size_t fixed[SHARE_SUMMARY]; /* the sizes of what goes before the conversation */
    size_t instructions_size;
    portion_list_t portions;

    turn_ended_event_t last_turn; /* only its usage and cost */
    dollars_t subagents_cost;
} meter_t;

/* Takes each event of the session from the first, before the timeline does. */
void meter_add(meter_t *self, const timeline_t *timeline, const event_t *event);

/* `context_size` is the model's, in tokens; or 0 if that is not known. */
void meter_put_context(const meter_t *self, const session_t *state, int64_t context_size,
                       page_t *page);
void meter_put_cost(const meter_t *self, const session_t *state, page_t *page);

/* Leaves it zeroed. */
void meter_free(meter_t *self);
