/* What is said to an agent. A stored letter has only its kind where its text would be large or
 * hold a secret. */
#pragma once

#include "actors/capability/agents/step.h"
#include "store/home.h"

/* Its line; or NULL if its turn has been stopped since, and so it must not be sent. */
const char *letter_text(arena_t *arena, const hosted_letter_t *letter, const work_t *work,
                        const secrets_t *secrets, const home_t *home);
