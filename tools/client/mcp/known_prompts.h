/* The MCP servers' prompts that a client can offer with no server started for it: those that its
 * session listed last, and before its first turn those of the folder's latest session. */
#pragma once

#include "proto/bus/follower.h"
#include "store/home/home.h"

/* Embedded in its owner; a zeroed one knows none. */
typedef struct {
    server_prompt_list_t *list; /* or NULL */
    int64_t seq;                /* of the event that had them, or 0 if it is another session's */

    peer_t *peer;
    request_t finding;
    follower_t reading;
    bool is_borrowed; /* the history that is being read is another session's */
    void (*on_found)(void *context);
    void *context;
} known_prompts_t;

/* Looks for the prompts in the log. `session` is NULL if there is none yet. `on_found` is optional.
 */
void known_prompts_find(known_prompts_t *self, peer_t *peer, const session_t *session,
                        const char *folder, void (*on_found)(void *context), void *context);

/* Takes any event of the session. False if it has nothing new. */
bool known_prompts_learn(known_prompts_t *self, const event_t *event);

/* A copy, which outlasts the next event. */
server_prompt_list_t known_prompts_copy(const known_prompts_t *self, arena_t *arena);

void known_prompts_clear(known_prompts_t *self);

/* The prompts that the session listed last; none if the host is slow to say. It blocks, on a
 * connection of its own, and so may run on any thread. */
server_prompt_list_t known_prompts_fetch(arena_t *arena, const home_t *home,
                                         const session_t *session);
