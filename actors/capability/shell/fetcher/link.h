/* Links and redirects made absolute. libcurl must have been loaded. */
#pragma once

#include "proto/base/arena.h"

/* The URL that `reference` names from the page at `base`; or if it names none, itself. */
NEVER_NULL const char *link_resolve(arena_t *arena, const char *base, const char *reference);
