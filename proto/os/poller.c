#include "proto/os/poller.h"

#include <assert.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { READY_COUNT_MAX = 1024 };

typedef struct {
    poller_fn *on_ready;
    void *context;
    uint32_t generation; /* tells a descriptor from an earlier one with its number */
} watch_t;

struct poller {
    int epoll;
    watch_t *watches; /* by descriptor */
    size_t count;
    struct epoll_event ready[READY_COUNT_MAX];
    int ready_count;
    bool waited; /* `ready` has yet to be served */
};

poller_t *poller_new(void)
{
    poller_t *self = mem_alloc(sizeof *self);
    self->epoll = epoll_create1(EPOLL_CLOEXEC);
    assert(self->epoll >= 0);
    return self;
}

void poller_destroy(poller_t **self_p)
{
    poller_t *self = *self_p;
    if (!self)
        return;
    close(self->epoll);
    free(self->watches);
    free(self);
    *self_p = NULL;
}

int poller_watch(poller_t *self, int fd, uint32_t events, poller_fn *on_ready, void *context)
{
    assert(fd >= 0);
    if ((size_t)fd >= self->count) {
        size_t count = 2 * (size_t)fd + 1;
        self->watches = mem_check(reallocarray(self->watches, count, sizeof *self->watches));
        memset(self->watches + self->count, 0, (count - self->count) * sizeof *self->watches);
        self->count = count;
    }
    watch_t *watch = &self->watches[fd];
    struct epoll_event event = {events, {.u64 = (uint64_t)watch->generation << 32 | (uint32_t)fd}};
    if (epoll_ctl(self->epoll, watch->on_ready ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &event) != 0)
        return -1;
    watch->on_ready = on_ready;
    watch->context = context;
    return 0;
}

void poller_forget(poller_t *self, int fd)
{
    if (fd < 0 || (size_t)fd >= self->count || !self->watches[fd].on_ready)
        return;
    epoll_ctl(self->epoll, EPOLL_CTL_DEL, fd, NULL);
    self->watches[fd] = (watch_t){.generation = self->watches[fd].generation + 1};
}

int poller_fd(const poller_t *self)
{
    return self->epoll;
}

static void collect(poller_t *self, int64_t wait_ms, size_t count_max)
{
    self->ready_count = epoll_wait(self->epoll, self->ready, (int)MIN(count_max, READY_COUNT_MAX),
                                   (int)MIN(wait_ms, INT_MAX));
    self->waited = true;
}

void poller_wait(poller_t *self, int64_t wait_ms)
{
    collect(self, wait_ms, READY_COUNT_MAX);
}

/* epoll puts a descriptor that it has reported behind all that are ready. */
void poller_run_some(poller_t *self, size_t count_max)
{
    collect(self, 0, count_max);
    poller_run(self);
}

void poller_run(poller_t *self)
{
    if (!self->waited)
        poller_wait(self, 0);
    self->waited = false;
    /* A callback may run the loop itself, which then serves the rest. */
    for (int i = 0; i < self->ready_count; i++) {
        struct epoll_event ready = self->ready[i];
        int fd = (int)(uint32_t)ready.data.u64;
        watch_t watch = self->watches[fd];
        if (watch.generation == ready.data.u64 >> 32)
            watch.on_ready(watch.context, fd, ready.events);
    }
    self->ready_count = 0;
}
