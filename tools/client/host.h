/* Starting, stopping and replacing the host's processes. All of it is locks and signals, so it
 * works on a host that is wedged or of another version. */
#pragma once

#include "store/home/home.h"

#define HOST_BROUGHT_DOWN "the host was brought down meanwhile; `troupe up` starts it again"

/* Tells the user what is being waited for, in a sentence. A caller may pass NULL for it. */
typedef void host_tell_fn(const char *text);

/* Whether the supervisor or the broker is running. */
bool host_is_running(arena_t *arena, const home_t *home);

/* Returns the supervisor's pid, after starting one if there is none. Without `after_down`, a host
 * that `down` stopped stays so, and it returns 0. This and host_down fail in a copy of a home. */
pid_t host_start(arena_t *arena, const home_t *home, bool after_down, err_t *err);

/* Returns once none of the host's processes is left, keepers and gits included. */
int host_down(arena_t *arena, const home_t *home, host_tell_fn *tell, err_t *err);

/* Makes `home`, a copy of `original`, an independent home. It does not start the host. */
int host_adopt(arena_t *arena, const home_t *home, const char *original, err_t *err);

/* The names of the processes that are running, in the order in which to restart them. */
str_list_t host_names(arena_t *arena, const home_t *home);

/* Lets one process finish what must not be cut, and returns once its successor is running. If it
 * does not leave at once, `on_slow` is called with the `context` and its name. */
typedef void host_slow_fn(void *context, const char *name);
int host_restart(arena_t *arena, const home_t *home, const char *name, host_slow_fn *on_slow,
                 void *context, err_t *err);
