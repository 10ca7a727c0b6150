/* Where a session's policy starts, for a call or for other work that is done on its behalf. */
#pragma once

#include "proto/policy/policy.h"
#include "store/home/home.h"

/* A policy with the session's folders, and as yet no mode, rules or sandbox. It borrows `env`. */
policy_t session_policy(arena_t *arena, const home_t *home, const session_t *session,
                        const str_list_t *env);
