/* In `auto` with the sandbox, /tmp is the session's own, for the file tools as for commands. A path
 * then has two forms: the one that commands, rules and people see, and the real one. */
#pragma once

#include "proto/policy/policy.h"

#define TMP "/tmp"

typedef struct {
    const char *folder; /* the real one; NULL while /tmp is the machine's */
    str_list_t kept;    /* the session's folders in the machine's /tmp, which stay themselves */
} tmp_t;

bool tmp_is_own(const policy_t *policy);

/* The real form of an absolute path: the same pointer, unless it is in the session's /tmp. */
NEVER_NULL const char *tmp_real(arena_t *arena, const tmp_t *self, const char *seen);

/* The form in which a real path is seen. */
NEVER_NULL const char *tmp_seen(arena_t *arena, const policy_t *policy, const char *real);

/* Whether a kept folder lies below this path, which the sandbox has therefore made a folder. */
bool tmp_leads_to_kept(const tmp_t *self, const char *seen);
