#include "actors/capability/files/files.h"

#include "actors/capability/files/seen.h"
#include "proto/session/session.h"

#include <sys/stat.h>

static const tool_ops_t *const tools[] = {
#define TOOL(name, owner, ...) TOOL_IF_OF(ROLE_FILES, name, owner)
#include "proto/wire/tools.def"
};

static void on_work(void *context, const work_t *work)
{
    const files_t *self = context;
    seen_retouched(self->actor->store, work->session.id, &work->session.retouched,
                   self->actor->scratch);
    if (session_output_is_spent(&work->session))
        seen_forget(self->actor->store, work->session.id, self->actor->scratch);
    preparer_consider(self->preparer, work);
}

static void on_caught_up(void *context)
{
    const files_t *self = context;
    changes_forget_orphans(self->changes, self->capability);
}

static void settle(void *context, const err_t *failure)
{
    const files_t *self = context;
    changes_settle(self->changes, failure);
}

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    static const capability_ops_t ops = {
        .role = ROLE_FILES,
        .tools = tools,
        .on_work = on_work,
        .on_caught_up = on_caught_up,
    };
    /* Each job applies its client's umask. The actor's own files get explicit private modes. */
    umask(0);
    files_t *self = mem_alloc(sizeof *self);
    self->actor = actor;
    self->changes = changes_new(actor);
    self->preparer = preparer_new(actor);
    self->capability = capability_new(actor, &ops, self, store_identity(actor->store));
    return self;
}

static void destroy(void *context)
{
    files_t *self = context;
    capability_destroy(&self->capability);
    preparer_destroy(&self->preparer);
    changes_destroy(&self->changes);
    free(self);
}

const behaviour_t files_behaviour = {
    .role = NAME_FILES,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .settle = settle,
};
