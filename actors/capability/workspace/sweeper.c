#include "actors/capability/workspace/sweeper.h"

#include "actors/runtime/worker.h"
#include "proto/base/clock.h"
#include "proto/os/log.h"
#include "store/home/trash.h"

enum { INTERVAL_MS = 3600 * SECOND_MS };

struct sweeper {
    actor_t *actor;
    worker_t *worker;
    alarm_t due;
};

static void sweep(void *context)
{
    const sweeper_t *self = context;
    arena_t *arena = arena_new();
    str_list_t expired = trash_expired(arena, self->actor->home);
    err_t err;
    LIST_EACH (folder, &expired)
        if (trash_destroy(*folder, &err) != 0)
            log_line("%s", err.text);
    arena_destroy(&arena);
}

static void on_due(void *context);

static void rest(void *context)
{
    sweeper_t *self = context;
    peer_after(self->actor->peer, &self->due, INTERVAL_MS, on_due, self);
}

static void on_due(void *context)
{
    sweeper_t *self = context;
    if (trash_expired(self->actor->scratch, self->actor->home).count)
        worker_run(self->worker, sweep, rest, self);
    else
        rest(self);
}

sweeper_t *sweeper_new(actor_t *actor)
{
    sweeper_t *self = mem_alloc(sizeof *self);
    *self = (sweeper_t){.actor = actor, .worker = worker_new(actor)};
    on_due(self);
    return self;
}

void sweeper_destroy(sweeper_t **self_p)
{
    worker_destroy(&(*self_p)->worker);
    alarm_cancel(&(*self_p)->due);
    free(*self_p);
    *self_p = NULL;
}
