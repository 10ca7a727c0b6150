#include "actors/registry/feed/startup_gate.h"

#include "actors/registry/db/catalog.h"

/* The longest wait for a role, which may be unable to start. */
enum { TIMEOUT_MS = 3000 };

typedef struct {
    header_t asked;
    const msg_t *msg;
    receive_fn *handler;
} query_t;

struct startup_gate {
    registry_t *registry;
    unsigned awaited; /* a bit for each role */
    alarm_t deadline;
    arena_t *arena; /* of `deferred` */
    LIST_OF(query_t) deferred;
};

static void give_up(void *context)
{
    ((startup_gate_t *)context)->awaited = 0;
}

static void startup_gate_close(void *object)
{
    startup_gate_t *self = object;
    alarm_cancel(&self->deadline);
    arena_destroy(&self->arena);
}

void startup_gate_open(registry_t *registry)
{
    startup_gate_t *self = arena_alloc(registry->arena, sizeof *self);
    *self = (startup_gate_t){.registry = registry, .arena = arena_new()};
    registry->startup_gate = arena_adopt(registry->arena, self, startup_gate_close);
    if (!registry->actor->host_start)
        return;
    for (role_t role = ROLE_REGISTRY + 1; role < kind_role.count; role++)
        if (catalog_has_open_work(registry, enum_name(&kind_role, role)))
            self->awaited |= 1U << role;
    if (self->awaited)
        peer_after(registry->peer, &self->deadline, TIMEOUT_MS, give_up, self);
}

bool startup_gate_defers(startup_gate_t *self, const envelope_t *in, receive_fn *handler)
{
    if (!self->awaited)
        return false;
    *LIST_PUSH(self->arena, &self->deferred) = (query_t){
        .asked = {.from = arena_strdup(self->arena, in->header.from), .id = in->header.id},
        .msg = record_copy(self->arena, &kind_msg, &in->msg),
        .handler = handler,
    };
    return true;
}

bool startup_gate_awaits(const startup_gate_t *self, role_t role)
{
    return self->awaited & 1U << role;
}

void startup_gate_note(startup_gate_t *self, role_t role)
{
    self->awaited &= ~(1U << role);
}

void startup_gate_serve(startup_gate_t *self)
{
    if (self->awaited || !self->deferred.count)
        return;
    LIST_EACH (query, &self->deferred)
        query->handler(self->registry, &(envelope_t){.header = query->asked, .msg = *query->msg});
    self->deferred.count = self->deferred.room = 0;
    arena_clear(self->arena);
}
