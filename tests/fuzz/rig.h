/* A real registry on an empty store, whose only peer is the target. Its sessions are s1, s2 and so
 * on. All that it sends must be well formed, and tell of no damage. */
#pragma once

#include "proto/wire/envelope.h"

/* The registry lasts as long as the arena. */
void rig_start(arena_t *arena);

/* Gives the registry one message, as a batch of its own. */
void rig_deliver(zmsg_t **frames_p);

/* The same with a request. Gives the reply, which is zeroed if none comes in that batch. */
msg_t rig_ask(msg_t msg);

/* Lets time pass. Then every session must be fit to be listed, read, exported and sent to a model.
 * Gives the number of sessions. */
size_t rig_promise_sound(void);
