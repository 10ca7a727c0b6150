/* A wrapper of epoll that calls a function for each descriptor that is ready. */
#pragma once

#include "proto/base/mem.h"

#include <stdint.h>
#include <sys/epoll.h>

typedef struct poller poller_t;
typedef void poller_fn(void *context, int fd, uint32_t events);

NEVER_NULL poller_t *poller_new(void);
void poller_destroy(poller_t **self_p);

/* Watches `fd` for any of EPOLLIN and EPOLLOUT, in place of any earlier watch. -1 and errno for
 * what cannot be watched, such as a regular file. */
int poller_watch(poller_t *self, int fd, uint32_t events, poller_fn *on_ready, void *context);

/* Stops watching `fd`, and ignores -1. Call it before closing `fd`. Callbacks may call it. */
void poller_forget(poller_t *self, int fd);

/* A descriptor that is readable while poller_run has something to do. */
int poller_fd(const poller_t *self);

/* Sleeps until a descriptor is ready, or for `wait_ms` (-1 is for ever). Runs no callback. */
void poller_wait(poller_t *self, int64_t wait_ms);

void poller_run(poller_t *self);

/* Like poller_run, for the `count_max` (at least 1) descriptors that have been ready longest. */
void poller_run_some(poller_t *self, size_t count_max);
