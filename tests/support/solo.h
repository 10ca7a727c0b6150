/* One real capability with its store, in the test's process. The test stands for the registry, and
 * moves the clock. */
#pragma once

#include "actors/runtime/actor.h"
#include "tests/support/support.h"

/* A start finds the store that the last one left. */
NEVER_NULL actor_t *solo_start(const behaviour_t *behaviour);
void solo_stop(void);

/* Answers its watch with these sessions, in one page. */
void solo_tell(work_list_t works);

/* Moves its clock on, and gives it one batch. */
void solo_pass(int64_t ms);

/* The oldest report that has not been taken, by its first event. False if there is none. */
bool solo_take(event_t *event);
