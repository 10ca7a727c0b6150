/* The stage on which both demos run is a temporary folder with a host of its own and a scripted
 * model, and none of the user's keys or settings. However a demo ends, nothing of it is left. */
#pragma once

#include "store/home/home.h"

#include <signal.h>
#include <sys/types.h>

/* Both relative to the stage's folder. */
#define STAGE_SCRIPT "script.json"
#define STAGE_PROJECT "project"

enum { STAGE_TIMEOUT_MS = 60000, STAGE_LOOK_EVERY_MS = 20 };

typedef struct {
    arena_t *arena;
    err_t *err;
    const char *folder;
    const char *troupe;
    const char *const *env;
    const char *no_sandbox; /* why there can be none, or NULL */
    home_t home;
    pid_t model;
    pid_t child; /* 0 once it has ended */
    int child_status;
    sigset_t signals; /* blocked, so that the demo always gets to tidy up */
    int signal;       /* the one that came, or 0 */
} stage_t;

/* Sets a stage up, calls `play`, and removes the stage. Gives the exit code, or -1. */
int stage_run(arena_t *arena, int (*play)(stage_t *self), err_t *err);

NEVER_NULL const char *stage_path(const stage_t *self, const char *name);
int stage_write(stage_t *self, const char *name, const char *text);

/* Starts the one child, in the project's folder and with this process's stdout and stderr. */
int stage_start(stage_t *self, const char *const *argv);

/* Sleeps for `ms`, which is less than a second, and then sees whether the child has ended. Fails if
 * a signal has come. */
int stage_nap(stage_t *self, int64_t ms);
