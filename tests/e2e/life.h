/* What the tests of forks, imports and deletion share. */
#pragma once

#include "tests/e2e/scene.h"

/* Runs a command that prints the id of a new session, and gives that id. */
#define NEW_ID(...) life_first_line(TROUPE_OK(__VA_ARGS__))
NEVER_NULL const char *life_first_line(const char *text);

/* The export of a session of this many turns, whose prompts are P1, P2 and so on. */
NEVER_NULL const char *life_long_export(int turn_count);

/* Prompts the session in mode auto, and gives all that the model was sent, as JSON. */
NEVER_NULL const char *life_conversation(const char *session);

size_t life_session_count(void);
size_t life_store_size(void);

/* Waits until the registry has nothing left to purge. */
void life_await_purge(void);

/* The tables in which the registry has rows, such as "head meta", but for its note of where the
 * home is. It takes the host down. */
NEVER_NULL const char *life_tables(void);
