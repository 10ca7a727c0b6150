/* Starts the scripted model as a child, which dies with this process. */
#pragma once

#include "proto/base/arena.h"
#include "proto/base/err.h"

#include <sys/types.h>

typedef struct {
    const char *program;
    const char *script;
    const char *journal; /* NULL for none */
    const char *cwd;
} mock_launch_t;

/* Returns the server's pid once it listens at *url, which has no path, or -1. */
pid_t mock_launch(arena_t *arena, const mock_launch_t *launch, const char **url, err_t *err);
