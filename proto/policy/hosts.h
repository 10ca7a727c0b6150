/* The rules for hosts, fetch(HOST) and fetch(HOST:PORT), which the `fetch` tool and the connections
 * of commands in the sandbox share. Nothing here blocks. */
#pragma once

#include "proto/net/destination.h"
#include "proto/policy/policy.h"

/* To ask, the verdict has a summary and the rule that `always` adds. Of the policy it reads only
 * the mode, the rules, what is granted and the sandbox. */
void policy_judge_host(arena_t *arena, const policy_t *self, const destination_t *destination,
                       verdict_t *verdict);
