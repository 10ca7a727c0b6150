#include "actors/capability/agents/agents.h"

#include "actors/capability/agents/guest.h"
#include "proto/bus/watcher.h"

typedef struct {
    guests_t guests;
    watcher_t watcher;
} agents_t;

static void on_work(void *state, const work_t *work)
{
    guests_update(&((agents_t *)state)->guests, work);
}

static void on_caught_up(void *state)
{
    guests_sweep(&((agents_t *)state)->guests);
}

static void destroy(void *state)
{
    agents_t *self = state;
    watcher_stop(&self->watcher);
    guests_close(&self->guests);
    free(self);
}

static void *start(actor_t *actor, err_t *err)
{
    static const watcher_ops_t watching = {on_work, on_caught_up};
    agents_t *self = mem_alloc(sizeof *self);
    if (guests_open(&self->guests, actor, err) != 0) {
        destroy(self);
        return NULL;
    }
    watcher_start(&self->watcher, actor->peer, ROLE_AGENTS, &watching, self);
    return self;
}

const behaviour_t agents_behaviour = {
    .role = NAME_AGENTS,
    .format = 1,
    .start = start,
    .destroy = destroy,
};
