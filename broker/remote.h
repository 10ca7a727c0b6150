/* The way in for executors on other machines: a ROUTER of its own on TCP, with CURVE. It is shut
 * unless the home says where to listen. Whoever comes through has only the names of its key, and
 * can say and hear only what an executor must. */
#pragma once

#include "proto/wire/envelope.h"
#include "store/home/home.h"

typedef struct door door_t;

/* It starts shut, and borrows both arguments. */
NEVER_NULL door_t *door_new(const home_t *home, arena_t *scratch);
void door_destroy(door_t **self_p);

/* Cuts every connection, and then listens as the home now says, for the keys that it now allows. */
void door_reopen(door_t *self);

/* NULL while it is shut. */
zsock_t *door_socket(const door_t *self);

/* Why it is shut though it should listen, or NULL. */
const char *door_trouble(const door_t *self);

/* Of a message that has come in, with a sound header: a `refused`, or no message if it may pass. */
msg_t door_objection(door_t *self, const header_t *header, zmsg_t *frames);

/* Of a message that may pass. If it claims a turn that its sender was not offered, this gives what
 * goes to the registry in its place, which the caller owns. Otherwise NULL. */
zmsg_t *door_mark_unoffered(door_t *self, const header_t *header, zmsg_t *frames);

/* What a remote peer may hear of a message, which the caller owns; or NULL. */
zmsg_t *door_censor(door_t *self, zmsg_t *frames);
