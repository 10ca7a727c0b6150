/* One run of the fetcher, beside the actor's loop. It takes no worker, so slow sites hold up
 * nothing else. */
#pragma once

#include "actors/runtime/actor.h"
#include "proto/base/json.h"

/* A zeroed child_t is not running. */
typedef struct {
    poller_t *poller; /* NULL unless it has been started */
    pid_t pid;
    int pidfd;
    int output;
} child_t;

/* `order` is the program's input. `on_exit` is called until child_finish or child_end. */
int child_start(child_t *self, actor_t *actor, const char *order, poller_fn *on_exit, void *context,
                err_t *err);

/* Takes the output of a child that has exited. It fails with the program's own error, too. */
int child_finish(child_t *self, arena_t *arena, json_object **reply, const char **body, err_t *err);

/* Kills it, if it is running. */
void child_end(child_t *self);
