/* The shell actor. It passes each change, of the log or of a keeper, to the parts that hold its
 * calls, tasks, scripts and connections. */
#include "actors/capability/shell/shell.h"

#include "actors/capability/shell/starter.h"
#include "proto/base/text.h"

#include <stdlib.h>

static const tool_ops_t *const tools[] = {
#define TOOL(name, owner, ...) TOOL_IF_OF(ROLE_SHELL, name, owner)
#include "proto/wire/tools.def"
};

/* The `bash` job with this id, if this instance has run it. A call from another boot is never
 * run. */
static job_t *running_job(shell_t *self, const char *id)
{
    job_t *job = capability_job(self->capability, id);
    return job && job->own && text_equal(job->name, "bash") ? job : NULL;
}

static void on_work(void *state, const work_t *work)
{
    background_reconcile(state, work);
    scripts_reconcile(state, work);
    connections_reconcile(state, work);
}

static void on_caught_up(void *state)
{
    shell_t *self = state;
    str_list_t ids = commands_list(self);
    LIST_EACH (id, &ids) {
        const job_t *job = capability_job(self->capability, *id);
        if (!(job && job->own) && !map_get(self->background, *id) && !scripts_has(self, *id))
            starter_discard(self, *id);
    }
}

static void on_keeper_change(void *state, const char *id)
{
    job_t *job = running_job(state, id);
    if (job)
        bash_review(state, job);
    background_review(state, id);
    scripts_review(state, id);
    connections_review(state, id);
    if (review_delays_discard(state, id))
        starter_discard(state, id);
}

static void settle(void *state, const err_t *failure)
{
    shell_t *self = state;
    str_list_t ids = self->starting;
    self->starting = (str_list_t){0};
    LIST_EACH (id, &ids) {
        job_t *job = running_job(self, *id);
        if (job)
            bash_settle(self, job, failure);
        scripts_settle(self, *id, failure);
    }
}

static void destroy(void *state)
{
    shell_t *self = state;
    worker_destroy(&self->worker);
    capability_destroy(&self->capability);
    map_destroy(&self->scripts, scripts_free);
    map_destroy(&self->reviews, review_free);
    map_destroy(&self->background, background_free);
    map_destroy(&self->connections, connections_free);
    alarm_cancel(&self->removal);
    map_destroy(&self->removed, free);
    keepers_close(&self->keepers);
    free(self);
}

static void *start(actor_t *actor, err_t *err)
{
    static const capability_ops_t ops = {
        .role = ROLE_SHELL,
        .tools = tools,
        .on_work = on_work,
        .on_caught_up = on_caught_up,
    };
    shell_t *self = mem_alloc(sizeof *self);
    *self = (shell_t){
        .actor = actor,
        .on_change = on_keeper_change,
        .worker = worker_new(actor),
        .reviews = map_new(),
        .connections = map_new(),
        .scripts = map_new(),
        .background = map_new(),
        .removed = map_new(),
    };
    self->keepers = keepers_open(actor->home, actor->poller, &actor->peer->alarms, NAME_SHELL,
                                 on_keeper_change, self, err);
    if (!self->keepers) {
        destroy(self);
        return NULL;
    }
    self->capability = capability_new(actor, &ops, self, keepers_boot(self->keepers));
    return self;
}

const behaviour_t shell_behaviour = {
    .role = NAME_SHELL,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .settle = settle,
    .handlers[MSG_READ_OUTPUT] = output_on_read,
};
