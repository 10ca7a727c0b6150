/* What somebody probably meant by a name that does not exist. */
#pragma once

#include "proto/base/list.h"

/* "; did you mean X?" for the nearest of the names, or "" if none is near. */
NEVER_NULL const char *typo_hint(arena_t *arena, const char *word, const str_list_t *names);
