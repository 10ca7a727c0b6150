/* A real registry on an empty store, whose only peer is the target. Its sessions are s1, s2 and so
 * on. All that it sends must be well formed, and tell of no damage. */
#pragma once

#include "proto/wire/envelope.h"

/* It lasts as long as the arena. */
void rig_start(arena_t *arena);

/* Each is one batch, and gives the last message that the registry sent in it, if any. */
msg_t rig_deliver(zmsg_t **frames_p);
msg_t rig_ask(msg_t msg);

/* Lets time pass. Then every session can be listed, read, exported and sent to a model. */
void rig_promise_sound(void);
