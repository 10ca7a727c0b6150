/* One session of a real registry, for which the test is the client and all the other actors. */
#pragma once

#include "actors/registry/db/catalog.h"
#include "tests/support/solo.h"

extern registry_t *registry;
extern const char *id; /* of the session on which the functions below act */

/* Hands the registry a request, and ends the batch. */
void hear(const char *from, msg_t msg);

session_t state(void);
event_list_t events_of(str_t type);

/* Starts the registry, and a session with its first prompt. */
void queue_turn(rules_t rules);

/* These act as the executor, on the session's current turn. */
void lease_turn(void);
void step(event_t event);
void call(const char *name, const char *input);
void complete_turn(void);
