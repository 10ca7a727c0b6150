/* Runs a function that may block, such as a key_command, on a thread of its own, so that a client's
 * poll loop goes on meanwhile. A thread cannot be stopped: all that it uses must last until
 * `on_done`. */
#pragma once

#include "proto/base/err.h"
#include "proto/os/poller.h"

#include <pthread.h>
#include <stdbool.h>

typedef void offload_fn(void *context);

/* A zeroed one is idle. It must not move while it runs. */
typedef struct {
    poller_t *poller; /* NULL while it is idle */
    offload_fn *work;
    offload_fn *on_done;
    void *context;
    pthread_t thread;
    int done_fd;
} offload_t;

/* Calls `work` on a new thread, and then `on_done` from the poller, with the offload idle again. If
 * this fails, neither is called. */
int offload_start(offload_t *self, poller_t *poller, offload_fn *work, offload_fn *on_done,
                  void *context, err_t *err);

bool offload_is_running(const offload_t *self);
