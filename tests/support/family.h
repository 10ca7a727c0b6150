/* The descendants of this process, as /proc shows them. */
#pragma once

#include "proto/base/list.h"

#include <sys/types.h>

typedef LIST_OF(pid_t) pid_list_t;

/* False for a zombie too. */
bool pid_is_alive(pid_t pid);

/* Those that are alive, less any for which `spared`, unless it is NULL, is true. */
pid_list_t family_list(arena_t *arena, bool (*spared)(pid_t pid));

/* Returns once they are all dead. They are frozen first, so that none sees another die. */
void family_kill(bool (*spared)(pid_t pid));
void family_kill_these(const pid_list_t *pids);
