/* One real actor with its store, in the test's process. The test plays all the other actors, and
 * moves the clock. */
#pragma once

#include "actors/runtime/actor.h"
#include "tests/support/support.h"

/* The actor finds the store that it left when it was last stopped. */
NEVER_NULL actor_t *solo_start(const behaviour_t *behaviour);
void solo_stop(void);

/* Stops it and starts it again: in place of one that has died, or with a new host. */
void solo_restart(bool host_start);

/* Answers its watch with these sessions, in one page. */
void solo_tell(work_list_t works);

/* Hands it a request, and leaves the batch open. */
void solo_hear(const char *from, msg_t msg);

/* Moves its clock on, and ends the batch. */
void solo_pass(int64_t ms);

/* Takes the oldest message of this type that it has sent. Of type MSG_UNKNOWN if there is none. */
msg_t solo_sent(msg_type_t type);

/* The oldest report that has not been taken, by its first event. False if there is none. */
bool solo_take(event_t *event);
